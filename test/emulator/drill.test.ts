/** The built command, as an operator uses it. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { answerStripeWebhook, capturePayment, startCheckout } from "../../src/index.ts"
import { recordDeployment } from "../../src/programs/operator/deployment.ts"
import { project, servedStripe } from "../support/emulator.ts"
import { terminal } from "../support/process.ts"
import { dateAfter, departure, listing, organization, seedCapture } from "../support/seeds.ts"

const stripe = servedStripe()
const date = dateAfter(Date.now(), 9)

it("stalls twenty payments, finds them with status, recovers them with retry --all, and has check name a corrupt counter", async () => {
  const store = project()
  const { withKey, withoutKey } = terminal(store)
  const day = `listings/l1/availability/${date}`
  await Promise.all([
    store.put("organizations/org", organization),
    store.put("listings/l1", listing()),
    store.put(day, { date, departures: [departure({ capacity: 30 })] }),
  ])
  stripe.failNext("capture", { status: 503 }, Infinity)
  const stall = Effect.fnUntraced(function* (index: number) {
    const { sagaId, paymentIntentId } = yield* startCheckout({
      key: "k",
      customerId: `c${index}`,
      listingId: "l1",
      date,
      startTime: "13:00",
      quantity: 1,
    })
    stripe.authorize(paymentIntentId)
    yield* answerStripeWebhook(stripe.sign(stripe.events.pop()))
    yield* Effect.replicateEffect(Effect.ignore(capturePayment(sagaId)), 5)
    return sagaId
  })
  const [id] = await store.run(Effect.forEach(Array(20).keys(), stall, { concurrency: 5 }))
  stripe.heal()

  const status = await withoutKey("status")
  expect(status.code).toBe(1)
  expect(status.stdout.match(/STALLED +attempts_exhausted +server_error +\$20\.00/g).length).toBe(20)
  expect((await withKey("inspect", id)).stdout).toMatch(
    new RegExp(`Money moved +no[^]*Run: effect-bookings retry ${id}`),
  )
  expect((await withKey("retry", "--all", "--dry-run")).stdout).toContain("It would retry 20 payments")
  expect(stripe.captures).toEqual([])

  expect(await withKey("retry", "--all", "--reason", "Outage over")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Resolved 20 of 20 payments."),
  })
  expect(stripe.captures.length).toBe(20)
  expect((await store.list("fees")).length).toBe(20)
  expect(await withoutKey("status")).toMatchObject({ code: 0, stdout: "No open incidents.\n" })
  // No trigger fires in this project, so the catalogue is backfilled first.
  expect(JSON.parse((await withoutKey("rebuild", "--json")).stdout)).toEqual({ PROJECTED: 1 })
  expect(await withKey("check", "--stripe")).toMatchObject({
    code: 0,
    stdout: "Checked 1 listing and 20 bookings: no problems.\n",
  })

  await store.put(day, { date, departures: [departure({ capacity: 30, held: 1, booked: 19 })] })
  const check = await withoutKey("check")
  expect(check.code).toBe(1)
  expect(check.stdout).toEqual(
    expect.stringContaining(
      `counter_mismatch  ${day}  13:00 counts 1 held and 19 booked of 30; its holds come to 0 held and 20 booked`,
    ),
  )
})

it("an expected failure is one line and an exit code, and stored text cannot steer the terminal", async () => {
  const store = project()
  const { withKey, withoutKey } = terminal(store)
  await store.run(recordDeployment)
  const id = "red\u001b[31m\u009b\nline"
  await seedCapture(store.put, stripe, id, { request: { state: "STALLED" } })
  for (const { stdout } of [
    await withoutKey("status"),
    await withoutKey("status", "--json"),
    await withKey("inspect", id),
  ]) {
    expect(stdout.includes("\u001b")).toBe(false)
    expect(stdout.includes("\u009b")).toBe(false)
    expect(stdout.includes("\\u001b[31m\\u009b")).toBe(true)
  }

  expect(await withKey("cancel", "nope")).toEqual({ code: 2, stdout: "", stderr: "There is no such checkout\n" })
  expect(await withoutKey("cancel", id)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^A setting is missing or wrong: .*STRIPE_SECRET_KEY.*\n$/),
  })
  stripe.failNext("cancel", { status: 401 })
  const rejected = await withKey("cancel", id, "--json")
  expect(rejected.code).toBe(3)
  expect(JSON.parse(rejected.stdout).error.code).toBe("key_rejected")
  expect(JSON.parse((await withoutKey("release", id, "--json")).stdout)).toMatchObject({
    saga: "CANCELED",
    incidentOpen: false,
  })
})
