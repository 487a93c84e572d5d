/** When reconciliation next polls a payment, and when it stops waiting and tells an operator. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { noMoneyBack, workDueAt } from "../payment/money-back.ts"
import type { Moment } from "../policy.ts"
import { dayMs, earliest, type Instant } from "../time.ts"
import { type CheckoutState, isUndecided, needsOperator } from "./checkout-state.ts"
import type { Fact, Poll } from "./fact.ts"
import { type Decision, stay } from "./transition.ts"

/** Whether seats are held for a payment that has not ended yet. */
const isHoldingSeats = ({ bookingStatus, reservation }: CheckoutState): boolean =>
  reservation !== null && isUndecided(bookingStatus)

/** Whether the customer has had their time to pay, so that an intent which still waits for them should be canceled. */
export const isOutOfTime = ({ bookingStatus, reservation }: CheckoutState, now: Instant): boolean => {
  switch (bookingStatus) {
    case "PENDING":
    case "CONFIRMED":
    case "REFUNDED":
      return (reservation?.expiresAt ?? Infinity) <= now
    case "CANCELED":
      return true
  }
}

/** If the hold does not say when it expires, it is overdue already, since no amount of waiting will repair it. */
const overdueAt = ({ reservation }: CheckoutState, { policy }: Moment): Instant =>
  (reservation?.expiresAt ?? -Infinity) + policy.overdueMs

/**
 * Stripe also answers 404 when the API key is for another account, so one refusal does not end the polling. It ends ten
 * days after the departure, by when any authorisation has lapsed.
 */
const lastWorthAsking = ({ reservation, payment }: CheckoutState): Instant => {
  const date = reservation?.seats?.date
  return (date === undefined ? (payment.request.createdAt ?? -Infinity) : Date.parse(date)) + 10 * dayMs
}

const nextPollAt = (checkout: CheckoutState, poll: Poll, moment: Moment): Instant | null => {
  const { now, policy } = moment
  const isOver = poll.isFinal || (poll.isRefused && now > lastWorthAsking(checkout))
  if (isOver && !isHoldingSeats(checkout)) return null
  // Each wait is as long as the hold has been expired. That doubles the wait each time, with no counter to store.
  const expiredForMs = now - (checkout.reservation?.expiresAt ?? -Infinity)
  const next = now + Num.clamp(expiredForMs, { minimum: policy.recheckMs, maximum: policy.recheckMaxMs })
  const overdue = overdueAt(checkout, moment)
  return overdue > now ? Math.min(next, overdue) : next
}

export const onPoll = (checkout: CheckoutState, poll: Poll, moment: Moment): Decision => {
  const scheduled = checkout.payment.nextCheckAt
  // A time in the future was set by something that happened during the poll, and is kept.
  const pollAt = scheduled !== null && scheduled > moment.now ? scheduled : nextPollAt(checkout, poll, moment)
  // Work that is still due could not be done in this sweep, so it is left for the next.
  const workAt = workDueAt(checkout.moneyBack ?? noMoneyBack)
  const nextCheckAt = earliest(
    pollAt,
    workAt === null ? null : Math.max(workAt, moment.now + moment.policy.triggerGraceMs),
  )
  const isOverdue = isHoldingSeats(checkout) && overdueAt(checkout, moment) <= moment.now
  return Result.succeed(
    isOverdue && !needsOperator(checkout)
      ? { _tag: "SignalOverdue", nextCheckAt, errorCode: poll.errorCode }
      : { _tag: "Reschedule", nextCheckAt },
  )
}

/**
 * Makes the payment due now. Giving it a record of money back makes that poll, and every later one, read Stripe's
 * books.
 */
export const onHint = (checkout: CheckoutState, _: Fact<"Hinted">, { now }: Moment): Decision =>
  Result.succeed(
    checkout._tag === "Damaged"
      ? { _tag: "Reschedule", nextCheckAt: now }
      : { _tag: "ReadBooksNow", moneyBack: checkout.moneyBack ?? noMoneyBack },
  )

/**
 * A PENDING booking that cannot be settled is signalled when it becomes overdue, so it needs no signal here. The
 * exception is one that has lost its seats, whose card must not be charged meanwhile. Other payments have no such
 * deadline.
 */
export const onBlocked = (checkout: CheckoutState, { damage }: Fact<"Blocked">): Decision => {
  switch (checkout.bookingStatus) {
    case "PENDING": {
      const stopsCapture = damage === "hold_mismatch"
      const isWatched = checkout.reservation !== null || needsOperator(checkout)
      return Result.succeed(isWatched && !stopsCapture ? stay : { _tag: "SignalDamage", damage, stopsCapture })
    }
    case "CONFIRMED":
    case "CANCELED":
    case "REFUNDED":
      return Result.succeed({ _tag: "SignalDamage", damage, stopsCapture: false })
  }
}
