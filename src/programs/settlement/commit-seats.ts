/** A commit that changes a checkout's seats also writes the counters of their day. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import { changeDay, moveOn, seatChangeOf } from "../../domain/booking/seats.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import type { LedgerDay } from "../../domain/inventory/ledger.ts"
import { type Address, readable, type Snapshot } from "../../domain/store/collection.ts"
import type { Stamp } from "../../domain/store/journal.ts"
import type { Plan } from "../../domain/store/write.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import type { Committed, DayState } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"
import { commit, newStamp } from "../shared/commit.ts"

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

/** Commits the writes that `plan` gives, with those of any days whose seats change. `plan` is told which days those are. */
export const commitWithSeats = Effect.fnUntraced(function* <A>(
  checkout: CheckoutState,
  { hold, evenIfUncounted, move }: Changes,
  premises: ReadonlyArray<Snapshot<unknown>>,
  plan: (stamp: Stamp, days: ReadonlyArray<{ readonly ref: Address }>) => Plan<A>,
): Effect.fn.Return<Committed<A>, Conflict | Refused<SeatRefusal> | StoreUnavailable, Firestore> {
  const joinQueue = <E>({ listingId, date }: Seats, recount: (state: DayState) => Result.Result<LedgerDay, E>) =>
    commitOnDay({
      listingId,
      date,
      slug: readable(checkout.stored.hold).listingSlug ?? null,
      organizationId: null,
      premises,
      plan: (state) =>
        Result.map(recount(state), (day) => ({
          ...plan(state.stamp, [day]),
          departures: day._tag === "Found" ? day.value.departures : null,
        })),
    })

  const change = yield* Effect.fromResult(seatChangeOf(checkout, hold?.status))
  if (change !== null) return yield* joinQueue(change, ({ day }) => changeDay(day, change, evenIfUncounted))

  // If a move no longer fits by the time that its turn comes, it is decided again, and is refused then.
  if (move !== undefined && move.before.date === move.after.date)
    return yield* joinQueue(move.before, ({ day, listing, stamp }) =>
      Result.mapError(moveOn(day, listing, move, stamp.at), () => new Conflict()),
    )

  // A commit that changes no seats needs no queue. A move between two days is rare, so it queues for neither day.
  const stamp = yield* newStamp
  const { result, writes } = plan(stamp, move?.dayWrites ?? [])
  const ofMove = move === undefined ? [] : [...move.dayWrites, ...refreshWrites(move.listing, stamp)]
  return { result, ...(yield* commit([...writes, ...ofMove])) }
})
