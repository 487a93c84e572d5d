import type { Firestore, ProviderUnavailable, Refused, StoreUnavailable, Stripe } from "effect-bookings"
import { stripeLayer } from "effect-bookings/firebase"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { type CallableFunction, type CallableRequest, HttpsError, onCall } from "firebase-functions/v2/https"
import { bookingFunctions } from "./bookings.js"

export class Forbidden extends Data.TaggedError("Forbidden") {}

/** The host's own terms say no. The page has a sentence for each reason, as it has for the package's. */
export class AgainstTerms extends Data.TaggedError("AgainstTerms")<{ readonly reason: "too_late_to_move" }> {}

export type Caller = NonNullable<CallableRequest["auth"]>

type Failure = Forbidden | AgainstTerms | Refused | ProviderUnavailable | StoreUnavailable

type Callable<Who, R> = <Input, Output>(
  handler: (input: Input, caller: Who) => Effect.Effect<Output, Failure, R>,
) => CallableFunction<Input, Promise<Output>>

const unavailable = (): Effect.Effect<never, HttpsError> =>
  Effect.fail(new HttpsError("unavailable", "Please try again"))

/** The programs check no identity, so every way in goes through here. They do check their own input. */
const callableOn = <Who, R, E>(
  layer: Layer.Layer<R, E>,
  secrets: Array<string>,
  identify: (auth: Caller | undefined) => Who,
): Callable<Who, R> => {
  const runtime = ManagedRuntime.make(layer)
  return (handler) =>
    onCall({ region: "us-west4", secrets }, async ({ data, auth }) => {
      const caller = identify(auth)
      if (typeof data !== "object" || data === null) throw new HttpsError("invalid-argument", "Send an object")
      return runtime.runPromise(
        Effect.catchTags(handler(data, caller), {
          Forbidden: () => Effect.fail(new HttpsError("permission-denied", "Not yours")),
          AgainstTerms: ({ reason }) =>
            Effect.fail(new HttpsError("failed-precondition", "The terms do not allow that", { reason })),
          Refused: ({ message, reason, field }) =>
            Effect.fail(new HttpsError("failed-precondition", message, { reason, field })),
          ProviderUnavailable: unavailable,
          StoreUnavailable: unavailable,
        }),
      )
    })
}

const signedIn = (auth: Caller | undefined): Caller => {
  if (auth === undefined) throw new HttpsError("unauthenticated", "Sign in first")
  return auth
}

export const publicCallable: Callable<null, Firestore> = callableOn(bookingFunctions.layer, [], () => null)

export const callable: Callable<Caller, Firestore> = callableOn(bookingFunctions.layer, [], signedIn)

export const paymentCallable: Callable<Caller, Firestore | Stripe> = callableOn(
  Layer.provideMerge(stripeLayer, bookingFunctions.layer),
  ["STRIPE_SECRET_KEY"],
  signedIn,
)
