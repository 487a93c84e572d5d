/** What a checkout does when the host asks for a refund, a cancellation or a change. */
import * as Result from "effect/Result"
import { standardTicketId } from "../catalog/tickets.ts"
import { type RefusalReason, Refused } from "../errors.ts"
import {
  isBlockedByDispute,
  leftToRefund,
  type MoneyBack,
  noMoneyBack,
  paidOf,
  withRefund,
} from "../payment/money-back.ts"
import { isUnresolvedFailure, newRefund } from "../payment/refund.ts"
import type { Moment } from "../policy.ts"
import { readable } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import { type CheckoutState, countByBooking, hasEnded, refundOwnerOf, type SoundCheckout } from "./checkout-state.ts"
import type { Fact, HostRequest } from "./fact.ts"
import { notApplicable, wrongStatus } from "./on-command.ts"
import { cancelWithDeparture } from "./on-departure-canceled.ts"
import { linesKept, seatsIn } from "./price.ts"
import { type Decision, stay } from "./transition.ts"

export type RequestRefusal = "record_undecodable" | "key_reused" | "not_applicable" | "refund_too_large" | "disputed"

/** Every refund is read and guarded with its checkout, so their number must have a bound. */
const maxRefunds = 100

const tooLarge = (leftMinor: number): Refused<"refund_too_large"> =>
  new Refused({ reason: "refund_too_large", detail: `At most ${leftMinor}`, amountMinor: leftMinor })

/** The payment's money back with the requested refund added as owed, or null if the request comes to nothing. */
const addOwedRefund = (
  checkout: SoundCheckout,
  request: Fact<"RefundRequested" | "CancelRequested" | "ChangeRequested">,
  now: Instant,
): Result.Result<MoneyBack | null, Refused<RequestRefusal>> => {
  if (checkout._tag === "WithoutCard") {
    return request.refundMinor === "all" || request.refundMinor === 0 ? Result.succeed(null) : Result.fail(tooLarge(0))
  }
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
  // Only `refundBooking` can make up a failed refund. One that comes with a cancellation or a change is new money, even
  // if the amounts match.
  const mayStandInFor = request._tag === "RefundRequested" ? isUnresolvedFailure : () => false
  return Result.succeed(withRefund(moneyBack, newRefund(refundOwnerOf(checkout), terms, now), mayStandInFor))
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

const isUnpaidCard = (checkout: SoundCheckout): boolean =>
  checkout._tag !== "WithoutCard" && paidOf(checkout.saga.value, checkout.moneyBack ?? noMoneyBack) === 0

export const onRefundRequest = (
  state: CheckoutState,
  request: Fact<"RefundRequested">,
  { now }: Moment,
): Decision<RequestRefusal> =>
  once(state, request, keyReused(), (checkout): Decision<RequestRefusal> => {
    if (isUnpaidCard(checkout)) return notApplicable("the card has not been charged")
    if (checkout._tag === "WithoutCard")
      return Result.fail(
        new Refused({ reason: "refund_too_large", detail: "The booking was not paid by card", amountMinor: 0 }),
      )
    return Result.flatMap(addOwedRefund(checkout, request, now), (moneyBack): Decision<"refund_too_large"> =>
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
    // The departure was canceled first, so the customer is owed everything, whatever the host's own policy says.
    if (request.departureCancellation?._tag === "Found" && !hasEnded(checkout.bookingStatus)) {
      return Result.succeed(cancelWithDeparture(checkout, request, now))
    }
    const cancelNow = (): Decision<RequestRefusal> =>
      Result.map(addOwedRefund(checkout, request, now), (moneyBack) => ({
        _tag: "CancelBooking",
        cause,
        moneyBack,
        request,
      }))
    const amountMinor = checkout._tag === "Booking" ? checkout.saga.value.amountMinor : 0
    switch (checkout.bookingStatus) {
      case "PENDING":
        if (!isUnpaidCard(checkout)) return cancelNow()
        return refundMinor !== "all" && refundMinor > amountMinor
          ? Result.fail(tooLarge(amountMinor))
          : Result.succeed({ _tag: "NoteCancelCause", cause })
      case "CONFIRMED":
        return cancelNow()
      case "CANCELED":
        // An unpaid checkout that has been canceled is what the caller wanted, whoever canceled it.
        return isUnpaidCard(checkout) ? Result.succeed(stay) : wrongStatus(checkout)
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
    const { reservation, bookingStatus } = checkout
    if (countByBooking[bookingStatus] !== "booked") return wrongStatus(checkout)
    if (!reservation?.seats) return notApplicable("the payment has no seats")
    const { date = reservation.seats.date, startTime = reservation.seats.startTime, timeZone } = request
    const { listingId, quantity } = reservation.seats
    const standard = { id: standardTicketId, title: "", priceMinor: 0, seats: 1, count: quantity }
    return Result.gen(function* () {
      const kept = yield* linesKept(reservation.ticketLines ?? [standard], request)
      return {
        _tag: "ChangeSeats",
        seats: { listingId, date, startTime, quantity: seatsIn(kept) },
        ticketLines: reservation.ticketLines && kept,
        timeZone,
        moneyBack: yield* addOwedRefund(checkout, request, now),
        request,
      } as const
    })
  })
