/** The command's own reads of Stripe. It can send nothing but a GET. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as Semaphore from "effect/Semaphore"
import { ProviderUnavailable } from "../../../domain/base/errors.ts"
import type { Codec } from "../../../domain/base/values.ts"
import { secretKey } from "../../../layers/settings.ts"
import { failureOf } from "../../../layers/stripe/failures.ts"
import type { StripeReply } from "../../../layers/stripe/requests.ts"
import { isLiveKey, stripeGets } from "../../../layers/stripe/sdk.ts"
import { Policy } from "../../../services/Policy.ts"
import { withDeadline } from "../../../support/deadlines.ts"
import { retryTransient } from "../../../support/retries.ts"
import { failed, notChecked, type Verdict } from "./line.ts"

/** Stripe knows no such object under this key. */
export class Absent extends Data.TaggedError("Absent") {}

/** The key is valid, but may not read this. */
export class Forbidden extends Data.TaggedError("Forbidden") {}

/** There is no key to ask with. `verdict` is the key's own line. */
export class NoKey extends Data.TaggedError("NoKey")<{ readonly verdict: Verdict }> {}

export type ReadError = Absent | Forbidden | ProviderUnavailable

export interface StripeReader {
  readonly isLive: boolean
  /** A standard key has every permission. Any other may lack some. */
  readonly isStandard: boolean
  readonly get: <A>(path: string, schema: Codec<A>) => Effect.Effect<A, ReadError>
}

export const useTheDeployedKey: string = "Set STRIPE_SECRET_KEY here to the key that the functions have."

const saysAbsent = Schema.is(
  Schema.Struct({ error: Schema.Struct({ code: Schema.Literals(["resource_missing", "account_invalid"]) }) }),
)

/** An account that is not the platform's is a 403 too, so the error's code is looked at before its status. */
const errorOf = (reply: StripeReply): ReadError => {
  if (reply.status < 500 && saysAbsent(reply.body)) return new Absent()
  if (reply.status === 403) return new Forbidden()
  const failure = failureOf(reply)
  return failure._tag === "Refused" ? new ProviderUnavailable({ code: "undecodable_reply" }) : failure
}

/** What people paste in place of the secret key. None of these is sent to Stripe. */
const mistakes: ReadonlyArray<readonly [RegExp, string]> = [
  [/^pk_/, "a publishable key"],
  [/^whsec_/, "a webhook's signing secret"],
  [/^[a-z]+_org_/, "the key of a Stripe organization, which names no account"],
  [/^(?![a-z]+_(live|test)_)/, "not a Stripe key"],
]

export const openStripe: Effect.Effect<StripeReader, NoKey> = Effect.gen(function* () {
  const key = yield* secretKey
  const mistake = mistakes.find(([prefix]) => prefix.test(Redacted.value(key)))?.[1]
  if (mistake !== undefined) {
    const remedy = "Use the platform account's secret key (sk_) or a restricted one (rk_)."
    return yield* new NoKey({ verdict: failed(`STRIPE_SECRET_KEY is ${mistake}.`, remedy) })
  }
  const send = yield* stripeGets
  const { stripeCallMs, sweepSpacingMs } = yield* Policy
  // Every call, and every retry, passes this gate. That keeps the command well under Stripe's 25 calls a second.
  const waitForTurn = (yield* Semaphore.make(1)).withPermit(Effect.sleep(sweepSpacingMs))

  const get = <A>(path: string, schema: Codec<A>): Effect.Effect<A, ReadError> =>
    Effect.gen(function* () {
      yield* waitForTurn
      const reply = yield* withDeadline(stripeCallMs, ProviderUnavailable)(send(path))
      const decoded = reply.status === 200 ? Schema.decodeUnknownOption(schema)(reply.body) : Option.none()
      if (Option.isSome(decoded)) return Effect.succeed(decoded.value)
      // A definite no is passed out as a value, so that it is not tried again.
      const error = errorOf(reply)
      return error._tag === "ProviderUnavailable" ? yield* error : Effect.fail(error)
    }).pipe(
      retryTransient,
      Effect.flatMap((answer): Effect.Effect<A, ReadError> => answer),
    )

  return { isLive: isLiveKey(key), isStandard: Redacted.value(key).startsWith("sk_"), get }
}).pipe(
  Effect.catchTag("ConfigError", ({ cause }) => {
    const detail = `A setting is missing or wrong: ${cause.message.replace(/\s+/g, " ")}.`
    return Effect.fail(new NoKey({ verdict: notChecked(detail, useTheDeployedKey, "configuration_invalid") }))
  }),
)
