/** What an operator should do next about one checkout. */
import {
  type CardCheckout,
  type CheckoutState,
  hasEnded,
  isUndecided,
  needsOperator,
  type SoundCheckout,
} from "../booking/checkout-state.ts"
import { hasLostItsSeats, holdMismatch } from "../booking/seats.ts"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../errors.ts"
import { isStuck } from "../payment/documents.ts"
import { isBlocked } from "../payment/incident.ts"
import type { Intent } from "../payment/intent.ts"
import { isBlockedByDispute, leftToRefund, type MoneyBack, waitsForDispute } from "../payment/money-back.ts"
import { examine, type Verdict } from "../payment/proof.ts"
import { isOwed, isSent, type Refund, totalOf } from "../payment/refund.ts"
import { type Trouble, troublesOf } from "../payment/troubles.ts"
import type { Instant } from "../time.ts"

export interface Advice {
  /** Null when there is nothing to do. */
  readonly command: "retry" | "cancel" | "accept" | "release" | "refund" | "recover" | null
  /** What a person must do before the command. */
  readonly first: "wait" | "repair" | "capture_in_dashboard" | "review_in_dashboard" | "refund_what_is_missing" | null
  readonly why: string
}

/** What came of asking Stripe about the checkout's intent. */
export type StripeView =
  | { readonly _tag: "NoIntent" }
  | { readonly _tag: "Read"; readonly intent: Intent }
  | ProviderUnavailable
  | Refused<StripeRefusal>

interface Situation {
  readonly checkout: CheckoutState
  readonly stripe: StripeView
  readonly now: Instant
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
      if (verdict.reason === "disputed") {
        return advise(
          "accept",
          "The payment was disputed before it was confirmed. Answer it in the Dashboard. A win confirms the booking, and so does accepting it now.",
        )
      }
      return advise(
        "accept",
        `Stripe took money, but not as agreed (${verdict.reason}). Accept it, or else refund it all.`,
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

const adviseUnsentRefund = (refund: Refund | undefined, moneyBack: MoneyBack): Advice => {
  const { state, amountMinor = 0, refundedSinceMinor = 0, lastErrorCode } = refund ?? {}
  if (waitsForDispute(moneyBack)) {
    return advise(
      "accept",
      "An open dispute keeps Stripe from making a refund. Accepting puts it off until the dispute ends.",
    )
  }
  if (isBlockedByDispute(moneyBack)) {
    return advise(
      "accept",
      `Stripe refunds nothing after a lost dispute. Pay the customer ${amountMinor} in another way, and accept.`,
    )
  }
  if (refundedSinceMinor > 0) {
    const why = `A refund of ${amountMinor} failed, and ${refundedSinceMinor} was refunded or promised since. Refund whatever the customer is still short of, and accept.`
    return advise("accept", why, "refund_what_is_missing")
  }
  if (state === "FAILED") {
    return advise(
      "retry",
      "A refund has failed, and the customer does not have it. Retry sends it again, and accept gives it up.",
    )
  }
  const leftMinor = (moneyBack.receivedMinor ?? Infinity) - totalOf(moneyBack.refunds.filter(isSent))
  return amountMinor > leftMinor
    ? advise(
        "accept",
        `A refund of ${amountMinor} no longer fits, since Stripe has ${leftMinor} left. Accept gives it up, and refund can then send less.`,
      )
    : advise("retry", `Stripe refused a refund (${lastErrorCode}). Retry it, or else accept to give it up.`)
}

const adviseCanceled = ({ saga, moneyBack }: CardCheckout, intent: Intent, verdict: Verdict): Advice => {
  if (verdict._tag !== "Paid" && verdict._tag !== "Irregular")
    return advise("cancel", "The booking is canceled and Stripe keeps no money for it.")
  const owed = moneyBack?.refunds.filter(isOwed) ?? []
  if (moneyBack !== null && owed.length > 0 && leftToRefund(saga.value, moneyBack) === 0 && !intent.disputed) {
    const stuck = owed.find(({ state }) => isStuck(state))
    if (stuck !== undefined) return adviseUnsentRefund(stuck, moneyBack)
    return advise(
      "retry",
      "All of the charge is being refunded. The incident closes by itself once Stripe has the refunds.",
      "wait",
    )
  }
  return intent.disputed
    ? advise(
        "accept",
        "The booking is canceled and the customer has disputed the charge. Concede the dispute in the Dashboard.",
      )
    : advise(
        "refund",
        "The customer was charged for a canceled booking. Refund all of it, or else accept to keep the money.",
      )
}

const advisePaid = ({ payment }: CheckoutState): Advice =>
  isStuck(payment.request.state)
    ? advise("retry", "The payment is captured, and its request does not say so yet. The retry charges nothing.")
    : advise("accept", "Nothing is wrong with the payment itself. Accepting closes the incident.")

const adviseTrouble = ({ reason, about, code }: Trouble, moneyBack: MoneyBack): Advice => {
  switch (reason) {
    case "refund_stalled":
      return code === "stored_failure"
        ? advise(
            "retry",
            "Stripe replays a stored failure to this refund for a day. Retry it once that day is over.",
            "wait",
          )
        : advise(
            "retry",
            "Stripe gave no usable answer about a refund. The retry looks for it first, so it cannot pay twice.",
          )
    case "refund_refused":
    case "refund_failed":
      return adviseUnsentRefund(
        moneyBack.refunds.find(({ id }) => id === about),
        moneyBack,
      )
    case "transfer_not_reversed":
      return advise(
        "recover",
        "The customer was refunded and the organization has kept that money. Take it back, or else accept that the platform bears it.",
      )
    case "dispute_lost":
      return advise(
        "recover",
        "A dispute was lost. Take it back from the organization, or else accept that the platform bears it. The seats stay until cancel-booking.",
      )
    case "disputed":
      return advise(
        "accept",
        "The payment is disputed. Answer it in the Dashboard. If it is won, the incident closes and any refund that it held up is sent. Accepting only takes it off the list.",
      )
  }
}

/**
 * The open trouble to deal with first. `accept` ends most of them at once, so those that need another command come
 * before it.
 */
const adviseTroubles = ({ moneyBack, incident }: SoundCheckout, now: Instant): Advice | undefined => {
  if (moneyBack === null) return undefined
  const isOpenTrouble = ({ reason, about }: Trouble): boolean =>
    incident.troubles.some((each) => each.open && each.reason === reason && each.about === about)
  const all = troublesOf(moneyBack, now)
    .filter(isOpenTrouble)
    .map((trouble) => adviseTrouble(trouble, moneyBack))
  return all.find(({ command }) => command !== "accept") ?? all[0]
}

const adviseOnIntent = (situation: Situation, checkout: CardCheckout, intent: Intent): Advice => {
  const verdict = examine(intent, checkout.saga)
  switch (checkout.bookingStatus) {
    case "PENDING":
      return advisePending(situation, verdict)
    case "CANCELED":
      return adviseCanceled(checkout, intent, verdict)
    case "CONFIRMED":
    case "REFUNDED":
      return advisePaid(checkout)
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

  if (checkout._tag === "WithoutCard")
    return advise("accept", "The booking has no card payment. Accepting closes the incident.")
  const onTroubles = adviseTroubles(checkout, situation.now)
  const isOnlyTroubles = !isPending && !checkout.incident.paymentOpen && !isStuck(state)
  if (onTroubles !== undefined && (isOnlyTroubles || onTroubles.command !== "accept")) return onTroubles

  switch (stripe._tag) {
    case "Read":
      return adviseOnIntent(situation, checkout, stripe.intent)
    case "NoIntent":
      return advise("cancel", "No intent was ever recorded, so nobody can have paid.")
    case "Refused":
      return advise(
        hasEnded(checkout.bookingStatus) ? "accept" : "release",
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
