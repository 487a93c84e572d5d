/** Settlement is how a checkout changes once it has its seats and its intent. Only the holders of leases write in another way. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Changes, changesOf } from "../../domain/booking/changes.ts"
import { type CheckoutState, sentinelsOf } from "../../domain/booking/checkout-state.ts"
import { decide, type RefusalsOf } from "../../domain/booking/decide.ts"
import type { Fact, FactTag } from "../../domain/booking/fact.ts"
import { auditEntryOf } from "../../domain/booking/history.ts"
import {
  datesOf,
  type Inventory,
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
import { audited } from "../../domain/journal.ts"
import { type MoneyBack, noMoneyBack } from "../../domain/payment/money-back.ts"
import { isSameVersion, pathOf } from "../../domain/store/collection.ts"
import { guarded, type Write } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { readCheckout } from "./read-checkout.ts"

/** Finds out what has happened to a checkout. It is given the checkout, so it always runs after the documents are read. */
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

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

/** Only a change of a booking asks for new seats, so only that can be refused them. */
export type SeatRefusalsOf<Tag extends FactTag> = SeatRefusal | (Tag extends "ChangeRequested" ? MoveRefusal : never)

/**
 * Runs `work` on a fresh read of the days, after this process's other writers of those days. The hold is read again too.
 * If another worker has just moved these seats, that is a conflict, and must not be taken for an inconsistent day.
 */
const withInventory = <A, E, R>(
  { stored }: CheckoutState,
  change: SeatChange,
  work: (inventory: Inventory) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | Conflict | StoreUnavailable, R | Firestore> =>
  Firestore.use((store) => {
    const { listingId } = change.before
    const dayRefs = datesOf(change).map((date) => availabilityOf(listingId).doc(date))
    const onFreshRead = Effect.gen(function* () {
      const [listing, hold, ...days] = yield* store.get(listings.doc(listingId), stored.hold.ref, ...dayRefs)
      return isSameVersion(hold, stored.hold) ? yield* work({ listing, days }) : yield* new Conflict()
    })
    // Every fiber queues for the earlier day first, so two bookings that swap days cannot wait for each other.
    return dayRefs.reduceRight((inner, dayRef) => store.oneAtATime(dayRef)(inner), onFreshRead)
  })

/** Commits a transition's writes, its change of seats and its audit row together. */
const commitTransition = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  fact: Fact,
  transition: Transition,
  changes: Changes,
  dryRun: boolean,
) {
  const stamp = yield* newStamp
  const commitWith = Effect.fnUntraced(function* (seats: ReadonlyArray<Write>) {
    const writes = [...writesOf(checkout, changes, stamp), ...seats]
    const entry = auditEntryOf(fact, transition, isNews(writes))
    const row = entry && audited(stamp, { ...entry, sagaId: checkout.sagaId })
    if (!dryRun) yield* commit(row === null ? writes : guarded([...writes, row], ...sentinelsOf(checkout)))
    return { written: writes.map(({ ref }) => pathOf(ref)), isNews: isNews(writes) }
  })

  const seatChange = yield* Effect.fromResult(seatChangeOf(checkout, changes.seats))
  if (seatChange === null) return yield* commitWith([])
  return yield* withInventory(checkout, seatChange, (inventory) =>
    Effect.flatMap(Effect.fromResult(seatWrites(inventory, seatChange, stamp)), commitWith),
  )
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
  { dryRun = false }: { readonly dryRun?: boolean | undefined } = {},
): Effect.fn.Return<
  Settled<Tag>,
  E | Refused<RefusalsOf[Tag] | SeatRefusalsOf<Tag>> | StoreUnavailable,
  R | Firestore
> {
  yield* Effect.annotateCurrentSpan({ sagaId: id })
  const policy = yield* Policy
  const attempt = Effect.gen(function* () {
    const checkout = yield* readCheckout(id)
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
  changes.moneyBack ?? (checkout._tag === "Damaged" ? null : checkout.moneyBack) ?? noMoneyBack
