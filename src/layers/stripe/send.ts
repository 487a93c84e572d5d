import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Codec } from "../../domain/base/values.ts"
import { InsideTransaction } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { StripeCall } from "../../services/Stripe.ts"
import { waitingForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { retryWhileBusy } from "../../support/retries.ts"
import { failureOf } from "./failures.ts"
import type { StripeOperation, StripeRequest, StripeTransport } from "./requests.ts"

/** Sends one request and decodes its reply. */
export type Send = <A>(request: StripeRequest, schema: Codec<A>) => StripeCall<A>

/** What a restricted key must be allowed to do for each request. An alert about a rejected key names it. */
const permissions: Readonly<Record<StripeOperation, string>> = {
  create: "PaymentIntents: write",
  capture: "PaymentIntents: write",
  cancel: "PaymentIntents: write",
  retrieve: "PaymentIntents, Charges and Refunds, Reviews, Transfers and Application Fees: read",
  refund: "Charges and Refunds: write",
  listRefunds: "Charges and Refunds: read",
  reverse: "Transfers and Application Fees: write",
  listReversals: "Transfers: read",
  listDisputes: "Disputes: read",
  listEvents: "Events: read",
}

/**
 * These requests are decided on what Stripe has only just said, so a late repeat could be out of date. The others wait
 * for their turn when Stripe is busy.
 */
const sentOnce = new Set<StripeOperation>(["capture", "cancel", "refund", "reverse"])

export const sendOn = (transport: StripeTransport): Send =>
  Effect.fnUntraced(
    function* <A>(request: StripeRequest, schema: Codec<A>) {
      // A transaction's body can run many times, and its locks would be held for as long as Stripe takes.
      if (yield* InsideTransaction) return yield* Effect.die(new Error("Stripe was called inside a transaction"))
      const { stripeCallMs } = yield* Policy
      const reply = yield* waitingForStripe(stripeCallMs)(transport(request))
      const decoded = reply.status === 200 ? Schema.decodeUnknownOption(schema)(reply.body) : Option.none()
      if (Option.isSome(decoded)) return decoded.value

      const failure = failureOf(reply)
      if (failure._tag === "ProviderUnavailable" && failure.code === "key_rejected") {
        const { operation } = request
        // A 403 means that the key is valid but restricted.
        const lacks = reply.status === 403 ? { needs: permissions[operation] } : {}
        yield* log("Error", "stripe_key_rejected", { status: reply.status, operation, ...lacks })
      }
      return yield* failure
    },
    (sending, { operation }) =>
      Effect.withSpan(sending, `Stripe.${operation}`, { kind: "client", captureStackTrace: false }),
    (sending, { operation }) => (sentOnce.has(operation) ? sending : retryWhileBusy(sending)),
  )
