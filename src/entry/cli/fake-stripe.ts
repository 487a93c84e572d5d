/** Serves the fake Stripe for local development, and posts its events to a webhook as Stripe would. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Clock from "effect/Clock"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { Refused } from "../../domain/base/errors.ts"
import { uniqueId } from "../../domain/base/ids.ts"
import { FakeStripe } from "../../layers/stripe/fake/fake-stripe.ts"
import type { FakeEvent } from "../../layers/stripe/fake/objects.ts"
import { serveFakeStripe } from "../../layers/stripe/fake/server.ts"
import { described } from "./flags.ts"
import { report } from "./report.ts"

/** Like Stripe's own command, this takes `localhost:5001/path` to mean plain http. */
const parseTarget = (typed: string): URL | null => {
  const address = /^[a-z]+:\/\//i.test(typed.trim()) ? typed.trim() : `http://${typed.trim()}`
  return URL.canParse(address) && /^https?:$/.test(new URL(address).protocol) ? new URL(address) : null
}

/** An event is tried again for about four minutes, since the functions may still be starting. */
const redelivery = Schedule.exponential("500 millis").pipe(Schedule.upTo({ times: 9 }))

const post = (fake: FakeStripe, target: URL, event: FakeEvent): Effect.Effect<void> =>
  Effect.tryPromise(async (signal) => {
    const { rawBody: body, signature } = fake.sign(event)
    const headers = { "content-type": "application/json", "stripe-signature": signature }
    const response = await fetch(target, { method: "POST", headers, body, signal, redirect: "manual" })
    await response.body?.cancel()
    return response.status
  }).pipe(
    Effect.timeout("60 seconds"),
    Effect.orElseSucceed(() => "no answer"),
    Effect.tap((status) => Console.log(`${event.type} ${event.id}: ${status}`)),
    Effect.filterOrFail((status) => typeof status === "number" && status < 300),
    Effect.retry(redelivery),
    Effect.ignore,
  )

export const defaultFakePort: number = 12_111

/** Serves the fake and posts its events until the scope closes. `portSetting` names where the port was given. */
export const startFakeStripe = Effect.fnUntraced(function* (target: URL, port: number, portSetting: string) {
  const clock = yield* Clock.Clock
  // The emulator's documents may be from an earlier run, so the ids of this run's intents must differ from that one's.
  const fake = new FakeStripe(() => clock.currentTimeMillisUnsafe(), `pi_${uniqueId().slice(0, 8)}n`)
  const url = yield* Effect.catchDefect(serveFakeStripe(fake, { port }), () =>
    Effect.fail(
      new Refused({
        reason: "invalid_input",
        field: portSetting,
        detail: `Port ${port} cannot be opened, and may be in use`,
      }),
    ),
  )
  const postNew = Effect.suspend(() =>
    Effect.forEach(fake.events.splice(0), (event) => Effect.forkScoped(post(fake, target, event))),
  )
  yield* Effect.forkScoped(Effect.forever(Effect.delay(postNew, "25 millis")))
  return { fake, url }
})

const serve = Effect.fnUntraced(function* (target: URL, port: number) {
  const { fake, url } = yield* startFakeStripe(target, port, "--port")
  yield* Console.log(
    [
      "A fake Stripe is running, and forgets everything when it stops. Give your functions these settings:",
      `  STRIPE_API_URL=${url}`,
      `  STRIPE_SECRET_KEY=${fake.secretKey}`,
      `  STRIPE_WEBHOOK_SECRET=${fake.webhookSecret}`,
      "Pay for a checkout with:",
      `  curl ${url}/v1/payment_intents/INTENT_ID/confirm -d client_secret=CLIENT_SECRET -d payment_method=pm_card_visa`,
    ].join("\n"),
  )
  return yield* Effect.never
}, Effect.scoped)

export const fakeStripeCommand = Command.make(
  "fake-stripe",
  {
    forwardTo: Flag.String("forward-to").pipe(Flag.withDescription("The URL of your local stripeWebhook function")),
    port: Flag.Int("port").pipe(
      Flag.withDescription("The port on 127.0.0.1. Default: 12111"),
      Flag.withDefault(defaultFakePort),
    ),
  },
  ({ forwardTo, port }) => {
    const target = parseTarget(forwardTo)
    const refusal = new Refused({
      reason: "invalid_input",
      field: "--forward-to",
      detail: "Expected an http or https URL",
    })
    return report(target === null ? Effect.fail(refusal) : serve(target, port), {
      asJson: false,
      view: String,
      isClean: () => true,
    })
  },
).pipe(
  described("Serve a fake Stripe on loopback, and post its signed webhooks to your local functions.", [
    "fake-stripe --forward-to localhost:5001/demo-tours/us-west4/stripeWebhook",
    "Pay locally with Stripe's test payment methods",
  ]),
)
