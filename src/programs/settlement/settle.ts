/** Settlement is how a checkout changes once it has its seats and its intent. Only capture writes in another way. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, sentinelsOf, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import {
  changeDay,
  datesOf,
  type MoveRefusal,
  type SeatChange,
  seatChangeOf,
  seatWrites,
} from "../../domain/booking/seats.ts"
import { withMoney } from "../../domain/booking/with-money.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { listings } from "../../domain/catalog/documents.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import type { Moment } from "../../domain/policy.ts"
import { type Address, documentPath, isSameVersion, readable } from "../../domain/store/collection.ts"
import { guarded } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { commitOnDay } from "../shared/day-commit.ts"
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
  /** The checkout, if the caller has just read it. The first try then needs no read of its own. */
  readonly prefetched?: CheckoutState | undefined
}

/** It may read more before it decides. It is run again, on a fresh checkout, whenever its commit meets a conflict. */
export type Decide<C extends Changes, E, R> = (checkout: CheckoutState, moment: Moment) => Effect.Effect<C, E, R>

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

/** A move between two days is rare, so it does not queue for either. It is an ordinary commit on what it has read. */
const readBothDays = Effect.fnUntraced(function* ({ stored }: CheckoutState, change: SeatChange) {
  const { listingId } = change.before
  const dayRefs = datesOf(change).map((date) => availabilityOf(listingId).doc(date))
  const [listing, hold, ...days] = yield* (yield* Firestore).get(listings.doc(listingId), stored.hold.ref, ...dayRefs)
  // If another worker has just moved these seats, that is a conflict, and must not be taken for an inconsistent day.
  return isSameVersion(hold, stored.hold) ? { listing, days } : yield* new Conflict()
})

/** Commits the checkout's own writes, its change of seats and its audit row together. */
const commitChanges = Effect.fnUntraced(function* (checkout: CheckoutState, changes: Changes, occasion: Occasion) {
  const { sagaId } = checkout
  const { action, outcome = changes.name ?? "RECORDED", reason = null, isCommand = false, dryRun = false } = occasion
  const premises = [...sentinelsOf(checkout), ...(changes.premises ?? [])]

  /** The documents that the change of seats writes are only named in the result. */
  const planAt = (stamp: Stamp, inventory: ReadonlyArray<{ readonly ref: Address }>) => {
    const own = writesOf(checkout, changes, stamp)
    const row = audited(stamp, { action, outcome, reason, sagaId })
    return {
      result: { written: [...own, ...inventory].map(({ ref }) => documentPath(ref)), isNews: isNews(own) },
      writes: isCommand || isNews(own) ? guarded([...own, row], ...premises) : own,
    }
  }

  const change = yield* Effect.fromResult(seatChangeOf(checkout, changes.seats))
  if (change === null || dryRun || datesOf(change).length > 1) {
    const stamp = yield* newStamp
    const seats =
      change === null ? [] : yield* Effect.fromResult(seatWrites(yield* readBothDays(checkout, change), change, stamp))
    const { result, writes } = planAt(stamp, seats)
    if (!dryRun) yield* commit([...writes, ...seats])
    return result
  }

  const { listingId, date } = change.before
  const committed = yield* commitOnDay({
    listingId,
    date,
    sagaId,
    slug: readable(checkout.stored.hold).listingSlug ?? null,
    organizationId: null,
    premises,
    plan: ({ day, listing, stamp }) =>
      Result.map(changeDay(day, listing, change, stamp.at), (after) => ({
        ...planAt(stamp, [day]),
        departures: after._tag === "Found" ? after.value.departures : null,
      })),
  })
  return committed.result
})

/** `settle` for a decision that may ask for new seats, and so may be refused them. */
export const settleWithMove = Effect.fn("settle")(function* <C extends Changes, E, R>(
  occasion: Occasion,
  decide: Decide<C, E, R>,
): Effect.fn.Return<
  Settled<C>,
  Exclude<E, Conflict> | Refused<SeatRefusal | MoveRefusal> | StoreUnavailable,
  R | Firestore
> {
  const { sagaId, prefetched } = occasion
  yield* Effect.annotateCurrentSpan({ sagaId })
  const unused = prefetched === undefined ? [] : [prefetched]
  return yield* retryOnConflict(
    Effect.gen(function* () {
      const checkout = unused.pop() ?? (yield* readCheckout(sagaId))
      const decided = yield* decide(checkout, yield* currentMoment)
      const changes = { ...decided, ...withMoney(checkout, decided, yield* currentMoment) }
      return { checkout, changes, ...(yield* commitChanges(checkout, changes, occasion)) }
    }),
  )
})

/**
 * Reads a checkout, decides on its changes, and commits them.
 *
 * The order matters. Whatever `decide` reads from Stripe, it reads after the documents, and the commit fails if those
 * have changed since. So an old answer from Stripe can never overwrite what a newer one has caused.
 *
 * Its decisions ask for no new seats. The compiler cannot see that, so the error's type is narrowed by hand.
 */
export const settle = settleWithMove as <C extends Changes, E, R>(
  occasion: Occasion,
  decide: Decide<C, E, R>,
) => Effect.Effect<Settled<C>, Exclude<E, Conflict> | Refused<SeatRefusal> | StoreUnavailable, R | Firestore>
