/**
 * Once a checkout has its seats and its intent, everything but capture changes it through `commitChanges`. `settle`
 * repeats that after a conflict.
 */
import * as Effect from "effect/Effect"
import type { RefusalReason, Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes, Decided } from "../../domain/booking/changes.ts"
import { type CheckoutState, documentsToGuard } from "../../domain/booking/checkout-state.ts"
import { withTotalsAndProblems } from "../../domain/booking/with-money.ts"
import { isNews, writesOf } from "../../domain/booking/writes.ts"
import { type Address, documentPath } from "../../domain/store/collection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guarded } from "../../domain/store/write.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { onLatest } from "../../support/retries.ts"
import { commitWithSeats, type SeatRefusal } from "./commit-seats.ts"
import { checkoutAfter, readAgain } from "./read-checkout.ts"

/** Why a checkout is being changed. It goes into the audit row. */
export interface Occasion {
  readonly action: string
  /** It is the name of the changes, unless it is given. */
  readonly outcome?: string | null
  readonly reason?: string | null | undefined
  /** An operator's command always gets an audit row. Anything else gets one only when it changes something. */
  readonly isCommand?: boolean
}

export const settling: Occasion = { action: "paymentSettle" }

export type SettleError = Refused<SeatRefusal> | StoreUnavailable

export interface Settled {
  readonly before: CheckoutState
  readonly changes: Changes
  readonly after: CheckoutState
  /** The paths of the documents that were written. It is empty if the changes had been made already. */
  readonly written: ReadonlyArray<string>
  /** Whether anything changed besides the time of the next poll. */
  readonly isNews: boolean
}

/** Commits changes with their audit row, provided that the checkout is still as it was when they were decided on. */
export const commitChanges = Effect.fn("commitChanges")(function* (
  before: CheckoutState,
  decided: Changes,
  occasion: Occasion,
): Effect.fn.Return<Settled, Conflict | SettleError, Firestore> {
  const { sagaId } = before
  yield* Effect.annotateCurrentSpan({ sagaId })
  const changes = withTotalsAndProblems(before, decided)
  const premises = [...documentsToGuard(before), ...(changes.premises ?? [])]
  const { action, outcome = changes.name ?? "RECORDED", reason = null, isCommand = false } = occasion

  const plan = (stamp: Stamp, days: ReadonlyArray<{ readonly ref: Address }>) => {
    const own = writesOf(before, changes, stamp)
    const result = { written: [...own, ...days].map(({ ref }) => documentPath(ref)), isNews: isNews(own) }
    const row = audited(stamp, { action, outcome, reason, sagaId })
    return { result, writes: isCommand || result.isNews ? guarded([...own, row], ...premises) : own }
  }
  const { result, ...landed } = yield* commitWithSeats(before, changes, premises, plan)
  return { ...result, before, changes, after: yield* checkoutAfter(before, landed) }
})

/** Decides on a checkout's changes, and commits them. After a conflict, it is read again and decided on again. */
export const settle = <Reason extends RefusalReason = never>(
  known: CheckoutState,
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Decided<Reason>,
): Effect.Effect<Settled, Exclude<Refused<Reason> | SettleError, Conflict> | StoreUnavailable, Firestore> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (checkout) {
      const changes = yield* Effect.fromResult(decide(checkout, yield* currentMoment))
      return yield* commitChanges(checkout, changes, occasion)
    }),
  )
