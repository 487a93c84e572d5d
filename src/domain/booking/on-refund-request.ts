/** What a checkout does when the host asks for a refund. */
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import type { Instant } from "../base/time.ts"
import type { Bearer } from "../money/decisions.ts"
import { blocksRefunds } from "../money/dispute.ts"
import { planWork } from "../money/plan.ts"
import { addPromise, isUnexplained, leftToPromise, owedToCustomer, standingsOf } from "../money/promises.ts"
import { type Decided, notApplicable } from "./changes.ts"
import { moneyBackOf, paidMinorOf, type SoundCheckout } from "./checkout-state.ts"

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

export const tooLarge = (leftMinor: number): Decided<"refund_too_large"> =>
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

export const isUnpaidCard = (checkout: SoundCheckout): boolean =>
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
