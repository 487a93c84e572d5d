/** What an operator should do next about one checkout. */
import * as Result from "effect/Result"
import type { ProviderUnavailable, Refused } from "../errors.ts"
import { pathOf, readable } from "../store/collection.ts"
import { type CheckoutRecords, isStuck } from "./documents.ts"
import { isBlocked, isOpen } from "./incident.ts"
import type { Intent } from "./intent.ts"
import { examine, type Verdict } from "./proof.ts"
import { bookingStatusOf, isPaidWithoutSeats, soundRecords } from "./settlement.ts"

export interface Advice {
  /** Null when there is nothing to do. */
  readonly command: "retry" | "cancel" | "accept" | "release" | null
  /** What must be done outside this package before the command can work. */
  readonly first: "wait" | "repair" | "capture_in_dashboard" | "refund_in_dashboard" | "review_in_dashboard" | null
  readonly why: string
}

export interface Situation {
  readonly records: CheckoutRecords
  /** Stripe's live view, or why there is none. Null if the checkout has no intent. */
  readonly stripe: Intent | ProviderUnavailable | Refused | null
  readonly hasDeparted: boolean
  /** What each of the last day's capture attempts failed with. A later error hides an earlier one on the row. */
  readonly recentErrors: ReadonlyArray<string>
  /** Why the seats cannot be moved, if they cannot. */
  readonly seatFault: Refused | null
}

const advise = (command: Advice["command"], why: string, first: Advice["first"] = null): Advice => ({
  command,
  first,
  why,
})

const adviseCapturable = ({ records, hasDeparted, recentErrors }: Situation): Advice => {
  const { state, lastErrorCode } = readable(records.request)
  if (hasDeparted)
    return advise(
      "cancel",
      "The departure has left and the card was never charged. If the customer travelled, retry charges it instead.",
    )
  if ([lastErrorCode, ...recentErrors].includes("stored_failure")) {
    return advise(
      "retry",
      "Stripe replays a stored failure to our capture for a day. Capture the payment in the Dashboard; the retry adopts it.",
      "capture_in_dashboard",
    )
  }
  const reason = readable(records.incident).reasons?.at(-1)
  if (state === "FROZEN" && (reason === "payment_declined" || reason === "request_rejected")) {
    return advise("cancel", "Stripe refused the capture, and would refuse it again.")
  }
  return advise("retry", "The card is authorised for the right amount and has not been charged.")
}

const advisePending = (situation: Situation, verdict: Verdict): Advice => {
  switch (verdict._tag) {
    case "Capturable":
      return adviseCapturable(situation)
    case "UnderReview":
      return advise(
        "retry",
        "Stripe Radar has a review open. Approving it in the Dashboard captures the payment.",
        "review_in_dashboard",
      )
    case "Paid":
      return advise("retry", "Stripe has the money. The retry adopts it and confirms the booking; it charges nothing.")
    case "Irregular":
      return advise(
        "accept",
        `Stripe took money, but not as agreed (${verdict.reason}). Accept it, or refund it all in the Dashboard.`,
      )
    case "WronglyAuthorized":
      return advise("cancel", `The authorisation is not for the checkout's price (${verdict.reason}).`)
    case "Refunded":
    case "Canceled":
    case "Waiting":
      return advise("cancel", "Stripe holds none of the customer's money, so the seats can go back.")
    case "Unknown":
      return advise("retry", "Stripe has not finished with the payment. Inspect it again shortly.", "wait")
  }
}

const adviseCanceled = (intent: Intent, verdict: Verdict): Advice => {
  if (verdict._tag !== "Paid" && verdict._tag !== "Irregular")
    return advise("cancel", "The booking is canceled and Stripe keeps no money for it.")
  return intent.disputed
    ? advise(
        "accept",
        "The booking is canceled and the customer has disputed the charge. Concede the dispute in the Dashboard.",
      )
    : advise(
        "cancel",
        "The customer was charged for a canceled booking. Refund it in the Dashboard; the command checks that.",
        "refund_in_dashboard",
      )
}

export const adviceFor = (situation: Situation): Advice => {
  const { records, stripe, seatFault } = situation
  const booking = bookingStatusOf(records)
  const { state, lastErrorCode = null } = readable(records.request)
  const isStruggling = state === "REQUESTED" && lastErrorCode !== null
  if (!isOpen(records) && !isStruggling)
    return advise(null, "No incident is open. The triggers and sweeps do whatever is left.")

  const sound = soundRecords(records)
  const fault = Result.isFailure(sound)
    ? sound.failure
    : booking === "PENDING" || isBlocked(records.incident)
      ? seatFault
      : null
  if (fault !== null || Result.isFailure(sound)) {
    return advise("retry", `${fault?.field} is missing or damaged, and must be repaired first.`, "repair")
  }
  if (stripe !== null && !("_tag" in stripe) && isPaidWithoutSeats(sound.success, stripe)) {
    const why = `${pathOf(records.hold.ref)} no longer holds the booking's seats. Restore it, or else release the booking.`
    return advise("retry", why, "repair")
  }
  if (isBlocked(records.incident)) return advise("retry", "The documents that blocked settlement have been repaired.")
  if (stripe === null) return advise("cancel", "No intent was ever recorded, so nobody can have paid.")
  if ("_tag" in stripe) {
    return stripe._tag === "Refused"
      ? advise(
          booking === "PENDING" || booking === "CONFIRMED" ? "release" : "accept",
          "Stripe does not know this intent. Make sure first that the key is the right account's and mode's.",
        )
      : advise(
          booking === "PENDING" ? "retry" : null,
          `Stripe cannot be read (${stripe.code}). Inspect it again once it can.`,
          "wait",
        )
  }
  const verdict = examine(stripe, sound.success.saga.value)
  if (booking === "PENDING") return advisePending(situation, verdict)
  if (booking === "CANCELED") return adviseCanceled(stripe, verdict)
  if (isStuck(state))
    return advise("retry", "The payment is captured, and its request does not say so yet. The retry charges nothing.")
  if (!stripe.disputed) return advise("accept", "Nothing is wrong at Stripe now. Accepting closes the incident.")
  return advise(
    "accept",
    "The payment is disputed. Answer in the Dashboard, and accept to keep the booking; if the dispute is lost, release.",
  )
}
