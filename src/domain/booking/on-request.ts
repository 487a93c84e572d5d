/** What a checkout does when the host asks for a refund, a cancellation or a change. */
import * as Result from "effect/Result"
import { type RefusalReason, Refused } from "../errors.ts"
import { derivedId } from "../ids.ts"
import {
  isBlockedByDispute,
  leftToRefund,
  type MoneyBack,
  noMoneyBack,
  paidOf,
  withRefund,
} from "../payment/money-back.ts"
import { newRefund, type Refund } from "../payment/refund.ts"
import type { Moment } from "../policy.ts"
import { readable } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import { type CheckoutState, countByBooking, refundOwnerOf, type SoundCheckout } from "./checkout-state.ts"
import { isSameSeats } from "./documents.ts"
import type { Fact, HostRequest } from "./fact.ts"
import { notApplicable, wrongStatus } from "./on-command.ts"
import { type Decision, stay } from "./transition.ts"

export type RequestRefusal = "record_undecodable" | "key_reused" | "not_applicable" | "refund_too_large" | "disputed"

/** Every refund is read and guarded with its checkout, so their number must have a bound. */
const maxRefunds = 100

const tooLarge = (leftMinor: number): Refused<"refund_too_large"> =>
  new Refused({ reason: "refund_too_large", detail: `At most ${leftMinor}` })

/** The payment's money back with the requested refund added as owed, or null if the request comes to nothing. */
const promise = (
  checkout: SoundCheckout,
  request: HostRequest,
  now: Instant,
): Result.Result<MoneyBack | null, Refused<RequestRefusal>> => {
  const moneyBack = checkout.moneyBack ?? noMoneyBack
  const leftMinor = leftToRefund(checkout.saga.value, moneyBack)
  const amountMinor = request.refundMinor === "all" ? leftMinor : request.refundMinor
  if (amountMinor === 0) return Result.succeed(null)
  if (amountMinor > leftMinor) return Result.fail(tooLarge(leftMinor))
  if (isBlockedByDispute(moneyBack)) return Result.fail(new Refused({ reason: "disputed" }))
  if (moneyBack.refunds.length >= maxRefunds) {
    return Result.fail(new Refused({ reason: "not_applicable", detail: `the payment has had ${maxRefunds} refunds` }))
  }
  const terms = {
    id: request.id,
    amountMinor,
    borneBy: request.borneBy,
    isAllThatIsLeft: request.refundMinor === "all",
  }
  return Result.succeed(withRefund(moneyBack, newRefund(refundOwnerOf(checkout), terms, now)))
}

/** Lets `decideFirst` decide only about the first request under a key. A repeat of that request changes nothing. */
const once = <Reason extends RefusalReason>(
  checkout: CheckoutState,
  { earlier, fingerprint }: HostRequest,
  ifDifferent: Refused<RequestRefusal>,
  decideFirst: (checkout: SoundCheckout) => Decision<Reason>,
): Decision<Reason | RequestRefusal> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  if (earlier._tag === "Missing") return decideFirst(checkout)
  return readable(earlier).fingerprint === fingerprint ? Result.succeed(stay) : Result.fail(ifDifferent)
}

const keyReused = (): Refused<"key_reused"> => new Refused({ reason: "key_reused", field: "key" })

const wasCharged = ({ saga, moneyBack }: SoundCheckout): boolean => paidOf(saga.value, moneyBack ?? noMoneyBack) > 0

export const onRefundRequest = (
  state: CheckoutState,
  request: Fact<"RefundRequested">,
  { now }: Moment,
): Decision<RequestRefusal> =>
  once(state, request, keyReused(), (checkout): Decision<RequestRefusal> => {
    if (!wasCharged(checkout)) return notApplicable("the card has not been charged")
    return Result.flatMap(promise(checkout, request, now), (moneyBack): Decision<"refund_too_large"> =>
      moneyBack === null
        ? Result.fail(tooLarge(0))
        : Result.succeed({ _tag: "UpdateMoneyBack", moneyBack, readsBackAt: null, request }),
    )
  })

export const onCancelRequest = (
  state: CheckoutState,
  request: Fact<"CancelRequested">,
  { now }: Moment,
): Decision<RequestRefusal> => {
  const { cause, refundMinor } = request
  const canceledOtherwise = new Refused({
    reason: "not_applicable",
    detail: "the booking was canceled with other arguments",
  })
  return once(state, request, canceledOtherwise, (checkout): Decision<RequestRefusal> => {
    if (checkout._tag === "PaymentOnly") return notApplicable("the payment has no booking")
    const cancelNow = (): Decision<RequestRefusal> =>
      Result.map(promise(checkout, request, now), (moneyBack) => ({ _tag: "CancelBooking", cause, moneyBack, request }))
    const { amountMinor } = checkout.saga.value
    switch (checkout.bookingStatus) {
      case "PENDING":
        if (wasCharged(checkout)) return cancelNow()
        return refundMinor !== "all" && refundMinor > amountMinor
          ? Result.fail(tooLarge(amountMinor))
          : Result.succeed({ _tag: "NoteCancelCause", cause })
      case "CONFIRMED":
        return cancelNow()
      case "CANCELED":
        // An unpaid checkout that has been canceled is what the caller wanted, whoever canceled it.
        return wasCharged(checkout) ? wrongStatus(checkout) : Result.succeed(stay)
      case "REFUNDED":
        return wrongStatus(checkout)
    }
  })
}

export const onChangeRequest = (
  state: CheckoutState,
  request: Fact<"ChangeRequested">,
  { now }: Moment,
): Decision<RequestRefusal | "invalid_input"> =>
  once(state, request, keyReused(), (checkout): Decision<RequestRefusal | "invalid_input"> => {
    const { seats, departsAt } = request
    const before = checkout.reservation?.seats ?? null
    if (countByBooking[checkout.bookingStatus] !== "booked") return wrongStatus(checkout)
    if (seats === null || before === null) return notApplicable("the payment has no seats")
    if (seats.quantity > before.quantity) {
      const detail = `Expected at most the ${before.quantity} seats that the booking has`
      return Result.fail(new Refused({ reason: "invalid_input", field: "quantity", detail }))
    }
    return Result.map(promise(checkout, request, now), (moneyBack) => ({
      _tag: "ChangeSeats",
      seats,
      departsAt,
      moneyBack,
      request,
    }))
  })

export const departureRefund = (checkout: SoundCheckout, amountMinor: number, now: Instant): Refund => {
  const id = derivedId(checkout.sagaId, "departure", checkout.moneyBack?.refunds.length ?? 0)
  return newRefund(refundOwnerOf(checkout), { id, amountMinor, borneBy: "organization", isAllThatIsLeft: true }, now)
}

/**
 * This does not wait for Stripe, so it works through an outage. Canceling the saga stops any capture that has not begun.
 * Reconciliation then cancels the intent, or refunds it if a capture got there first.
 */
export const onDepartureCanceled = (
  checkout: CheckoutState,
  departure: Fact<"DepartureCanceled">,
  { now }: Moment,
): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const seats = checkout.reservation?.seats ?? null
  const isOnIt = seats !== null && isSameSeats(seats, { ...departure, quantity: seats.quantity })
  if (!isOnIt || countByBooking[checkout.bookingStatus] === "free") return Result.succeed(stay)

  const before = checkout.moneyBack ?? noMoneyBack
  const leftMinor = isBlockedByDispute(before) ? 0 : leftToRefund(checkout.saga.value, before)
  const moneyBack = leftMinor === 0 ? null : withRefund(before, departureRefund(checkout, leftMinor, now))
  return Result.succeed({ _tag: "CancelBooking", cause: "departure_canceled", moneyBack, request: null })
}
