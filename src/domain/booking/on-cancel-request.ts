/** What a checkout does when the host cancels it, or when its departure is canceled. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import type { DepartureCancellation } from "../inventory/documents.ts"
import { planWork, sendableMinor } from "../money/plan.ts"
import { addPromise, isUnexplained, type Standing, standingsOf } from "../money/promises.ts"
import { type CancelCause, isStuck } from "../payment/documents.ts"
import type { Snapshot } from "../store/collection.ts"
import { cancel, type Changes, type Decided, wrongStatus } from "./changes.ts"
import {
  type CheckoutState,
  hasEnded,
  isByCard,
  isUndecided,
  moneyBackOf,
  type SoundCheckout,
} from "./checkout-state.ts"
import { isSameSeats, type Seats } from "./documents.ts"
import { type HostRequest, isUnpaidCard, promiseRefund, type RequestRefusal, tooLarge } from "./on-refund-request.ts"

/** If the booking was not confirmed yet, its intent must still be canceled, or its capture must be found. */
const cancelNow = (checkout: SoundCheckout, cause: CancelCause, now: Instant): Changes => ({
  ...cancel(checkout, cause),
  ...(isUndecided(checkout.bookingStatus) ? { pollAt: now } : {}),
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
  const waits = ({ unsent, failures }: Standing) => isStuck(unsent?.state) || failures.length > 0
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
