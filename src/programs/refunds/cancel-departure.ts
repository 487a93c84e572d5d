import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Stream from "effect/Stream"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { dayMs, earliestZone, type Instant, instantOf } from "../../domain/base/time.ts"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { bookings } from "../../domain/booking/documents.ts"
import { CancelDepartureInput } from "../../domain/booking/input.ts"
import { refundedIfCanceled } from "../../domain/booking/on-request.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { availabilityOf, cancellationOf } from "../../domain/inventory/documents.ts"
import type { DepartureInput } from "../../domain/inventory/input.ts"
import { markCanceled } from "../../domain/inventory/ledger.ts"
import { capturedMinorOf, type Saga, sagas } from "../../domain/payment/documents.ts"
import type { CancelDepartureResult } from "../../domain/results.ts"
import { readable, type Snapshot } from "../../domain/store/collection.ts"
import { audited } from "../../domain/store/journal.ts"
import { create, guarded, update } from "../../domain/store/write.ts"
import { type Reader, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { cancelCheckoutsOn, holdsOn, isLive } from "../settlement/departure-checkouts.ts"
import { foreseeMoney } from "../settlement/look-first.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { reconcilePayment } from "../settlement/reconcile-payment.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { makeSweep, refundWeight } from "../shared/sweep.ts"

/** Marks the departure as canceled and creates its cancellation, in one commit. A repeat finds that cancellation. */
const takeOffSale = Effect.fnUntraced(function* ({
  listingId,
  date,
  startTime,
  reason,
  dryRun,
  override,
}: CancelDepartureInput) {
  const store = yield* useStore
  const ref = cancellationOf({ listingId, date, startTime })
  const [listing, day, earlier] = yield* store.get(listings.doc(listingId), availabilityOf(listingId).doc(date), ref)
  if (earlier._tag !== "Missing") return ref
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
  if (dryRun !== true) yield* commit(guarded(writes, day))
  return ref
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
      const ofSagas = yield* reader.get(...page.map(({ ref }) => sagas.doc(ref.id)))
      const ofBookings = yield* reader.get(...page.map(({ ref }) => bookings.doc(ref.id)))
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

/** Only Stripe can say whether the card of an undecided checkout has been charged. */
const foreseeRefund = Effect.fnUntraced(function* (sagaId: string, departure: DepartureInput, now: Instant) {
  const recorded = yield* readCheckout(sagaId)
  const checkout = isUndecided(recorded.bookingStatus) ? yield* foreseeMoney(recorded) : recorded
  return refundedIfCanceled(checkout, departure, now)
})

/**
 * Takes a departure off sale for good. Every checkout on it ends either never charged or wholly refunded, and the
 * organization bears the refunds. Once its first commit has landed, reconciliation finishes the work even if the caller
 * dies. A departure that left more than a day ago needs `override`.
 *
 * It sends refunds within Stripe's rate limit for as long as one program may run. `unfinished` counts what is left.
 *
 * @example
 * const { checkouts, unfinished } = yield* cancelDeparture({ listingId, date: "2027-06-12", startTime: "18:30" })
 */
export const cancelDeparture: Program<
  CancelDepartureInput,
  CancelDepartureResult,
  Refused<"departure_not_found" | "day_inconsistent" | "departure_left">,
  Stripe
> = program(
  "cancelDeparture",
  CancelDepartureInput,
  Effect.fnUntraced(function* (departure) {
    const { dryRun = false } = departure
    const store = yield* useStore
    const { attemptMs, stripeCallMs, sweepSpacingMs, sweepConcurrency } = yield* Policy
    const sweep = yield* makeSweep("cancelDeparture", {
      durationMs: attemptMs - 2 * stripeCallMs,
      spacingMs: sweepSpacingMs,
    })

    const [cancellation] = yield* store.get(yield* takeOffSale(departure))
    if (!dryRun && cancellation._tag === "Found") {
      if (cancellation.value.open) yield* cancelCheckoutsOn(cancellation, sweep.hasTime)
      const now = yield* Clock.currentTimeMillis
      const due = Stream.map(
        affectedBy(store, departure),
        Arr.filter(({ dueAt, isCanceled }) => isCanceled && dueAt !== null && dueAt <= now),
      )
      yield* sweep.runPages(
        due,
        ({ sagaId }) => reconcilePayment(sagaId),
        () => refundWeight,
      )
    }

    const affected = (yield* Stream.runCollect(affectedBy(store, departure))).flat()
    const amounts = dryRun
      ? yield* Effect.forEach(affected, ({ sagaId }) => foreseeRefund(sagaId, departure, sweep.startedAt), {
          concurrency: sweepConcurrency,
        })
      : affected.map(({ refundedMinor }) => refundedMinor)
    const [currency = null, ...others] = new Set(affected.flatMap((each) => each.currency ?? []))
    return {
      checkouts: affected.length,
      refundedMinor: Num.sumAll(amounts),
      currency: others.length === 0 ? currency : null,
      unfinished: affected.filter(({ dueAt, isCanceled, isStillOwed }) => !isCanceled || isStillOwed || dueAt !== null)
        .length,
      dryRun,
    }
  }),
)
