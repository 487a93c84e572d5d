/**
 * Settlement is how a checkout changes once it has its seats and its intent. Only the capture handler and the
 * claim of a refund's lease write in another way.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Changes, changesOf } from "../../domain/booking/changes.ts"
import { type CheckoutState, sentinelsOf } from "../../domain/booking/checkout-state.ts"
import { decide, type RefusalsOf } from "../../domain/booking/decide.ts"
import type { Fact, FactTag } from "../../domain/booking/fact.ts"
import { auditEntryOf } from "../../domain/booking/history.ts"
import {
  changeDay,
  datesOf,
  type MoveRefusal,
  type SeatChange,
  seatChangeOf,
  seatWrites,
} from "../../domain/booking/seats.ts"
import type { Transition } from "../../domain/booking/transition.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { listings } from "../../domain/catalog/documents.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { type MoneyBack, noMoneyBack } from "../../domain/payment/money-back.ts"
import { type Address, documentPath, isSameVersion } from "../../domain/store/collection.ts"
import { guarded } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { commitOnDay } from "../shared/day-commit.ts"
import { readCheckout } from "./read-checkout.ts"

/**
 * Finds out what has happened to a checkout. It is given the checkout, so it always runs after the documents are read.
 * A conflict starts it again.
 */
export type Learn<Tag extends FactTag, E, R> = (checkout: CheckoutState) => Effect.Effect<Fact<Tag>, E, R>

export interface Settled<Tag extends FactTag = FactTag> {
  /** The checkout as it was before the transition. */
  readonly checkout: CheckoutState
  readonly fact: Fact<Tag>
  readonly transition: Transition
  readonly changes: Changes
  /** The paths of the documents that were written. It is empty if the fact had had its effect already. */
  readonly written: ReadonlyArray<string>
  /** Whether anything changed besides the time of the next poll. */
  readonly isNews: boolean
}

interface SettleOptions {
  /** Decides, and says what it would write, but commits nothing. */
  readonly dryRun?: boolean | undefined
  /** The checkout, if the caller has just read it. The first try then needs no read of its own. */
  readonly prefetched?: CheckoutState | undefined
}

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

/** Only a change of a booking asks for new seats, so only that can be refused them. */
export type SeatRefusalsOf<Tag extends FactTag> = SeatRefusal | (Tag extends "ChangeRequested" ? MoveRefusal : never)

/**
 * A move between two days is rare, so it does not queue for either. It is an ordinary commit on the versions that it
 * read.
 */
const readBothDays = Effect.fnUntraced(function* ({ stored }: CheckoutState, change: SeatChange) {
  const { listingId } = change.before
  const dayRefs = datesOf(change).map((date) => availabilityOf(listingId).doc(date))
  const [listing, hold, ...days] = yield* (yield* Firestore).get(listings.doc(listingId), stored.hold.ref, ...dayRefs)
  // If another worker has just moved these seats, that is a conflict, and must not be taken for an inconsistent day.
  return isSameVersion(hold, stored.hold) ? { listing, days } : yield* new Conflict()
})

/** Commits a transition's writes, its change of seats and its audit row together. */
const commitTransition = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  fact: Fact,
  transition: Transition,
  changes: Changes,
  dryRun: boolean,
) {
  const departure = fact._tag === "CancelRequested" ? fact.departureCancellation : null
  const premises = [...sentinelsOf(checkout), ...(departure?._tag === "Missing" ? [departure] : [])]

  /** The checkout's own writes. The documents that the change of seats writes are only named in the result. */
  const planAt = (stamp: Stamp, inventory: ReadonlyArray<{ readonly ref: Address }>) => {
    const own = writesOf(checkout, changes, stamp)
    const entry = auditEntryOf(fact, transition, isNews(own))
    return {
      result: { written: [...own, ...inventory].map(({ ref }) => documentPath(ref)), isNews: isNews(own) },
      writes:
        entry === null ? own : guarded([...own, audited(stamp, { ...entry, sagaId: checkout.sagaId })], ...premises),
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
    sagaId: checkout.sagaId,
    slug: checkout.reservation?.listingSlug ?? null,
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

/**
 * Reads a checkout, learns a fact about it, decides on a transition, and commits that.
 *
 * The order matters. The fact is learned after the documents are read, and the commit fails if those documents have
 * changed since. So an old answer from Stripe can never overwrite what a newer one has caused.
 */
export const settle = Effect.fn("settle")(function* <Tag extends FactTag, E, R>(
  id: string,
  learn: Learn<Tag, E, R>,
  { dryRun = false, prefetched }: SettleOptions = {},
): Effect.fn.Return<
  Settled<Tag>,
  Exclude<E, Conflict> | Refused<RefusalsOf[Tag] | SeatRefusalsOf<Tag>> | StoreUnavailable,
  R | Firestore
> {
  yield* Effect.annotateCurrentSpan({ sagaId: id })
  const policy = yield* Policy
  const unused = prefetched === undefined ? [] : [prefetched]
  const attempt = Effect.gen(function* () {
    const checkout = unused.pop() ?? (yield* readCheckout(id))
    const fact = yield* learn(checkout)
    const moment = { now: yield* Clock.currentTimeMillis, policy }
    const transition = yield* Effect.fromResult(decide(checkout, fact, moment))
    const changes = changesOf(checkout, transition, moment)
    const committing = commitTransition(checkout, fact as Fact, transition, changes, dryRun)
    // The compiler cannot see that only one kind of fact asks for new seats, so the error's type is narrowed by hand.
    const committed = yield* Effect.mapError(
      committing,
      (error) => error as Conflict | StoreUnavailable | Refused<SeatRefusalsOf<Tag>>,
    )
    return { checkout, fact, transition, changes, ...committed }
  })
  return yield* retryOnConflict(attempt)
})

/** The payment's money back as a settlement has left it. */
export const moneyBackAfter = ({ checkout, changes }: Settled): MoneyBack =>
  changes.moneyBack ?? checkout.moneyBack ?? noMoneyBack
