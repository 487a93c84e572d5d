/** The built `fake-stripe` command, used through the real SDK and with a webhook endpoint of this test's own. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { expect, it, onTestFinished, vi } from "@effect/vitest"
import Stripe from "stripe"

it("takes Stripe's test payment methods, and posts signed webhooks until they are accepted", async () => {
  const [accepted, refusals] = [[], [503]]
  const endpoint = createServer(async (request, response) => {
    const event = Stripe.webhooks.constructEvent(await text(request), request.headers["stripe-signature"], "whsec_fake")
    const status = refusals.pop() ?? 200
    if (status === 200) accepted.push(event.type)
    response.writeHead(status).end()
  })
  await once(endpoint.listen(0, "127.0.0.1"), "listening")
  const fake = spawn(process.execPath, [
    "dist/bin/main.js",
    "fake-stripe",
    "--port",
    "0",
    "--forward-to",
    ` 127.0.0.1:${endpoint.address().port}/hook`,
  ])
  onTestFinished(() => void (fake.kill(), endpoint.close()))
  const url = new URL(/STRIPE_API_URL=(\S+)/.exec(String(await once(fake.stdout, "data")))[1])
  const { paymentIntents } = new Stripe("sk_test_fake", {
    host: url.hostname,
    port: url.port,
    protocol: "http",
    telemetry: false,
  })

  const { id, client_secret } = await paymentIntents.create({
    amount: 2000,
    currency: "usd",
    capture_method: "manual",
    transfer_data: { destination: "acct_1" },
  })
  await expect(paymentIntents.confirm(id, { payment_method: "pm_card_chargeDeclined" })).rejects.toMatchObject({
    code: "card_declined",
  })
  await expect(paymentIntents.confirm(id, { payment_method: "pm_card_unheard_of" })).rejects.toThrow("pm_card_visa")
  const fromBrowser = (fields) =>
    fetch(new URL(`/v1/payment_intents/${id}/confirm`, url), { method: "POST", body: new URLSearchParams(fields) })
  expect((await fromBrowser({ client_secret: "wrong", payment_method: "pm_card_visa" })).status).toBe(401)
  expect(await (await fromBrowser({ client_secret, payment_method: "pm_card_createDispute" })).json()).toMatchObject({
    status: "requires_capture",
  })
  await paymentIntents.capture(id)

  const types = [
    "charge.dispute.created",
    "payment_intent.amount_capturable_updated",
    "payment_intent.payment_failed",
    "payment_intent.succeeded",
  ]
  await vi.waitFor(() => expect(accepted.toSorted()).toEqual(types), { timeout: 10_000 })
})
