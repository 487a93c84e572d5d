/** Commits a checkout's changes with their audit row, and with the day's counters if any seats change. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, documentsToGuard } from "../../domain/booking/checkout-state.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import { changeDay, moveOn, seatChangeOf } from "../../domain/booking/seats.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import type { LedgerDay } from "../../domain/inventory/ledger.ts"
import { type Address, documentPath, readable } from "../../domain/store/collection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guarded, type Landed } from "../../domain/store/write.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import type { DayState } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"
import { commit, newStamp } from "../shared/commit.ts"

/** Why a checkout is being settled. It goes into the audit row. */
export interface Occasion {
  readonly action: string
  /** It is the name of the changes, unless it is given. */
  readonly outcome?: string | null
  readonly reason?: string | null | undefined
  /** An operator's command always gets an audit row. Anything else gets one only when it changes something. */
  readonly isCommand?: boolean
}

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

export type SettleError = Refused<SeatRefusal> | StoreUnavailable

export interface Written {
  /** The paths of the documents that were written. It is empty if the changes had been made already. */
  readonly written: ReadonlyArray<string>
  /** Whether anything changed besides the time of the next poll. */
  readonly isNews: boolean
}

const premisesOf = (checkout: CheckoutState, { premises = [] }: Changes) => [...documentsToGuard(checkout), ...premises]

/** The checkout's own writes and its audit row. `days` are only named in the result. */
const planOf = (
  checkout: CheckoutState,
  changes: Changes,
  occasion: Occasion,
  stamp: Stamp,
  days: ReadonlyArray<{ readonly ref: Address }>,
) => {
  const { action, outcome = changes.name ?? "RECORDED", reason = null, isCommand = false } = occasion
  const own = writesOf(checkout, changes, stamp)
  const row = audited(stamp, { action, outcome, reason, sagaId: checkout.sagaId })
  return {
    result: { written: [...own, ...days].map(({ ref }) => documentPath(ref)), isNews: isNews(own) },
    writes: isCommand || isNews(own) ? guarded([...own, row], ...premisesOf(checkout, changes)) : own,
  }
}

export const commitChanges = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  changes: Changes,
  occasion: Occasion,
): Effect.fn.Return<Landed & { readonly result: Written }, Conflict | SettleError, Firestore> {
  const { move } = changes
  const change = yield* Effect.fromResult(seatChangeOf(checkout, changes.seats))
  const joinQueue = <E>({ listingId, date }: Seats, recount: (state: DayState) => Result.Result<LedgerDay, E>) =>
    commitOnDay({
      listingId,
      date,
      slug: readable(checkout.stored.hold).listingSlug ?? null,
      organizationId: null,
      premises: premisesOf(checkout, changes),
      plan: (state) =>
        Result.map(recount(state), (day) => ({
          ...planOf(checkout, changes, occasion, state.stamp, [day]),
          departures: day._tag === "Found" ? day.value.departures : null,
        })),
    })
  if (change !== null) return yield* joinQueue(change, ({ day }) => changeDay(day, change))
  if (move === undefined) {
    const { result, writes } = planOf(checkout, changes, occasion, yield* newStamp, [])
    return { result, ...(yield* commit(writes)) }
  }

  // If a move no longer fits by the time that its turn comes, it is decided again, and is refused then.
  if (move.before.date === move.after.date)
    return yield* joinQueue(move.before, ({ day, listing, stamp }) =>
      Result.mapError(moveOn(day, listing, move, stamp.at), () => new Conflict()),
    )
  // A move between two days is rare, so it queues for neither.
  const stamp = yield* newStamp
  const { result, writes } = planOf(checkout, changes, occasion, stamp, move.dayWrites)
  return { result, ...(yield* commit([...writes, ...move.dayWrites, ...refreshWrites(move.listing, stamp)])) }
})
