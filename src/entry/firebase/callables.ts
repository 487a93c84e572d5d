/** Serves a host's own programs as Firebase callables. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
// The build leaves this path to the host's copy, and bundles the `v2/` paths that the six functions import.
import { type CallableFunction, type CallableRequest, HttpsError, onCall } from "firebase-functions/https"
import type { Refused, Transient } from "../../domain/base/errors.ts"
import { checkedNames } from "../../layers/firestore/admin.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { bookingsLayer, lazyStripeLayer } from "./layer.ts"
import { type FunctionsOptions, handlerOptions, underGlobalOptions } from "./options.ts"
import { type Runner, runnerOn } from "./runner.ts"

/** Whoever is signed in, as Firebase Auth has verified them: their `uid`, and the claims of their `token`. */
export type Caller = NonNullable<CallableRequest["auth"]>

type Failure = HttpsError | Refused | Transient

/** `input` is whatever object the client sent. The programs check their input, but check no identity. */
export type Callable<Who, R> = <Input, Output>(
  handler: (input: Input, caller: Who) => Effect.Effect<Output, Failure, R>,
) => CallableFunction<Input, Promise<Output>>

export interface Callables {
  /** For anyone. */
  readonly publicCallable: Callable<Caller | undefined, Firestore>
  /** For whoever is signed in. */
  readonly callable: Callable<Caller, Firestore>
  /** For whoever is signed in, with Stripe. It is bound to `STRIPE_SECRET_KEY`. */
  readonly paymentCallable: Callable<Caller, Firestore | Stripe>
}

const httpsErrorOf = (failure: Failure): HttpsError => {
  if (!Predicate.hasProperty(failure, "_tag")) return failure
  if (failure._tag !== "Refused") return new HttpsError("unavailable", "Please try again")
  const { message, reason, field, amountMinor } = failure
  return new HttpsError("failed-precondition", message, { reason, field, amountMinor })
}

const signedIn = (auth: Caller | undefined): Caller => {
  if (auth === undefined) throw new HttpsError("unauthenticated", "Sign in first")
  return auth
}

/**
 * Give it the options of `makeFunctions`, so that the callables have the same fee, names and region. A refusal reaches
 * the client as `failed-precondition`, with its `reason` in the details, and a transient error as `unavailable`. To
 * answer in another way, fail with an `HttpsError`.
 */
export const makeCallables = (options: FunctionsOptions = {}): Callables => {
  Result.getOrThrow(checkedNames(options))
  const base = bookingsLayer(options)
  const onStore = runnerOn(base)

  const callableOn =
    <Who, R>(run: Runner<R>, secrets: Array<string>, identify: (auth: Caller | undefined) => Who): Callable<Who, R> =>
    <Input, Output>(handler: (input: Input, caller: Who) => Effect.Effect<Output, Failure, R>) =>
      underGlobalOptions(() =>
        onCall<Input, Promise<Output>>({ ...handlerOptions(options), secrets }, async ({ data, auth }) => {
          const caller = identify(auth)
          if (!Predicate.isObject(data)) throw new HttpsError("invalid-argument", "Send an object")
          return Result.getOrThrowWith(
            await run(Effect.result(Effect.suspend(() => handler(data, caller)))),
            httpsErrorOf,
          )
        }),
      )

  return {
    publicCallable: callableOn(onStore, [], (auth) => auth),
    callable: callableOn(onStore, [], signedIn),
    paymentCallable: callableOn(runnerOn(Layer.provideMerge(lazyStripeLayer, base)), ["STRIPE_SECRET_KEY"], signedIn),
  }
}
