/** What an operator's commands write. */
import * as Result from "effect/Result"
import { Refused } from "../errors.ts"
import type { Stamp } from "../journal.ts"
import type { CheckedPolicy } from "../policy.ts"
import { readable } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import { type CheckoutRecords, isPaymentOnly, isStuck } from "./documents.ts"
import { acknowledge, close, forget, isBlocked, isKnown, isOpen, raiseOnce } from "./incident.ts"
import { type Intent, keptMinor } from "./intent.ts"
import { overrule } from "./lease.ts"
import { examine } from "./proof.ts"
import { bookingStatusOf, cancelWrites, soundRecords, type SoundRecords } from "./settlement.ts"

type Decision = Result.Result<ReadonlyArray<Write>, Refused>

const notApplicable = (detail: string): Decision => Result.fail(new Refused({ reason: "not_applicable", detail }))

/**
 * Reopens what was stalled or frozen. A request that is open already keeps its attempts. The incident is closed before
 * the work is done, so a check is booked with it: if the command then fails, reconciliation finishes or signals again.
 */
export const retryWrites = (
  records: CheckoutRecords,
  stamp: Stamp,
  policy: CheckedPolicy,
  chargesLate: boolean,
): Decision => {
  const { saga, request, incident } = records
  const { state, sagaId = request.ref.id, createdAt = stamp.at } = readable(request)
  const booking = bookingStatusOf(records)
  const isUnsettled = booking === "PENDING" || isKnown(incident, "settlement_blocked")
  if (!isStuck(state) && !isUnsettled) return notApplicable(`the booking is ${booking}`)
  if (!isOpen(records) && state !== "REQUESTED") return notApplicable("nothing is stalled, frozen or overdue")

  const reopened = { sagaId, createdAt, state: "REQUESTED", attempts: 0, outcome: null, lastErrorCode: null } as const
  const check = isUnsettled ? { nextCheckAt: stamp.at + policy.recheckMs } : {}
  return Result.succeed([
    ...update(request, {
      ...(isStuck(state) ? reopened : {}),
      ...(chargesLate ? { lateCaptureApprovedAt: stamp.at } : {}),
    }),
    ...(readable(saga).status === "FROZEN" ? overrule(saga, "AUTHORIZED", stamp.at, check) : update(saga, check)),
    ...(isUnsettled || isStuck(state) ? forget(incident) : []),
  ])
}

/** Cancelling writes nothing itself: settlement does, on Stripe's word. Money that was taken cannot be canceled. */
export const cancelCheck = (records: CheckoutRecords): Decision => {
  const booking = bookingStatusOf(records)
  return booking === "CONFIRMED" || booking === "REFUNDED"
    ? notApplicable(`the booking is ${booking}; refunds are made in the Stripe Dashboard`)
    : Result.map(soundRecords(records), () => [])
}

/** Agrees to keep what Stripe has. On a booking that is no longer PENDING it closes the incident, and all else stands. */
export const acceptWrites = (records: SoundRecords, intent: Intent | null): Decision => {
  const booking = bookingStatusOf(records)
  if (isBlocked(records.incident)) return notApplicable("settlement is blocked; repair what inspect names, then retry")
  if (booking !== "PENDING" && readable(records.incident).open === true) return Result.succeed(close(records.incident))
  if (booking !== "PENDING") return notApplicable(`the booking is ${booking}`)
  // An earlier acceptance is left out, so that one whose settlement failed can be run again.
  const verdict = intent && examine(intent, { ...records.saga.value, acceptedMinor: null })
  if (intent === null || verdict?._tag !== "Irregular")
    return notApplicable("the payment has not succeeded irregularly")
  return Result.succeed([
    ...update(records.saga, { acceptedMinor: keptMinor(intent) }),
    ...acknowledge(records.incident, verdict.reason, true),
  ])
}

/**
 * Cancels a checkout without Stripe's word, from whatever can still be read of it. Reconciliation goes on watching
 * the intent, so money that turns out to have moved is signalled, unless it is a dispute that they were told of.
 */
export const releaseWrites = (records: CheckoutRecords, stamp: Stamp, policy: CheckedPolicy): Decision => {
  const { saga, incident } = records
  const booking = bookingStatusOf(records)
  if (booking === "REFUNDED" || booking === "CANCELED") return notApplicable(`the booking is ${booking}`)
  if (isPaymentOnly(records) && booking === "CONFIRMED" && !isOpen(records))
    return notApplicable("the payment is captured, and holds no seats")
  const hasSeen = isKnown(incident, "disputed")
  const watches = !hasSeen && typeof readable(saga).paymentIntentId === "string"
  const canceled = cancelWrites(records, stamp.at, { nextCheckAt: watches ? stamp.at + policy.recheckMs : null })
  if (hasSeen) return Result.succeed([...canceled, ...acknowledge(incident, "captured_after_release", false)])
  const isCharged = readable(saga).status === "CAPTURED" && !isPaymentOnly(records)
  return Result.succeed([
    ...canceled,
    ...(isCharged ? raiseOnce(incident, "captured_after_release", stamp) : close(incident)),
  ])
}
