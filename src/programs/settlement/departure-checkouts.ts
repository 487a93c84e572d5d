/**
 * Ending every checkout on a canceled departure. `cancelDeparture` begins this, and reconciliation finishes it if need
 * be.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type Hold, holdsOnDay } from "../../domain/booking/documents.ts"
import { onDepartureCanceled } from "../../domain/booking/on-request.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import type { DepartureCancellation } from "../../domain/inventory/documents.ts"
import type { DepartureInput } from "../../domain/inventory/input.ts"
import { type Existing, type Found, readable } from "../../domain/store/collection.ts"
import { update } from "../../domain/store/write.ts"
import { type Firestore, type Reader, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { commit } from "../shared/commit.ts"
import { pageSize, pagesOf } from "../shared/pages.ts"
import { signalIfDamaged } from "./follow-stripe.ts"
import { requireSound, settle } from "./settle.ts"

/** The departure's holds. Once it is marked as canceled, no more can be added, so one pass sees them all. */
export const holdsOn = (
  reader: Reader,
  { listingId, date, startTime }: DepartureInput,
): Stream.Stream<ReadonlyArray<Existing<Hold>>, StoreUnavailable> =>
  pagesOf(reader, { ...holdsOnDay(listingId, date), limit: pageSize }).pipe(
    Stream.map(Arr.filter((hold) => (readable(hold).startTime ?? startTime) === startTime)),
  )

export const isLive = (hold: Existing<Hold>): boolean => readable(hold).status !== "RELEASED"

const cancelOne = (sagaId: string, departure: DepartureInput): Effect.Effect<boolean, never, Firestore> =>
  settle({ sagaId, action: "cancelDeparture" }, (state, { now }) =>
    Effect.map(requireSound(state), (checkout) => onDepartureCanceled(checkout, departure, now)),
  ).pipe(
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(sagaId, refusal)),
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
  const { sweepConcurrency } = yield* Policy
  const isAllDone = yield* holdsOn(store, cancellation.value).pipe(
    // Those that are not booked yet come first, since their cards can still be spared.
    Stream.map((page) =>
      page
        .filter(isLive)
        .toSorted((a, b) => Number(readable(a).status === "BOOKED") - Number(readable(b).status === "BOOKED")),
    ),
    Stream.flattenIterable,
    Stream.mapEffect(
      ({ ref }) =>
        Effect.flatMap(hasTime, (inTime) => (inTime ? cancelOne(ref.id, cancellation.value) : Effect.succeed(false))),
      {
        concurrency: sweepConcurrency,
      },
    ),
    Stream.runFold(
      () => true,
      (soFar, isDone) => soFar && isDone,
    ),
  )
  // A conflict means that another worker has closed it already.
  if (isAllDone) yield* Effect.catchTag(commit(update(cancellation, { open: false })), "Conflict", () => Effect.void)
})
