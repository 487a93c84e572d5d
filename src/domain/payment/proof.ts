/** The only module that can vouch that a booking is paid for. CAPTURED and CONFIRMED cannot be stored without it. */
import type { Found } from "../store/collection.ts"
// oxlint-disable-next-line no-restricted-imports -- This is the one module that may vouch.
import { prove, type Proven } from "../store/proven.ts"
import type { Saga } from "./documents.ts"
import { type Intent, isWaitingForCustomer, keptMinor } from "./intent.ts"

type Mismatch = "amount_mismatch" | "currency_mismatch"

/** The ways in which a payment can have succeeded and yet not be what the checkout agreed. */
export type Irregularity = Mismatch | "part_refunded" | "disputed"

/** What an intent means for its saga. */
export type Verdict =
  /** All of the agreed money was taken. */
  | { readonly _tag: "Paid"; readonly captured: Proven<"CAPTURED">; readonly confirmed: Proven<"CONFIRMED"> }
  /** Money was taken, and all of it has gone back. */
  | { readonly _tag: "Refunded"; readonly captured: Proven<"CAPTURED"> }
  | { readonly _tag: "Irregular"; readonly reason: Irregularity }
  /** The card is authorised for the agreed amount. */
  | { readonly _tag: "Capturable" }
  | { readonly _tag: "UnderReview" }
  | { readonly _tag: "WronglyAuthorized"; readonly reason: Mismatch }
  /** The customer has yet to give a card that works. */
  | { readonly _tag: "Waiting" }
  | { readonly _tag: "Canceled" }
  | { readonly _tag: "Unknown" }

const mismatchOf = (intent: Intent, saga: Saga, movedMinor: number): Mismatch | null => {
  if (intent.currency !== saga.currency) return "currency_mismatch"
  return intent.amountMinor === saga.amountMinor && movedMinor === saga.amountMinor ? null : "amount_mismatch"
}

const isWhollyRefunded = (intent: Intent): boolean => intent.receivedMinor > 0 && keptMinor(intent) <= 0

/** How the money that Stripe has kept differs from what was agreed, whether or not an operator has accepted that. */
export const irregularityOf = (intent: Intent, saga: Saga): Irregularity | null => {
  if (intent.status !== "succeeded" || isWhollyRefunded(intent)) return null
  if (intent.disputed) return "disputed"
  return mismatchOf(intent, saga, intent.receivedMinor) ?? (intent.refundedMinor > 0 ? "part_refunded" : null)
}

const examineSucceeded = (intent: Intent, { ref, value: saga }: Found<Saga>): Verdict => {
  const captured = prove("CAPTURED", ref.id)
  if (isWhollyRefunded(intent)) return { _tag: "Refunded", captured }
  const reason = saga.acceptedMinor === keptMinor(intent) ? null : irregularityOf(intent, saga)
  return reason === null
    ? { _tag: "Paid", captured, confirmed: prove("CONFIRMED", ref.id) }
    : { _tag: "Irregular", reason }
}

/**
 * Turns what Stripe says into a verdict, with proof where money was taken. A status that it does not know is `Unknown`.
 */
export const examine = (intent: Intent, saga: Found<Saga>): Verdict => {
  if (intent.id !== saga.value.paymentIntentId) return { _tag: "Unknown" }
  if (intent.status === "succeeded") return examineSucceeded(intent, saga)
  if (intent.status === "canceled") return { _tag: "Canceled" }
  if (intent.status === "requires_capture") {
    const reason = mismatchOf(intent, saga.value, intent.capturableMinor)
    if (reason !== null) return { _tag: "WronglyAuthorized", reason }
    return { _tag: intent.underReview ? "UnderReview" : "Capturable" }
  }
  return { _tag: isWaitingForCustomer(intent.status) ? "Waiting" : "Unknown" }
}

/** Whether the customer's funds are blocked for this payment, and have not been taken. */
export const isAuthorized = ({ _tag }: Verdict): boolean =>
  _tag === "Capturable" || _tag === "UnderReview" || _tag === "WronglyAuthorized"

/**
 * Storing a saga as CAPTURED took a proof, so a saga that is read in that status lets its request say the same. It does
 * not let a booking be confirmed, because the money may have been refunded since.
 */
export const storedProof = ({ ref, value }: Found<Saga>): Proven<"CAPTURED"> | null =>
  value.status === "CAPTURED" ? prove("CAPTURED", ref.id) : null

/**
 * A booking with no card is confirmed because there is nothing to pay, or because the host says that it was paid
 * elsewhere.
 */
export const proveWithoutCard = (
  sagaId: string,
  kind: "free" | "external",
  amountMinor: number,
): Proven<"CONFIRMED"> | null => (kind === "external" || amountMinor === 0 ? prove("CONFIRMED", sagaId) : null)
