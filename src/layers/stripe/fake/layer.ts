import { Buffer } from "node:buffer"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ProviderUnavailable, Refused } from "../../../domain/errors.ts"
import { minuteMs, secondMs } from "../../../domain/time.ts"
import { seal } from "../../../services/sealed.ts"
import { Stripe } from "../../../services/Stripe.ts"
import { StripeWebhooks, type Webhooks } from "../../../services/StripeWebhooks.ts"
import { Network } from "../../network.ts"
import { makeStripe } from "../make.ts"
import { type FakeStripe, signatureOf } from "./fake-stripe.ts"

export const noAnswer: Effect.Effect<never, ProviderUnavailable> = Effect.suspend(() =>
  Effect.fail(new ProviderUnavailable({ code: "no_answer" })),
)

/** The fake's replies go through the same decoding and the same deadline as the SDK's. */
const makeMemoryStripe = (fake: FakeStripe, network: Network): Stripe["Service"] =>
  makeStripe((request) => network(`stripe.${request.operation}`, () => fake.handle(request), noAnswer))

const badSignature = (): Refused<"bad_signature"> => new Refused({ reason: "bad_signature" })

export const makeMemoryWebhooks = (fake: FakeStripe): StripeWebhooks["Service"] =>
  seal<Webhooks>({
    livemode: false,
    verify: Effect.fnUntraced(function* ({ rawBody, signature = "" }) {
      const [, seconds, digest] = /^t=(\d+),v1=(\w+)$/.exec(signature) ?? []
      const isFresh = (yield* Clock.currentTimeMillis) - Number(seconds) * secondMs <= 5 * minuteMs
      if (!isFresh || digest !== signatureOf(fake.webhookSecret, Number(seconds), rawBody)) return yield* badSignature()
      return yield* Effect.try({ try: (): unknown => JSON.parse(Buffer.from(rawBody).toString()), catch: badSignature })
    }),
  })

/** Provides `Stripe` and `StripeWebhooks` on the fake. */
export const fakeStripeLayer = (fake: FakeStripe): Layer.Layer<Stripe | StripeWebhooks> =>
  Layer.merge(
    Layer.effect(
      Stripe,
      Effect.map(Network, (network) => makeMemoryStripe(fake, network)),
    ),
    Layer.succeed(StripeWebhooks, makeMemoryWebhooks(fake)),
  )
