/**
 * Settlement is how a checkout changes once it has its seats and its intent. Only capture writes in another way. Start with
 * `commitDecision`, which is one try at a commit. `settle` and its two short forms repeat that after a conflict.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import {
  type CheckoutState,
  documentsToGuard,
  isByCard,
  type SoundCheckout,
} from "../../domain/booking/checkout-state.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import { changeDay, moveOn, seatChangeOf } from "../../domain/booking/seats.ts"
import { withTotalsAndProblems } from "../../domain/booking/with-money.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import type { LedgerDay } from "../../domain/inventory/ledger.ts"
import type { MoneyChange } from "../../domain/money/failures.ts"
import { type Address, documentPath, readable } from "../../domain/store/collection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guarded } from "../../domain/store/write.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { onLatest } from "../../support/retries.ts"
import type { DayState } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { checkoutAfter, readAgain } from "./read-checkout.ts"

/** Why a checkout is being settled. It goes into the audit row. */
export interface Occasion {
  readonly action: string
  /** It is the name of the changes, unless it is given. */
  readonly outcome?: string | null
  readonly reason?: string | null | undefined
  /** An operator's command always gets an audit row. Anything else gets one only when it changes something. */
  readonly isCommand?: boolean
}

export interface Settled {
  readonly before: CheckoutState
  readonly changes: Changes
  readonly after: CheckoutState
  /** The paths of the documents that were written. It is empty if the changes had been made already. */
  readonly written: ReadonlyArray<string>
  /** Whether anything changed besides the time of the next poll. */
  readonly isNews: boolean
}

/** Why a checkout's seats cannot be moved. */
export type SeatRefusal = "day_inconsistent" | "hold_mismatch"

export type SettleError = Refused<SeatRefusal> | StoreUnavailable

export const requireSound = (checkout: CheckoutState): Effect.Effect<SoundCheckout, Refused<"record_undecodable">> =>
  checkout._tag === "Damaged" ? Effect.fail(checkout.damage) : Effect.succeed(checkout)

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

/** Commits the checkout's own writes together with its change of seats, if it has one. */
const commitWithSeats = Effect.fnUntraced(function* (checkout: CheckoutState, changes: Changes, occasion: Occasion) {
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
  // If a move no longer fits by the time that its turn comes, it is decided again, and is refused then.
  if (move !== undefined && move.before.date === move.after.date)
    return yield* joinQueue(move.before, ({ day, listing, stamp }) =>
      Result.mapError(moveOn(day, listing, move, stamp.at), () => new Conflict()),
    )

  // Most commits move no seats, and need no queue. Nor does a move between two days, which is rare.
  const stamp = yield* newStamp
  const { result, writes } = planOf(checkout, changes, occasion, stamp, move?.dayWrites ?? [])
  const ofDays = move === undefined ? [] : [...move.dayWrites, ...refreshWrites(move.listing, stamp)]
  return { result, ...(yield* commit([...writes, ...ofDays])) }
})

/** Commits a decision and all that follows from it, provided that the checkout is still as it was decided on. */
export const commitDecision = Effect.fn("commitDecision")(function* (
  before: CheckoutState,
  decided: Changes,
  occasion: Occasion,
): Effect.fn.Return<Settled, Conflict | SettleError, Firestore> {
  yield* Effect.annotateCurrentSpan({ sagaId: before.sagaId })
  const changes = withTotalsAndProblems(before, decided, yield* currentMoment)
  const { result, ...landed } = yield* commitWithSeats(before, changes, occasion)
  return { ...result, before, changes, after: yield* checkoutAfter(before, landed) }
})

/**
 * Decides on a checkout's changes, and commits them. If the checkout has changed since it was read, it is read again and
 * decided on again.
 *
 * The order matters. Whatever `decide` reads from Stripe, it reads after the documents, and the commit fails if those
 * have changed since. So an old answer from Stripe can never overwrite what a newer one has caused.
 */
export const settle = <E, R>(
  known: CheckoutState,
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Effect.Effect<Changes, E, R>,
): Effect.Effect<Settled, Exclude<E | SettleError, Conflict> | StoreUnavailable, R | Firestore> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (checkout) {
      return yield* commitDecision(checkout, yield* decide(checkout, yield* currentMoment), occasion)
    }),
  )

/** `settle` for a decision that asks nothing and cannot be refused. It gives the checkout afterwards. */
export const record = (
  known: CheckoutState,
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Changes,
): Effect.Effect<CheckoutState, SettleError, Firestore> =>
  settle(known, occasion, (checkout, moment) => Effect.succeed(decide(checkout, moment))).pipe(
    Effect.map(({ after }) => after),
  )

/** `record` for a change to the payment's money back alone, if it has any. */
export const recordMoney = (
  known: CheckoutState,
  occasion: Occasion,
  change: MoneyChange,
): Effect.Effect<CheckoutState, SettleError, Firestore> =>
  record(known, occasion, (checkout, moment) =>
    isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {},
  )
