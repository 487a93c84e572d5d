/** What an operator should do next about one checkout. */
import * as Result from "effect/Result"
import { describeAmount } from "../base/currency.ts"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../base/errors.ts"
import { type CardCheckout, type CheckoutState, hasEnded, isUndecided, moneyBackOf } from "../booking/checkout-state.ts"
import { hasLostItsSeats, holdMismatch } from "../booking/seats.ts"
import type { Answer } from "../money/decisions.ts"
import type { MoneyProblem, Problem } from "../money/problems.ts"
import { leftToPromise, owedToCustomer } from "../money/promises.ts"
import type { Remedy } from "../money/remedies.ts"
import { isStuck } from "../payment/documents.ts"
import type { MoneyReason } from "../payment/incident.ts"
import type { Intent } from "../payment/intent.ts"
import { examine, type Verdict } from "../payment/proof.ts"
import { readable } from "../store/collection.ts"
import { isMoneyProblem } from "./problems.ts"

export interface Advice {
  /** Null when there is no command to run. */
  readonly command: Remedy["command"] | null
  /** The key of the problem that it is about, to give the command. */
  readonly problem: string | null
  /** The answer to give `accept`. It is null where the problem takes none, or where only a person can choose. */
  readonly as: Answer | null
  /** What a person must do before the command. */
  readonly first:
    | "wait"
    | "repair"
    | "capture_in_dashboard"
    | "review_in_dashboard"
    | "answer_dispute"
    | "top_up"
    | null
  /**
   * What a person must do once the command has succeeded. Money is paid outside Stripe only after that is recorded,
   * since until then the package may settle the same debt itself.
   */
  readonly afterwards: "pay_elsewhere" | "pay_back" | null
  readonly why: string
}

interface Situation {
  readonly checkout: CheckoutState
  /** What came of asking Stripe. The intent is null if the checkout has none. */
  readonly intent: Result.Result<Intent | null, ProviderUnavailable | Refused<StripeRefusal>>
  readonly problems: ReadonlyArray<Problem>
  readonly hasDeparted: boolean
  /** The errors of the last day's capture attempts. The request itself keeps only the latest. */
  readonly recentErrors: ReadonlyArray<string>
  /** Why the seats cannot be moved, if they cannot. */
  readonly seatFault: Refused | null
}

const advise = (command: Advice["command"], why: string, first: Advice["first"] = null): Advice => ({
  command,
  problem: null,
  as: null,
  first,
  afterwards: null,
  why,
})

const adviseDeparted = ({ stored }: CheckoutState): Advice =>
  advise(
    "cancel",
    readable(stored.saga).status === "PENDING"
      ? "The departure left before the authorisation was seen, so the card cannot be charged."
      : "The departure has left and the card was never charged. If the customer travelled, retry charges it instead.",
  )

const adviseCapturable = ({ checkout: { stored, incident }, recentErrors }: Situation): Advice => {
  const { state, lastErrorCode } = readable(stored.request)
  if ([lastErrorCode, ...recentErrors].includes("stored_failure")) {
    return advise(
      "retry",
      "Stripe replays a stored failure to our capture for a day. Capture the payment in the Dashboard; the retry adopts it.",
      "capture_in_dashboard",
    )
  }
  const reason = incident.reasons.at(-1)
  if (state === "FROZEN" && (reason === "payment_declined" || reason === "request_rejected")) {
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
          "The payment was disputed before it was confirmed. Accepting confirms the booking, as a win would, and release frees its seats. If the dispute is still open, answer it in the Dashboard.",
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

const adviseCanceled = (checkout: CardCheckout, intent: Intent, verdict: Verdict): Advice => {
  if (verdict._tag !== "Paid" && verdict._tag !== "Irregular")
    return advise("cancel", "The booking is canceled and Stripe keeps no money for it.")
  if (intent.disputed)
    return advise(
      "accept",
      "The booking is canceled, and a dispute keeps Stripe from refunding its charge. Concede it if it is still open, and return any rest in another way.",
    )
  const moneyBack = moneyBackOf(checkout)
  if (leftToPromise(moneyBack) > 0)
    return advise(
      "refund",
      "The customer was charged for a canceled booking. Refund all of it, or else accept to keep the money.",
    )
  return owedToCustomer(moneyBack) > 0
    ? advise(
        "retry",
        "All of the charge is being refunded. The incident closes by itself once Stripe has the refunds.",
        "wait",
      )
    : advise("accept", "The customer has had everything back, in part outside Stripe. Accepting closes the incident.")
}

const advisePaid = ({ stored }: CheckoutState): Advice =>
  isStuck(readable(stored.request).state)
    ? advise("retry", "The payment is captured, and its request does not say so yet. The retry charges nothing.")
    : advise("accept", "Nothing is wrong with the payment itself. Accepting closes the incident.")

interface Described extends MoneyProblem {
  /** Its amount, in words. */
  readonly amount: string
}

const adviseUnpaid = ({ reason, amount, code, commands }: Described): Advice => {
  if (!commands.some(({ command }) => command === "retry")) {
    const why = `Stripe refunds nothing after a lost dispute. Accept, and then pay the customer ${amount} in another way.`
    return { ...advise("accept", why), as: "paid_elsewhere", afterwards: "pay_elsewhere" }
  }
  if (code === "stored_failure")
    return advise("retry", "Stripe replays a stored failure to this refund for a day. Retry it after that day.", "wait")
  if (reason === "refund_stalled")
    return advise(
      "retry",
      "Stripe gave no usable answer about a refund. The retry looks for it first, so it cannot pay twice.",
    )
  const what = reason === "refund_failed" ? "A refund has failed" : `Stripe refused a refund (${code})`
  const otherwise = "If it cannot succeed, accept it as paid_elsewhere, and then pay in another way."
  return advise("retry", `${what}, and the customer is still owed ${amount}. Retry sends it again. ${otherwise}`)
}

const adviseDelayed = ({ amount, code }: Described): Advice =>
  code === "insufficient_funds"
    ? advise(
        null,
        `Stripe is holding a refund of ${amount}, because the platform's balance is too low. Top it up, and the refund goes by itself.`,
        "top_up",
      )
    : advise(null, `A refund of ${amount} needs the customer to act. Stripe has written to them.`, "wait")

const adviseDisputed = ({ commands }: MoneyProblem): Advice =>
  commands.length === 0
    ? advise(
        null,
        "The payment is disputed, and its money cannot be settled until that ends. Answer it in the Dashboard.",
        "answer_dispute",
      )
    : advise(
        "accept",
        "The payment is disputed. Answer it in the Dashboard. The problem closes when the dispute does. Accepting takes it off the list, and confirms a booking that was waiting for it.",
      )

const takeItBack = "Take it back from the organization, or else accept that the platform bears it."

const adviceByReason: Readonly<Record<MoneyReason, (problem: Described) => Advice>> = {
  refund_unexplained: ({ amount }) =>
    advise(
      "accept",
      `Someone refunded ${amount} at Stripe while the customer was owed money. Ask them whether it pays what was owed, or is separate money. Nothing is sent until you say.`,
    ),
  refund_stalled: adviseUnpaid,
  refund_refused: adviseUnpaid,
  refund_failed: adviseUnpaid,
  refund_delayed: adviseDelayed,
  refund_guessed: ({ amount }) =>
    advise(
      "accept",
      `An earlier release took another refund of the same amount as making up for a refund of ${amount}. Accept if that was right. If it was not, retry with this problem's key sends it.`,
    ),
  transfer_not_reversed: ({ amount }) =>
    advise("recover", `The organization has kept ${amount} that was for the customer. ${takeItBack}`),
  dispute_lost: ({ amount }) =>
    advise("recover", `A dispute has lost ${amount}. ${takeItBack} The seats stay until cancel-booking.`),
  organization_overcharged: ({ amount }) => ({
    ...advise(
      "accept",
      `The organization has borne ${amount} more than its share. Accept, and then pay that back with a transfer of your own, less any fee that was returned with it.`,
    ),
    afterwards: "pay_back",
  }),
  disputed: adviseDisputed,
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

const adviseOn = (situation: Situation, problem: Problem | undefined): Advice => {
  const { checkout, intent, seatFault } = situation
  const { state, lastErrorCode = null } = readable(checkout.stored.request)
  const isStruggling = state === "REQUESTED" && lastErrorCode !== null
  if (problem === undefined && !isStruggling)
    return advise(null, "No incident is open. The triggers and sweeps do whatever is left.")
  if (checkout._tag === "Damaged") return adviseRepair(checkout.damage)

  const [isPending, isBlocked] = [isUndecided(checkout.bookingStatus), checkout.incident.blockedBy !== null]
  if (isPending && hasLostItsSeats(checkout)) {
    return advise(
      "retry",
      `${holdMismatch(checkout).field} no longer holds the booking's seats. Restore it first.`,
      "repair",
    )
  }
  if (seatFault !== null && (isPending || isBlocked)) return adviseRepair(seatFault)
  if (isBlocked) return advise("retry", "The documents that blocked settlement have been repaired.")

  if (checkout._tag === "WithoutCard")
    return advise("accept", "The booking has no card payment. Accepting closes the incident.")
  if (problem !== undefined && isMoneyProblem(problem))
    return adviceByReason[problem.reason]({
      ...problem,
      amount: describeAmount(problem.amountMinor ?? 0, checkout.saga.value.currency),
    })

  if (Result.isSuccess(intent))
    return intent.success === null
      ? advise("cancel", "No intent was ever recorded, so nobody can have paid.")
      : adviseOnIntent(situation, checkout, intent.success)
  if (intent.failure._tag === "Refused")
    return advise(
      hasEnded(checkout.bookingStatus) ? "accept" : "release",
      "Stripe does not know this intent. Make sure first that the key is the right account's and mode's.",
    )
  return advise(
    isPending ? "retry" : null,
    `Stripe cannot be read (${intent.failure.code}). Inspect it again once it can.`,
    "wait",
  )
}

/** Advice is about the first of the problems. It names that problem if its command is one that takes a key. */
export const adviceFor = (situation: Situation): Advice => {
  const [problem] = situation.problems
  const advice = adviseOn(situation, problem)
  const takesKey = advice.command === "accept" || (problem !== undefined && isMoneyProblem(problem))
  return { ...advice, problem: takesKey ? (problem?.key ?? null) : null }
}
