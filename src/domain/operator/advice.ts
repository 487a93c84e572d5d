/** What an operator should do next about one checkout. */
import { type CheckoutState, countByBooking, needsOperator, type SoundCheckout } from "../booking/checkout-state.ts"
import { isUndecided } from "../booking/on-command.ts"
import { hasLostItsSeats, holdMismatch } from "../booking/seats.ts"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../errors.ts"
import { isStuck } from "../payment/documents.ts"
import type { Intent } from "../payment/intent.ts"
import { examine, type Verdict } from "../payment/proof.ts"
import { isBlocked } from "./incident.ts"

export const adviceCommands = ["retry", "cancel", "accept", "release"] as const
export const adviceSteps = [
  "wait",
  "repair",
  "capture_in_dashboard",
  "refund_in_dashboard",
  "review_in_dashboard",
] as const

export interface Advice {
  /** Null when there is nothing to do. */
  readonly command: (typeof adviceCommands)[number] | null
  /** What must be done outside this package before the command can work. */
  readonly first: (typeof adviceSteps)[number] | null
  readonly why: string
}

/** What came of asking Stripe about the checkout's intent. */
export type StripeView =
  | { readonly _tag: "NoIntent" }
  | { readonly _tag: "Read"; readonly intent: Intent }
  | ProviderUnavailable
  | Refused<StripeRefusal>

export interface Situation {
  readonly checkout: CheckoutState
  readonly stripe: StripeView
  readonly hasDeparted: boolean
  /** The errors of the last day's capture attempts. The request itself keeps only the latest. */
  readonly recentErrors: ReadonlyArray<string>
  /** Why the seats cannot be moved, if they cannot. */
  readonly seatFault: Refused | null
}

const advise = (command: Advice["command"], why: string, first: Advice["first"] = null): Advice => ({
  command,
  first,
  why,
})

const adviseDeparted = ({ payment }: CheckoutState): Advice =>
  advise(
    "cancel",
    payment.status === "PENDING"
      ? "The departure left before the authorisation was seen, so the card cannot be charged."
      : "The departure has left and the card was never charged. If the customer travelled, retry charges it instead.",
  )

const adviseCapturable = ({ checkout: { payment, incident }, recentErrors }: Situation): Advice => {
  if ([payment.request.lastErrorCode, ...recentErrors].includes("stored_failure")) {
    return advise(
      "retry",
      "Stripe replays a stored failure to our capture for a day. Capture the payment in the Dashboard; the retry adopts it.",
      "capture_in_dashboard",
    )
  }
  const reason = incident.reasons.at(-1)
  if (payment.request.state === "FROZEN" && (reason === "payment_declined" || reason === "request_rejected")) {
    return advise("cancel", "Stripe refused the capture, and would refuse it again.")
  }
  return advise("retry", "The card is authorised for the right amount and has not been charged.")
}

const advisePending = (situation: Situation, verdict: Verdict): Advice => {
  switch (verdict._tag) {
    case "Capturable":
      return situation.hasDeparted ? adviseDeparted(situation.checkout) : adviseCapturable(situation)
    case "UnderReview":
      return situation.hasDeparted
        ? adviseDeparted(situation.checkout)
        : advise(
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
  if (verdict._tag !== "Paid" && verdict._tag !== "Irregular") {
    return advise("cancel", "The booking is canceled and Stripe keeps no money for it.")
  }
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

const advisePaid = ({ payment }: CheckoutState, intent: Intent): Advice => {
  if (isStuck(payment.request.state)) {
    return advise("retry", "The payment is captured, and its request does not say so yet. The retry charges nothing.")
  }
  return intent.disputed
    ? advise(
        "accept",
        "The payment is disputed. Answer in the Dashboard, and accept to keep the booking; if the dispute is lost, release.",
      )
    : advise("accept", "Nothing is wrong at Stripe now. Accepting closes the incident.")
}

const adviseOnIntent = (situation: Situation, checkout: SoundCheckout, intent: Intent): Advice => {
  const verdict = examine(intent, checkout.saga)
  switch (checkout.bookingStatus) {
    case "PENDING":
      return advisePending(situation, verdict)
    case "CANCELED":
      return adviseCanceled(intent, verdict)
    case "CONFIRMED":
    case "REFUNDED":
      return advisePaid(checkout, intent)
  }
}

const adviseRepair = ({ field }: Refused): Advice =>
  advise("retry", `${field} is missing or damaged, and must be repaired first.`, "repair")

export const adviceFor = (situation: Situation): Advice => {
  const { checkout, stripe, seatFault } = situation
  const { state, lastErrorCode } = checkout.payment.request
  const isStruggling = state === "REQUESTED" && lastErrorCode !== null
  if (!needsOperator(checkout) && !isStruggling)
    return advise(null, "No incident is open. The triggers and sweeps do whatever is left.")
  if (checkout._tag === "Damaged") return adviseRepair(checkout.problem)

  const isPending = isUndecided(checkout.bookingStatus)
  if (isPending && hasLostItsSeats(checkout)) {
    return advise(
      "retry",
      `${holdMismatch(checkout).field} no longer holds the booking's seats. Restore it first.`,
      "repair",
    )
  }
  if (seatFault !== null && (isPending || isBlocked(checkout.incident))) return adviseRepair(seatFault)
  if (isBlocked(checkout.incident)) return advise("retry", "The documents that blocked settlement have been repaired.")

  switch (stripe._tag) {
    case "Read":
      return adviseOnIntent(situation, checkout, stripe.intent)
    case "NoIntent":
      return advise("cancel", "No intent was ever recorded, so nobody can have paid.")
    case "Refused":
      return advise(
        countByBooking[checkout.bookingStatus] === "free" ? "accept" : "release",
        "Stripe does not know this intent. Make sure first that the key is the right account's and mode's.",
      )
    case "ProviderUnavailable":
      return advise(
        isPending ? "retry" : null,
        `Stripe cannot be read (${stripe.code}). Inspect it again once it can.`,
        "wait",
      )
  }
}
