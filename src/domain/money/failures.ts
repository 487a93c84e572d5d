/**
 * What a failed call to Stripe does to the record. A worker that has been fenced out records no failure, because a newer
 * one may know more. A success needs nothing here, since `followBooks` adopts it.
 */
import { codeOfFailure, type ProviderUnavailable, type Refused, type StripeRefusal } from "../base/errors.ts"
import type { Moment } from "../base/policy.ts"
import { isStillOurs } from "../payment/fence.ts"
import { dueDebt, dueRefunds } from "./due.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { planWork } from "./plan.ts"
import { declined, type Refund, unanswered } from "./refund.ts"
import { putOffDebt, type ReversalInFlight } from "./reversal.ts"

type Failure = ProviderUnavailable | Refused<StripeRefusal>

export type MoneyChange = (moneyBack: MoneyBack, moment: Moment) => MoneyBack

/** Stripe answers 404 when the API key is for another account. That says nothing of an earlier attempt, so it is unknown. */
const isDefinite = (failure: Failure): boolean => failure._tag === "Refused" && failure.reason !== "intent_missing"

export const afterFailedRefund =
  (sent: Refund, failure: Failure): MoneyChange =>
  (moneyBack, moment) => {
    const code = codeOfFailure(failure)
    const failed = mapRefunds(moneyBack, (refund) => {
      if (!isStillOurs(refund, sent)) return refund
      return isDefinite(failure) ? declined(refund, code) : unanswered(refund, code, moment)
    })
    return planWork(failed, moment.now)
  }

/** Stripe would replay a no under the same key, so a reversal that it has refused is dropped, and another follows. */
export const afterFailedReversal =
  (sent: ReversalInFlight, failure: Failure): MoneyChange =>
  (moneyBack, moment) => {
    const { reversalInFlight } = moneyBack
    if (reversalInFlight === null || !isStillOurs(reversalInFlight, sent)) return moneyBack
    return {
      ...putOffDebt(moneyBack, codeOfFailure(failure), moment),
      reversalInFlight: isDefinite(failure) ? null : { ...reversalInFlight, lease: null },
    }
  }

/** Nothing is sent without a read first. So a failed read is a failed attempt at whatever is due. */
export const afterFailedRead =
  (code: string): MoneyChange =>
  (moneyBack, moment) => {
    const { now, policy } = moment
    const putOff = dueDebt(moneyBack, now) === null ? moneyBack : putOffDebt(moneyBack, code, moment)
    const due = dueRefunds(moneyBack, now)
    return mapRefunds(putOff, (refund) => {
      const attempts = Math.min(refund.attempts + 1, policy.maxAttempts)
      return due.includes(refund) ? unanswered({ ...refund, attempts }, code, moment) : refund
    })
  }
