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

export type Call =
  | { readonly _tag: "Read" }
  | { readonly _tag: "Reversal"; readonly sent: ReversalInFlight }
  | { readonly _tag: "Refund"; readonly sent: Refund }

type Failure = ProviderUnavailable | Refused<StripeRefusal>

/** Stripe answers 404 when the API key is for another account. That says nothing of an earlier attempt, so it is unknown. */
export const isDefinite = (failure: Failure): boolean =>
  failure._tag === "Refused" && failure.reason !== "intent_missing"

export const afterFailure = (moneyBack: MoneyBack, call: Call, failure: Failure, moment: Moment): MoneyBack => {
  const { now, policy } = moment
  const code = codeOfFailure(failure)
  switch (call._tag) {
    case "Refund": {
      const failed = mapRefunds(moneyBack, (refund) => {
        if (!isStillOurs(refund, call.sent)) return refund
        return isDefinite(failure) ? declined(refund, code) : unanswered(refund, code, moment)
      })
      return planWork(failed, now)
    }
    case "Reversal": {
      // Stripe would replay a no under the same key, so a reversal that it has refused is dropped, and another follows.
      const { reversalInFlight } = moneyBack
      if (reversalInFlight === null || !isStillOurs(reversalInFlight, call.sent)) return moneyBack
      return {
        ...putOffDebt(moneyBack, code, moment),
        reversalInFlight: isDefinite(failure) ? null : { ...reversalInFlight, lease: null },
      }
    }
    case "Read": {
      // Nothing is sent without a read first. So a failed read is a failed attempt at whatever is due.
      const putOff = dueDebt(moneyBack, now) === null ? moneyBack : putOffDebt(moneyBack, code, moment)
      const due = dueRefunds(moneyBack, now)
      return mapRefunds(putOff, (refund) => {
        const attempts = Math.min(refund.attempts + 1, policy.maxAttempts)
        return due.includes(refund) ? unanswered({ ...refund, attempts }, code, moment) : refund
      })
    }
  }
}
