/**
 * Whatever changes a payment's money back also changes its incident and the time of its next poll. That is done here.
 */
import { type MoneyBack, noMoneyBack, workDueAt } from "../payment/money-back.ts"
import { followTroubles, recallPostponed, takeOverDisputeSignal, troublesOf } from "../payment/troubles.ts"
import { unlessTheHosts } from "../store/added-field.ts"
import { earliest, type Instant } from "../time.ts"
import type { Changes } from "./changes.ts"
import type { CheckoutState } from "./checkout-state.ts"
import type { Followed } from "./transition.ts"

/**
 * Adds the new money back to a transition's changes, signals any new trouble with it, and schedules the work that it
 * leaves.
 */
export const withMoneyBack = (
  changes: Changes,
  checkout: CheckoutState,
  moneyBack: MoneyBack | null,
  now: Instant,
): Changes => {
  if (moneyBack === null || checkout._tag === "Damaged") return changes
  const { nextCheckAt = checkout.payment.nextCheckAt, incident = checkout.incident } = changes
  const before = checkout.moneyBack ?? noMoneyBack
  const told = recallPostponed(takeOverDisputeSignal(incident, before, moneyBack), before, moneyBack)
  return {
    ...changes,
    moneyBack,
    incident: followTroubles(told, troublesOf(moneyBack, now)),
    nextCheckAt: earliest(nextCheckAt, workDueAt(moneyBack)),
  }
}

/** The same after a read of Stripe, whose totals are stored as Stripe gave them. */
export const withBooks = (
  changes: Changes,
  checkout: CheckoutState,
  followed: Followed | null,
  now: Instant,
): Changes => {
  if (followed === null) return changes
  const { reported, ...moneyBack } = followed
  const { refundedMinor } = reported
  return withMoneyBack(
    {
      ...changes,
      saga: { ...changes.saga, ...unlessTheHosts(checkout.stored.saga, reported) },
      ...(refundedMinor === undefined ? {} : { booking: unlessTheHosts(checkout.stored.booking, { refundedMinor }) }),
    },
    checkout,
    moneyBack,
    now,
  )
}
