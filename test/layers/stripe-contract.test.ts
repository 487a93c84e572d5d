import { afterAll, expect, it } from "@effect/vitest"
import { Effect, Exit, Scope } from "effect"
import { FakeStripe, serveFakeStripe } from "../../src/testing.ts"
import { exec } from "../support/process.ts"
import { stripeContract } from "../support/stripe-contract.ts"

const [fake, scope] = [new FakeStripe(Date.now), Scope.makeUnsafe()]
const url = new URL(await Effect.runPromise(Scope.provide(serveFakeStripe(fake), scope)))
afterAll(() => Effect.runPromise(Scope.close(scope, Exit.void)))

stripeContract(() => ({ key: fake.secretKey, account: "acct_1", url }), 2000)

const sandbox = (STRIPE_SECRET_KEY: string) =>
  exec(process.execPath, ["node_modules/vitest/vitest.mjs", "run", "--project", "sandbox", "-t", "canceled intent"], {
    env: { STRIPE_SECRET_KEY, STRIPE_CONNECTED_ACCOUNT: "acct_1", STRIPE_API_URL: url.href, NO_COLOR: "1" },
  })

it("the sandbox run uses the key that it is given, and refuses a live one before it sends anything", async () => {
  expect(await sandbox(fake.secretKey)).toMatchObject({ code: 0, stdout: expect.stringContaining("1 passed") })
  const before = fake.requests.length
  fake.secretKey = "sk_live_fake"
  expect(await sandbox(fake.secretKey)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("must be a test key"),
  })
  expect(fake.requests).toHaveLength(before)
})
