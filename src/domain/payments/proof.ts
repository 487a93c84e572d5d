import type { Saga } from "./documents.ts"
import { type Intent, isWaitingForCustomer, keptMinor } from "./intent.ts"

/**
 * The right to store a status that means "the money was taken". Only this module can make one, and the private
 * field keeps a spread or a literal from passing for it.
 */
class Proven<out Status> {
  readonly #status: Status

  constructor(status: Status) {
    this.#status = status
  }

  get status(): Status {
    return this.#status
  }
}
export type { Proven }

export const isProven = (value: unknown): value is Proven<string> => value instanceof Proven

export type Mismatch = "amount_mismatch" | "currency_mismatch"
export type Irregularity = Mismatch | "part_refunded" | "disputed"

/** What an intent means for its saga. */
export type Verdict =
  | { readonly _tag: "Paid"; readonly captured: Proven<"CAPTURED">; readonly confirmed: Proven<"CONFIRMED"> }
  | { readonly _tag: "Refunded"; readonly captured: Proven<"CAPTURED"> }
  | { readonly _tag: "Irregular"; readonly reason: Irregularity }
  | { readonly _tag: "Capturable" }
  | { readonly _tag: "UnderReview" }
  | { readonly _tag: "WronglyAuthorized"; readonly reason: Mismatch }
  | { readonly _tag: "Waiting" }
  | { readonly _tag: "Canceled" }
  | { readonly _tag: "Unknown" }

const mismatchOf = (intent: Intent, saga: Saga, movedMinor: number): Mismatch | null => {
  if (intent.currency !== saga.currency) return "currency_mismatch"
  return intent.amountMinor === saga.amountMinor && movedMinor === saga.amountMinor ? null : "amount_mismatch"
}

const irregularityOf = (intent: Intent, saga: Saga): Irregularity | null => {
  if (saga.acceptedMinor === keptMinor(intent)) return null
  if (intent.disputed) return "disputed"
  return mismatchOf(intent, saga, intent.receivedMinor) ?? (intent.refundedMinor > 0 ? "part_refunded" : null)
}

const examineSucceeded = (intent: Intent, saga: Saga): Verdict => {
  if (intent.receivedMinor > 0 && keptMinor(intent) <= 0) return { _tag: "Refunded", captured: new Proven("CAPTURED") }
  const reason = irregularityOf(intent, saga)
  return reason === null
    ? { _tag: "Paid", captured: new Proven("CAPTURED"), confirmed: new Proven("CONFIRMED") }
    : { _tag: "Irregular", reason }
}

/** The one place where Stripe's word becomes proof. A status that it does not know is `Unknown`, never success. */
export const examine = (intent: Intent, saga: Saga): Verdict => {
  if (intent.id !== saga.paymentIntentId) return { _tag: "Unknown" }
  if (intent.status === "succeeded") return examineSucceeded(intent, saga)
  if (intent.status === "canceled") return { _tag: "Canceled" }
  if (intent.status === "requires_capture") {
    const reason = mismatchOf(intent, saga, intent.capturableMinor)
    if (reason !== null) return { _tag: "WronglyAuthorized", reason }
    return { _tag: intent.underReview ? "UnderReview" : "Capturable" }
  }
  return { _tag: isWaitingForCustomer(intent.status) ? "Waiting" : "Unknown" }
}

/** A saga that is stored as CAPTURED took a proof to write, so its request may say the same. It confirms nothing. */
export const storedProof = (saga: Saga): Proven<"CAPTURED"> | null =>
  saga.status === "CAPTURED" ? new Proven("CAPTURED") : null
