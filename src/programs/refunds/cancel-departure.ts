import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Stream from "effect/Stream"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { dayMs, earliestZone, type Instant, instantOf } from "../../domain/base/time.ts"
import { bookings } from "../../domain/booking/documents.ts"
import { CancelDepartureInput } from "../../domain/booking/input.ts"
import { refundedIfCanceled } from "../../domain/booking/on-cancel-request.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { availabilityOf, cancellationOf, type DepartureCancellation } from "../../domain/inventory/documents.ts"
import type { DepartureInput } from "../../domain/inventory/input.ts"
import { markCanceled } from "../../domain/inventory/ledger.ts"
import { capturedMinorOf, type Saga, sagas } from "../../domain/payment/documents.ts"
import type { CancelDepartureResult } from "../../domain/results.ts"
import { type Found, readable, type Snapshot } from "../../domain/store/collection.ts"
import { audited } from "../../domain/store/journal.ts"
import { afterCommit, create, guarded, update } from "../../domain/store/write.ts"
import { type Reader, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { cancelCheckoutsOn, holdsOn, isLive } from "../settlement/departure-checkouts.ts"
import { tryToFollowStripe } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { reconcilePayment } from "../settlement/reconcile-payment.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { awaitTurn } from "../shared/pace.ts"
import { longProgram, type Program } from "../shared/program.ts"
import { makeSweep, type Sweep } from "../shared/sweep.ts"

/** Marks the departure as canceled and creates its cancellation, in one commit. A repeat finds that cancellation. */
const takeOffSale = Effect.fnUntraced(function* ({
  listingId,
  date,
  startTime,
  reason,
  override,
}: CancelDepartureInput) {
  const store = yield* useStore
  const ref = cancellationOf({ listingId, date, startTime })
  const [listing, day, earlier] = yield* store.get(listings.doc(listingId), availabilityOf(listingId).doc(date), ref)
  if (earlier._tag !== "Missing") return earlier
  const departures = yield* Effect.fromResult(markCanceled(day, startTime))
  const stamp = yield* newStamp
  // Bad weather is often recorded after the hour has passed. Much later, its customers have most likely travelled.
  const departsAt = instantOf(date, startTime, readable(listing).timeZone ?? earliestZone)
  if (override !== true && stamp.at - departsAt > dayMs) return yield* new Refused({ reason: "departure_left" })
  const writes = [
    ...update(day, { departures }),
    create(ref, { listingId, date, startTime, open: true, createdAt: stamp.at }),
    ...refreshWrites(listing, stamp),
    audited(stamp, { action: "cancelDeparture", listingId, reason: reason ?? null }),
  ]
  return afterCommit(earlier, yield* commit(guarded(writes, day)))
}, retryOnConflict)

interface Affected {
  readonly sagaId: string
  readonly refundedMinor: number
  readonly currency: string | undefined
  /** When its next piece of work is due, or null if it has none left. */
  readonly dueAt: Instant | null
  readonly isCanceled: boolean
  /** A dispute, or a refund that is stuck or has failed, can leave a customer owed although no work is due. */
  readonly isStillOwed: boolean
}

/** A booking that was canceled in format 2 does not say what it is owed, which is all that has not gone back. */
const owedInFormat2 = (saga: Snapshot<Saga>): number =>
  saga._tag === "Found"
    ? capturedMinorOf(saga.value) - (saga.value.refundedMinor ?? 0) - (saga.value.lostMinor ?? 0)
    : 0

/** The checkouts that the cancellation has ended or has still to end. */
const affectedBy = (
  reader: Reader,
  departure: DepartureInput,
): Stream.Stream<ReadonlyArray<Affected>, StoreUnavailable> =>
  Stream.mapEffect(
    holdsOn(reader, departure),
    Effect.fnUntraced(function* (page) {
      const [ofSagas, ofBookings] = yield* Effect.all(
        [
          reader.get(...page.map(({ ref }) => sagas.doc(ref.id))),
          reader.get(...page.map(({ ref }) => bookings.doc(ref.id))),
        ],
        { concurrency: 2 },
      )
      return Arr.zip(page, Arr.zip(ofSagas, ofBookings)).flatMap(([hold, [saga, booking]]) => {
        const { cancellation, refundOwedMinor = null } = readable(booking)
        // A booking with no card has no saga, so its own document gives the cause.
        const { cancelCause = cancellation?.cause, nextCheckAt = null, refundedMinor } = readable(saga)
        if (!isLive(hold) && cancelCause !== "departure_canceled") return []
        return {
          sagaId: hold.ref.id,
          refundedMinor: refundedMinor ?? 0,
          currency: readable(saga).currency,
          dueAt: nextCheckAt,
          isCanceled: !isLive(hold),
          isStillOwed: saga._tag === "Undecodable" || (refundOwedMinor ?? owedInFormat2(saga)) > 0,
        }
      })
    }),
  )

/** Stripe may know of a charge or a dispute that the records do not, so it is asked for as long as there is time. */
const foreseeRefund = Effect.fnUntraced(function* (affected: Affected, departure: DepartureInput, sweep: Sweep) {
  const hasTime = yield* sweep.hasTime
  if (hasTime) yield* awaitTurn(1)
  const { checkout } = yield* tryToFollowStripe(yield* readCheckout(affected.sagaId), hasTime ? "intent" : null)
  return { ...affected, refundedMinor: refundedIfCanceled(checkout, departure, sweep.startedAt) }
})

/** Cancels the checkouts, and then sends their refunds for as long as there is time. */
const finish = Effect.fnUntraced(function* (cancellation: Found<DepartureCancellation>, sweep: Sweep) {
  if (cancellation.value.open) yield* cancelCheckoutsOn(cancellation, sweep.hasTime)
  const now = yield* Clock.currentTimeMillis
  const due = Stream.map(
    affectedBy(yield* useStore, cancellation.value),
    Arr.filter(({ dueAt, isCanceled }) => isCanceled && dueAt !== null && dueAt <= now),
  )
  yield* sweep.runPages(
    due,
    ({ sagaId }) => reconcilePayment(sagaId),
    () => awaitTurn(2),
  )
})

const isUnfinished = ({ dueAt, isCanceled, isStillOwed }: Affected): boolean =>
  !isCanceled || isStillOwed || dueAt !== null

const resultOf = (affected: ReadonlyArray<Affected>, dryRun: boolean): CancelDepartureResult => {
  const [currency = null, ...others] = new Set(affected.flatMap((each) => each.currency ?? []))
  return {
    checkouts: affected.length,
    refundedMinor: Num.sumAll(affected.map(({ refundedMinor }) => refundedMinor)),
    currency: others.length === 0 ? currency : null,
    unfinished: affected.filter(isUnfinished).length,
    dryRun,
  }
}

/**
 * Takes a departure off sale for good. Every checkout on it ends either never charged or wholly refunded, and the
 * organization bears the refunds. Once its first commit has landed, reconciliation finishes the work even if the caller
 * dies. A departure that left more than a day ago needs `override`.
 *
 * It sends refunds within Stripe's rate limit for as long as one program may run, and `unfinished` counts what is left.
 * It does not fail after its first commit. If Firestore then stops answering, `unfinished` is at least 1.
 *
 * @example
 * const { checkouts, unfinished } = yield* cancelDeparture({ listingId, date: "2027-06-12", startTime: "18:30" })
 */
export const cancelDeparture: Program<
  CancelDepartureInput,
  CancelDepartureResult,
  Refused<"departure_not_found" | "day_inconsistent" | "departure_left">,
  Stripe
> = longProgram(
  "cancelDeparture",
  CancelDepartureInput,
  Effect.fnUntraced(function* (departure) {
    const { attemptMs, stripeCallMs, sweepConcurrency: concurrency } = yield* Policy
    const sweep = yield* makeSweep("cancelDeparture", attemptMs - 2 * stripeCallMs)
    const cancellation = yield* withinAttempt(takeOffSale(departure))
    const listAffected = Effect.map(Stream.runCollect(affectedBy(yield* useStore, departure)), Arr.flatten)
    if (departure.dryRun === true) {
      const foresee = (each: Affected) => foreseeRefund(each, departure, sweep)
      return resultOf(
        yield* withinAttempt(Effect.flatMap(listAffected, Effect.forEach(foresee, { concurrency }))),
        true,
      )
    }

    const until = <A, R>(elapsedMs: number, work: Effect.Effect<A, StoreUnavailable, R>) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => Effect.timeout(work, sweep.startedAt + elapsedMs - now))
    if (cancellation._tag === "Found")
      yield* Effect.ignore(until(attemptMs - stripeCallMs, finish(cancellation, sweep)))
    return yield* Effect.match(until(attemptMs, listAffected), {
      onSuccess: (affected) => resultOf(affected, false),
      onFailure: () => ({ ...resultOf([], false), unfinished: 1 }),
    })
  }),
)
