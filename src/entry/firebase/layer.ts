import type * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { InvalidInput } from "../../domain/base/input.ts"
import type { PolicySettings } from "../../domain/base/policy.ts"
import { firestoreLayer, type StoreOptions } from "../../layers/firestore/admin.ts"
import { cloudLoggerLayer } from "../../layers/logger.ts"
import { feeBps } from "../../layers/settings.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { policyLayer } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import type { StripeWebhooks } from "../../services/StripeWebhooks.ts"

export interface BookingsOptions extends StoreOptions {
  /** Over the defaults. `feeBps` is `PLATFORM_FEE_BPS` unless it is given here. */
  readonly policy?: Partial<PolicySettings> | undefined
  /** Provided to every program, over ours: a tracer, another logger, or a `ConfigProvider`. */
  readonly layer?: Layer.Layer<never> | undefined
}

const policyOf = Effect.fnUntraced(function* ({ policy }: BookingsOptions) {
  const fromEnvironment = yield* feeBps
  const stated = policy?.feeBps ?? fromEnvironment
  return policyLayer(stated === undefined ? { ...policy } : { ...policy, feeBps: stated })
})

/** All that a program needs but Stripe: Firestore, the policy, Cloud Logging's format and the host's own layer. */
export const bookingsLayer = (
  options: BookingsOptions = {},
): Layer.Layer<Firestore, InvalidInput | Config.ConfigError> =>
  Layer.merge(firestoreLayer(options), Layer.unwrap(policyOf(options))).pipe(
    Layer.provideMerge(Layer.provideMerge(options.layer ?? Layer.empty, cloudLoggerLayer)),
  )

// These load our Stripe code when they are built, which keeps it out of the cold start of a function that has no use
// for it.
const loadStripe = Effect.promise(() => import("../../layers/stripe/sdk.ts"))

export const lazyStripeLayer: Layer.Layer<Stripe, Config.ConfigError> = Layer.unwrap(
  Effect.map(loadStripe, (sdk) => sdk.stripeLayer),
)

export const lazyStripeWebhooksLayer: Layer.Layer<StripeWebhooks, Config.ConfigError> = Layer.unwrap(
  Effect.map(loadStripe, (sdk) => sdk.stripeWebhooksLayer),
)
