/**
 * Ending every checkout on a canceled departure. `cancelDeparture` begins this, and reconciliation finishes it if need
 * be.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { requireSound } from "../../domain/booking/checkout-state.ts"
import { type Hold, holds, onDay } from "../../domain/booking/documents.ts"
import { onDepartureCanceled } from "../../domain/booking/on-cancel-request.ts"
import { availabilityOf, type DepartureCancellation } from "../../domain/inventory/documents.ts"
import type { DepartureInput } from "../../domain/inventory/input.ts"
import { type Existing, type Found, readable } from "../../domain/store/collection.ts"
import { update } from "../../domain/store/write.ts"
import { type Firestore, type Reader, useStore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { commit } from "../shared/commit.ts"
import { pageSize, pagesOf } from "../shared/pages.ts"
import { settle } from "./commit-changes.ts"
import { readCheckout } from "./read-checkout.ts"
import { signalIfDamaged } from "./record-trouble.ts"

type Holds = Stream.Stream<ReadonlyArray<Existing<Hold>>, StoreUnavailable>

/** The departure's holds. Once it is marked as canceled, no more can be added, so one pass sees them all. */
export const holdsOn = (reader: Reader, { listingId, date, startTime }: DepartureInput): Holds =>
  pagesOf(reader, { collection: holds, where: onDay(listingId, date, startTime), limit: pageSize })

/** A query does not find a hold whose start time is damaged. So if seats are still counted, the whole day is searched. */
const damagedHoldsOn = Effect.fnUntraced(function* (reader: Reader, { listingId, date, startTime }: DepartureInput) {
  const [day] = yield* reader.get(availabilityOf(listingId).doc(date))
  const { held, booked } = readable(day).departures?.find((each) => each.startTime === startTime) ?? {}
  const wholeDay: Holds = pagesOf(reader, { collection: holds, where: onDay(listingId, date), limit: pageSize })
  return held === 0 && booked === 0
    ? Stream.empty
    : Stream.map(
        wholeDay,
        Arr.filter((hold) => readable(hold).startTime === undefined),
      )
}, Stream.unwrap)

export const isLive = (hold: Existing<Hold>): boolean => readable(hold).status !== "RELEASED"

const cancelOne = Effect.fnUntraced(
  function* (sagaId: string, departure: DepartureInput) {
    const known = yield* readCheckout(sagaId)
    yield* settle(known, { action: "cancelDeparture" }, (state, { now }) =>
      Result.map(requireSound(state), (checkout) => onDepartureCanceled(checkout, departure, now)),
    ).pipe(Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known, refusal)))
  },
  withinAttempt,
  Effect.isSuccess,
)

/**
 * Cancels each checkout and records its refund as owed, which needs no call to Stripe. The cancellation is closed once
 * none is left, so until then reconciliation keeps coming back to it.
 */
export const cancelCheckoutsOn = Effect.fn("cancelCheckoutsOn")(function* (
  cancellation: Found<DepartureCancellation>,
  hasTime: Effect.Effect<boolean>,
): Effect.fn.Return<void, StoreUnavailable, Firestore> {
  const store = yield* useStore
  const departure = cancellation.value
  // A whole page is canceled at once, so that it shares the day's commit.
  const cancelPage = Effect.fnUntraced(function* (page: ReadonlyArray<Existing<Hold>>) {
    const live = page.filter(isLive)
    if (!(yield* hasTime)) return live.length === 0
    const done = yield* Effect.forEach(live, ({ ref }) => cancelOne(ref.id, departure), { concurrency: pageSize })
    return done.every(Boolean)
  })
  const pages = yield* Stream.concat(holdsOn(store, departure), damagedHoldsOn(store, departure)).pipe(
    Stream.mapEffect(cancelPage),
    Stream.runCollect,
  )
  // A conflict means that another worker has closed it already.
  if (pages.every(Boolean))
    yield* Effect.catchTag(commit(update(cancellation, { open: false })), "Conflict", () => Effect.void)
})
