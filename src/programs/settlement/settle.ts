/** Settlement: the one way in which a checkout changes once its seats are held, apart from the capture handler's own writes. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { changesOf } from "../../domain/booking/changes.ts"
import { type CheckoutState, sentinelsOf } from "../../domain/booking/checkout-state.ts"
import { decide, type RefusalsOf } from "../../domain/booking/decide.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import type { Fact, FactTag, Moment } from "../../domain/booking/fact.ts"
import { auditEntryOf } from "../../domain/booking/history.ts"
import { type Inventory, seatChangeOf, seatWrites } from "../../domain/booking/seats.ts"
import type { Transition } from "../../domain/booking/transition.ts"
import { writesOf } from "../../domain/booking/writes.ts"
import { listings } from "../../domain/catalog/documents.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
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
  /** The paths of the documents that were written. It is empty if the fact had had its effect already. */
  readonly written: ReadonlyArray<string>
}

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

/**
 * Runs `work` on a fresh read of the seats' day, after this process's other writers of that day. The hold is read again
 * too. If another worker has just moved these seats, that is a conflict, and must not be taken for an inconsistent day.
 */
const withInventory = <A, E, R>(
  { stored }: CheckoutState,
  { listingId, date }: Seats,
  work: (inventory: Inventory) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | Conflict | StoreUnavailable, R | Firestore> =>
  Firestore.use((store) => {
    const dayRef = availabilityOf(listingId).doc(date)
    return store.oneAtATime(dayRef)(
      Effect.gen(function* () {
        const [listing, day, hold] = yield* store.get(listings.doc(listingId), dayRef, stored.hold.ref)
        return isSameVersion(hold, stored.hold) ? yield* work({ listing, day }) : yield* new Conflict()
      }),
    )
  })

/** Commits a transition's writes, its change of seats and its audit row together, and returns the paths that it wrote. */
const commitTransition = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  fact: Fact,
  transition: Transition,
  moment: Moment,
  dryRun: boolean,
) {
  const changes = changesOf(checkout, transition, moment)
  const commitWith = Effect.fnUntraced(function* (seats: ReadonlyArray<Write>, stamp: Stamp) {
    const writes = [...writesOf(checkout, changes, stamp), ...seats]
    const entry = auditEntryOf(fact, transition, writes.length > 0)
    const row = entry && audited(stamp, { ...entry, sagaId: checkout.sagaId })
    if (!dryRun) yield* commit(row === null ? writes : guarded([...writes, row], ...sentinelsOf(checkout)))
    return writes.map(({ ref }) => pathOf(ref))
  })

  const stamp = yield* newStamp
  const seatChange = yield* Effect.fromResult(seatChangeOf(checkout, changes.seats))
  if (seatChange === null) return yield* commitWith([], stamp)
  return yield* withInventory(checkout, seatChange, (inventory) =>
    Effect.flatMap(Effect.fromResult(seatWrites(inventory, seatChange, stamp)), (seats) => commitWith(seats, stamp)),
  )
})

const isUnchanged = (before: CheckoutState, after: CheckoutState): boolean =>
  Arr.zipWith(sentinelsOf(before), sentinelsOf(after), isSameVersion).every(Boolean)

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
): Effect.fn.Return<Settled<Tag>, E | Refused<RefusalsOf[Tag] | SeatRefusal> | StoreUnavailable, R | Firestore> {
  yield* Effect.annotateCurrentSpan({ sagaId: id })
  const policy = yield* Policy
  let last: Pick<Settled<Tag>, "checkout" | "fact"> | undefined

  const attempt = Effect.gen(function* () {
    const checkout = yield* readCheckout(id)
    // Losing a race for the day's counters says nothing new about the checkout, so Stripe is not asked again for that.
    const fact = last !== undefined && isUnchanged(last.checkout, checkout) ? last.fact : yield* learn(checkout)
    last = { checkout, fact }
    const moment = { now: yield* Clock.currentTimeMillis, policy }
    const transition = yield* Effect.fromResult(decide(checkout, fact, moment))
    const written = yield* commitTransition(checkout, fact as Fact, transition, moment, dryRun)
    return { checkout, fact, transition, written }
  })
  return yield* retryOnConflict(attempt)
})
