/** What a checkout does when the host asks for a refund or a cancellation, or when its departure is canceled. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import type { DepartureCancellation } from "../inventory/documents.ts"
import type { Bearer } from "../money/decisions.ts"
import { blocksRefunds } from "../money/dispute.ts"
import { planWork, sendableMinor } from "../money/plan.ts"
import {
  isUnexplained,
  leftToPromise,
  owedToCustomer,
  addPromise,
  type Standing,
  standingsOf,
} from "../money/promises.ts"
import { type CancelCause, isStuck } from "../payment/documents.ts"
import type { Snapshot } from "../store/collection.ts"
import { cancel, type Changes, type Decided, notApplicable, wrongStatus } from "./changes.ts"
import {
  type CheckoutState,
  hasEnded,
  isByCard,
  isUndecided,
  moneyBackOf,
  paidMinorOf,
  type SoundCheckout,
} from "./checkout-state.ts"
import { isSameSeats, type Seats } from "./documents.ts"

/** A request of the host's, which must have its effect once however often it is made. */
export interface HostRequest {
  /** The id of the operation's document, and of the promise that it makes, if it makes one. */
  readonly id: string
  /** A hash of its arguments, which tells a repeat from another request with the same id. */
  readonly fingerprint: string
  readonly refundMinor: number | "all"
  readonly borneBy: Bearer
}

export type RequestRefusal = "not_applicable" | "refund_too_large" | "refund_unexplained" | "disputed"

/** Every refund is read and guarded with its checkout, so their number must have a bound. */
const maxRefunds = 100

const tooLarge = (leftMinor: number): Decided<"refund_too_large"> =>
  Result.fail(new Refused({ reason: "refund_too_large", detail: `At most ${leftMinor}`, amountMinor: leftMinor }))

/**
 * Records the request's refund as a promise, with the work that will keep it. A new key is a new promise, whatever has
 * been promised or has failed.
 */
export const promiseRefund = (
  checkout: SoundCheckout,
  { id, refundMinor, borneBy }: HostRequest,
  { isForChange }: { readonly isForChange: boolean },
  now: Instant,
): Decided<RequestRefusal> => {
  if (refundMinor === 0) return Result.succeed({})
  if (checkout._tag === "WithoutCard") return refundMinor === "all" ? Result.succeed({}) : tooLarge(0)
  const moneyBack = moneyBackOf(checkout)
  if (isUnexplained(moneyBack)) return Result.fail(new Refused({ reason: "refund_unexplained" }))
  const leftMinor = leftToPromise(moneyBack)
  if (refundMinor !== "all" && refundMinor > leftMinor) return tooLarge(leftMinor)
  if (leftMinor > 0 && moneyBack.books.disputes.some(blocksRefunds))
    return Result.fail(new Refused({ reason: "disputed" }))
  if (moneyBack.refunds.length >= maxRefunds) return notApplicable(`the payment has had ${maxRefunds} refunds`)
  const promised = addPromise(moneyBack, { id, amountMinor: refundMinor, borneBy, isForChange }, now)
  return Result.succeed({ moneyBack: planWork(promised, now) })
}

const isUnpaidCard = (checkout: SoundCheckout): boolean =>
  checkout._tag !== "WithoutCard" && paidMinorOf(checkout, checkout.moneyBack) === 0

export const onRefundRequest = (
  checkout: SoundCheckout,
  request: HostRequest,
  now: Instant,
): Decided<RequestRefusal> => {
  if (checkout._tag === "WithoutCard")
    return Result.fail(
      new Refused({ reason: "refund_too_large", detail: "The booking was not paid by card", amountMinor: 0 }),
    )
  if (isUnpaidCard(checkout)) return notApplicable("the card has not been charged")
  const moneyBack = moneyBackOf(checkout)
  // Even with nothing left to promise, a request for "all" has work to do if a refund has failed: it sends that again.
  const hasFailed = owedToCustomer(moneyBack) > 0 && standingsOf(moneyBack).some(({ failures }) => failures.length > 0)
  if (leftToPromise(moneyBack) === 0 && !hasFailed && !isUnexplained(moneyBack)) return tooLarge(0)
  return Result.map(promiseRefund(checkout, request, { isForChange: false }, now), (changes) => ({
    ...changes,
    operation: request,
  }))
}

/** If the booking was not confirmed yet, its intent must still be canceled, or its capture must be found. */
const cancelNow = (checkout: SoundCheckout, cause: CancelCause, now: Instant): Changes => ({
  ...cancel(checkout, cause),
  ...(isUndecided(checkout.bookingStatus) ? { nextCheckAt: now } : {}),
})

/**
 * A canceled departure promises its customers everything. That needs no word from Stripe, so it works through an
 * outage. If a capture gets there first, or a dispute is won later, the promise grows to match.
 */
const cancelWithDeparture = (checkout: SoundCheckout, id: string, now: Instant): Changes => {
  const terms = { id, amountMinor: "all", borneBy: "organization", isForChange: false } as const
  return {
    ...cancelNow(checkout, "departure_canceled", now),
    moneyBack:
      checkout._tag === "WithoutCard" ? undefined : planWork(addPromise(moneyBackOf(checkout), terms, now), now),
  }
}

export const onDepartureCanceled = (
  checkout: SoundCheckout,
  departure: Omit<Seats, "quantity">,
  now: Instant,
): Changes => {
  const seats = checkout.reservation?.seats
  const isOnIt = seats !== undefined && isSameSeats(seats, { ...departure, quantity: seats.quantity })
  return isOnIt && !hasEnded(checkout.bookingStatus)
    ? cancelWithDeparture(checkout, derivedId(checkout.sagaId, "departure"), now)
    : {}
}

/** What Stripe would have refunded in all, once the departure's cancellation had been carried out. */
export const refundedIfCanceled = (
  checkout: CheckoutState,
  departure: Omit<Seats, "quantity">,
  now: Instant,
): number => {
  if (!isByCard(checkout)) return 0
  const { moneyBack = moneyBackOf(checkout) } = onDepartureCanceled(checkout, departure, now)
  const waits = ({ attempt, failures }: Standing) => isStuck(attempt?.state) || failures.length > 0
  const sent = isUnexplained(moneyBack) ? [] : standingsOf(moneyBack).filter((each) => !waits(each))
  return (checkout.saga.value.refundedMinor ?? 0) + Num.sumAll(sent.map((each) => sendableMinor(moneyBack, each)))
}

export interface CancelRequest extends HostRequest {
  readonly cause: CancelCause
  /** The departure's own cancellation as it was read. */
  readonly departureCancellation: Snapshot<DepartureCancellation>
  /** The customer has asked after the departure, and no member of staff has allowed that. */
  readonly isTooLate: boolean
}

/**
 * An unpaid checkout is not canceled here, since only Stripe can say that it will never be paid. Its cause is noted,
 * because Stripe's webhook may be what frees the seats, and it stays PENDING.
 */
export const onCancelRequest = (
  checkout: SoundCheckout,
  request: CancelRequest,
  now: Instant,
): Decided<RequestRefusal | "departure_left"> => {
  const { cause, refundMinor, departureCancellation } = request
  // The departure was canceled first, so the customer is owed everything, whatever the host's own policy says.
  if (departureCancellation._tag === "Found" && !hasEnded(checkout.bookingStatus))
    return Result.succeed({ ...cancelWithDeparture(checkout, request.id, now), operation: request })
  if (request.isTooLate && !hasEnded(checkout.bookingStatus))
    return Result.fail(new Refused({ reason: "departure_left" }))

  const cancelWithRefund = (): Decided<RequestRefusal> =>
    Result.map(promiseRefund(checkout, request, { isForChange: false }, now), (changes) => ({
      ...cancelNow(checkout, cause, now),
      ...changes,
      operation: request,
      premises: [departureCancellation],
    }))
  switch (checkout.bookingStatus) {
    case "PENDING": {
      if (checkout._tag === "WithoutCard" || !isUnpaidCard(checkout)) return cancelWithRefund()
      const { amountMinor } = checkout.saga.value
      const isTooLarge = refundMinor !== "all" && refundMinor > amountMinor
      return isTooLarge ? tooLarge(amountMinor) : Result.succeed({ saga: { cancelCause: cause } })
    }
    case "CONFIRMED":
      return cancelWithRefund()
    case "CANCELED":
      // An unpaid checkout that has been canceled is what the caller wanted, whoever canceled it.
      return isUnpaidCard(checkout) ? Result.succeed({}) : wrongStatus(checkout)
    case "REFUNDED":
      return wrongStatus(checkout)
  }
}
