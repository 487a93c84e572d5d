/** Settlement is how a checkout changes once it has its seats and its intent. Only capture writes in another way. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, sentinelsOf, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import { changeDay, moveOn, type SeatChange, seatChangeOf } from "../../domain/booking/seats.ts"
import { withMoney } from "../../domain/booking/with-money.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { LedgerDay } from "../../domain/inventory/ledger.ts"
import { type Address, documentPath, readable } from "../../domain/store/collection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guarded } from "../../domain/store/write.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { retryOnConflict } from "../../support/retries.ts"
import type { DayState } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { readCheckout } from "./read-checkout.ts"

/** Why a checkout is being settled. */
export interface Occasion {
  readonly sagaId: string
  /** These three go into the audit row. The outcome is the name of the changes, unless it is given. */
  readonly action: string
  readonly outcome?: string | null
  readonly reason?: string | null | undefined
  /** An operator's command always gets an audit row. Anything else gets one only when it changes something. */
  readonly isCommand?: boolean
  /** Decides, and says what it would write, but commits nothing. */
  readonly dryRun?: boolean | undefined
  /** The id of the host's request, whose record is then read with the checkout. */
  readonly operationId?: string
  /** The checkout, if the caller has just read it. The first try then needs no read of its own. */
  readonly prefetched?: CheckoutState | undefined
}

export interface Settled<C extends Changes = Changes> {
  /** The checkout as it was before. */
  readonly checkout: CheckoutState
  readonly changes: C
  /** The paths of the documents that were written. It is empty if the changes had been made already. */
  readonly written: ReadonlyArray<string>
  /** Whether anything changed besides the time of the next poll. */
  readonly isNews: boolean
}

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

export const requireSound = (checkout: CheckoutState): Effect.Effect<SoundCheckout, Refused<"record_undecodable">> =>
  checkout._tag === "Damaged" ? Effect.fail(checkout.damage) : Effect.succeed(checkout)

/** The day as a change of seats would leave it. It is for those who must not write. */
export const tryOnDay = Effect.fnUntraced(function* (
  change: SeatChange,
): Effect.fn.Return<LedgerDay, Refused<"day_inconsistent"> | StoreUnavailable, Firestore> {
  const [day] = yield* (yield* useStore).get(availabilityOf(change.listingId).doc(change.date))
  return yield* Effect.fromResult(changeDay(day, change))
})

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

const premisesOf = (checkout: CheckoutState, { premises = [] }: Changes) => [...sentinelsOf(checkout), ...premises]

/** Commits the checkout's own writes together with its change of seats, if it has one. */
const commitChanges = Effect.fnUntraced(function* (checkout: CheckoutState, changes: Changes, occasion: Occasion) {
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
    }).pipe(Effect.map(({ result }) => result))

  if (occasion.dryRun === true) {
    const days = change === null ? (move?.dayWrites ?? []) : [yield* tryOnDay(change)]
    return planOf(checkout, changes, occasion, yield* newStamp, days).result
  }
  if (change !== null) return yield* joinQueue(change, ({ day }) => changeDay(day, change))
  // If a move no longer fits by the time that its turn comes, it is decided again, and is refused then.
  if (move !== undefined && move.before.date === move.after.date)
    return yield* joinQueue(move.before, ({ day, listing, stamp }) =>
      Result.mapError(moveOn(day, listing, move, stamp.at), () => new Conflict()),
    )

  // A move between two days is rare, so it queues for neither.
  const stamp = yield* newStamp
  const { result, writes } = planOf(checkout, changes, occasion, stamp, move?.dayWrites ?? [])
  yield* commit(move === undefined ? writes : [...writes, ...move.dayWrites, ...refreshWrites(move.listing, stamp)])
  return result
})

/**
 * Reads a checkout, decides on its changes, and commits them. It starts again whenever the commit meets a conflict.
 *
 * The order matters. Whatever `decide` reads from Stripe, it reads after the documents, and the commit fails if those
 * have changed since. So an old answer from Stripe can never overwrite what a newer one has caused.
 */
export const settle = Effect.fn("settle")(function* <C extends Changes, E, R>(
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Effect.Effect<C, E, R>,
): Effect.fn.Return<Settled<C>, Exclude<E, Conflict> | Refused<SeatRefusal> | StoreUnavailable, R | Firestore> {
  const { sagaId, operationId, prefetched } = occasion
  yield* Effect.annotateCurrentSpan({ sagaId })
  const unused = prefetched === undefined ? [] : [prefetched]
  return yield* retryOnConflict(
    Effect.gen(function* () {
      // 1. The checkout is read, and the caller decides.
      const checkout = unused.pop() ?? (yield* readCheckout(sagaId, operationId))
      const decided = yield* decide(checkout, yield* currentMoment)

      // 2. What is owed is worked out afresh. This is where a promise gets its refund, and a problem its signal.
      const changes = { ...decided, ...withMoney(checkout, decided, yield* currentMoment) }

      // 3. All of that is committed at once, provided that the checkout is still as it was read.
      return { checkout, changes, ...(yield* commitChanges(checkout, changes, occasion)) }
    }),
  )
})
