/** A canceled departure owes each of its customers everything that they paid. */
import * as Result from "effect/Result"
import { derivedId } from "../ids.ts"
import { leftToRefund, mapRefunds, type MoneyBack, noMoneyBack, waitsForDispute } from "../payment/money-back.ts"
import { newRefund, resolved, totalOf } from "../payment/refund.ts"
import type { Moment } from "../policy.ts"
import type { Instant } from "../time.ts"
import { type CardCheckout, type CheckoutState, hasEnded, refundOwnerOf, type SoundCheckout } from "./checkout-state.ts"
import { isSameSeats } from "./documents.ts"
import type { Fact, HostRequest } from "./fact.ts"
import { type Decision, stay, type Transition } from "./transition.ts"

/**
 * Adds a refund of what is left, unless an open dispute holds that up. A refund that has failed since the departure was
 * canceled is left out, because it is an operator's to repeat or to give up.
 */
export const refundTheRest = <M extends MoneyBack>(
  checkout: CardCheckout,
  moneyBack: M,
  now: Instant,
  id?: string,
): M => {
  const failed = moneyBack.refunds.filter(({ state, resolution }) => state === "FAILED" && resolution !== "made_up")
  const amountMinor = leftToRefund(checkout.saga.value, moneyBack) - totalOf(failed)
  if (amountMinor <= 0 || waitsForDispute(moneyBack)) return moneyBack
  const terms = {
    id: id ?? derivedId(checkout.sagaId, "departure", moneyBack.refunds.length),
    amountMinor,
    borneBy: "organization",
    isAllThatIsLeft: true,
  } as const
  return { ...moneyBack, refunds: [...moneyBack.refunds, newRefund(refundOwnerOf(checkout), terms, now)] }
}

/**
 * This does not wait for Stripe, so it works through an outage. Canceling the saga stops any capture that has not
 * begun. Reconciliation then cancels the intent, or refunds it if a capture got there first.
 */
export const cancelWithDeparture = (checkout: SoundCheckout, request: HostRequest | null, now: Instant): Transition => {
  const canceled = { _tag: "CancelBooking", cause: "departure_canceled", request } as const
  if (checkout._tag === "WithoutCard") return { ...canceled, moneyBack: null }
  // The refund of everything takes the place of any that failed before.
  const before = mapRefunds(checkout.moneyBack ?? noMoneyBack, (refund) =>
    refund.state === "FAILED" ? resolved(refund, "made_up") : refund,
  )
  const moneyBack = refundTheRest(checkout, before, now, request?.id)
  return { ...canceled, moneyBack: moneyBack.refunds.length === 0 ? null : moneyBack }
}

export const onDepartureCanceled = (
  checkout: CheckoutState,
  departure: Fact<"DepartureCanceled">,
  { now }: Moment,
): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const seats = checkout.reservation?.seats ?? null
  const isOnIt = seats !== null && isSameSeats(seats, { ...departure, quantity: seats.quantity })
  return Result.succeed(isOnIt && !hasEnded(checkout.bookingStatus) ? cancelWithDeparture(checkout, null, now) : stay)
}
