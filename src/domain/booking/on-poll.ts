/** When reconciliation next polls a payment, and when it stops waiting and tells an operator. */
import * as Num from "effect/Number"
import type { Damage } from "../base/errors.ts"
import type { Moment } from "../base/policy.ts"
import { dayMs, earliest, type Instant } from "../base/time.ts"
import { attention, block, raise } from "../payment/incident.ts"
import { readable } from "../store/collection.ts"
import { type Changes, freeze } from "./changes.ts"
import {
  type CheckoutState,
  hasReservation,
  isByCard,
  isUndecided,
  moneyBackOf,
  needsOperator,
} from "./checkout-state.ts"

/** How one of reconciliation's polls of Stripe has ended. */
interface Poll {
  /** Stripe will have nothing more to say, because the intent has succeeded or is canceled, or there never was one. */
  readonly isFinal: boolean
  /** The poll ended in a definite no, such as a 404. */
  readonly isRefused: boolean
  readonly errorCode: string | null
}

/** Whether seats are held for a payment that has not ended yet. */
const isHoldingSeats = ({ bookingStatus, stored }: CheckoutState): boolean =>
  hasReservation(stored) && isUndecided(bookingStatus)

/** Whether the customer has had their time to pay, so that an intent which still waits for them should be canceled. */
export const isOutOfTime = ({ bookingStatus, stored }: CheckoutState, now: Instant): boolean => {
  switch (bookingStatus) {
    case "PENDING":
    case "CONFIRMED":
    case "REFUNDED":
      return (readable(stored.hold).expiresAt ?? Infinity) <= now
    case "CANCELED":
      return true
  }
}

/** If the hold does not say when it expires, it is overdue already, since no amount of waiting will repair it. */
const expiryOf = ({ stored }: CheckoutState): Instant => readable(stored.hold).expiresAt ?? -Infinity

/**
 * Stripe also answers 404 when the API key is for another account, so one refusal does not end the polling. It ends ten
 * days after the departure, by when any authorisation has lapsed. It never ends while Stripe may have news of money going
 * back, or of a charge that the customer has been promised back.
 */
const lastWorthAsking = (checkout: CheckoutState): Instant => {
  if (isByCard(checkout) && checkout.moneyBack !== null) return Infinity
  const { reservation, stored } = checkout
  const from = reservation === null ? readable(stored.request).createdAt : Date.parse(reservation.seats.date)
  return (from ?? -Infinity) + 10 * dayMs
}

const nextPollAt = (checkout: CheckoutState, poll: Poll, { now, policy }: Moment): Instant | null => {
  const isOver = poll.isFinal || (poll.isRefused && now > lastWorthAsking(checkout))
  if (isOver && !isHoldingSeats(checkout) && checkout.incident.blockedBy === null) return null
  // Each wait is as long as the hold has been expired. That doubles the wait each time, with no counter to store.
  const next = now + Num.clamp(now - expiryOf(checkout), { minimum: policy.recheckMs, maximum: policy.recheckMaxMs })
  const overdueAt = expiryOf(checkout) + policy.overdueMs
  return overdueAt > now ? Math.min(next, overdueAt) : next
}

export const onPoll = (checkout: CheckoutState, poll: Poll, moment: Moment): Changes => {
  const { now, policy } = moment
  const scheduled = readable(checkout.stored.saga).nextCheckAt ?? null
  // A time in the future was set by something that happened during the poll, and is kept.
  const isAhead = scheduled !== null && scheduled > now
  const pollAt = isAhead ? scheduled : nextPollAt(checkout, poll, moment)
  const isOverdue = isHoldingSeats(checkout) && expiryOf(checkout) + policy.overdueMs <= now
  return isOverdue && !needsOperator(checkout)
    ? { pollAt, incident: raise(checkout.incident, attention("booking_overdue", poll.errorCode)) }
    : { pollAt }
}

/**
 * Stripe's list of events names this payment, so it is due now. Giving it a record of money back makes that poll, and
 * every later one, read Stripe's books.
 */
export const onHint = (checkout: CheckoutState, namesDispute: boolean, { now }: Moment): Changes => {
  if (!isByCard(checkout)) return { pollAt: now }
  const moneyBack = moneyBackOf(checkout)
  const listsDisputes = moneyBack.books.listsDisputes || namesDispute
  return { pollAt: now, moneyBack: { ...moneyBack, books: { ...moneyBack.books, listsDisputes } } }
}

/**
 * A PENDING booking that cannot be settled is signalled when it becomes overdue, so it needs no signal here. The
 * exception is one that has lost its seats, whose card must not be charged meanwhile. Other payments have no such
 * deadline. They are polled for as long as they are blocked, so that a repair is noticed.
 */
export const onBlocked = (checkout: CheckoutState, damage: Damage, { now, policy }: Moment): Changes => {
  const { stored, incident, bookingStatus } = checkout
  const told = {
    incident: block(incident, damage),
    pollAt: earliest(readable(stored.saga).nextCheckAt ?? null, now + policy.recheckMs),
  }
  if (!isUndecided(bookingStatus)) return told
  if (damage === "hold_mismatch") return { ...freeze(checkout, damage), ...told }
  return hasReservation(stored) || needsOperator(checkout) ? {} : told
}
