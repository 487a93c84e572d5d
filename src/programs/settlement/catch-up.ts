/**
 * A refund can fail, or a dispute can open, long after anything has stopped polling its payment. If that webhook is
 * lost, the event is still in Stripe's own list. Reading the list costs in proportion to the events, and not to the
 * bookings.
 */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { onHint } from "../../domain/booking/on-poll.ts"
import { codeOfError } from "../../domain/errors.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import type { Hint } from "../../domain/payment/stripe-events.ts"
import { type Existing, readable } from "../../domain/store/collection.ts"
import { replace } from "../../domain/store/write.ts"
import { type SweepCursor, sweepCursors } from "../../domain/sweep-cursor.ts"
import { type Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { log } from "../../support/log.ts"
import { commit } from "../shared/commit.ts"
import { allRows } from "../shared/pages.ts"
import type { SettlementError } from "./follow-stripe.ts"
import { settle } from "./settle.ts"

/** A sweep reads at most this many pages of a hundred events, so that a backlog leaves it time for its other work. */
const maxPages = 30

/** Firestore's `in` takes at most this many values. */
const idsPerQuery = 30

/** Makes each of our payments that these events name due for a poll. */
const markDue = Effect.fnUntraced(function* (hints: ReadonlyArray<Hint>) {
  const store = yield* useStore
  const { sweepConcurrency } = yield* Policy
  const markOne = (saga: Existing<Saga>) => {
    const namesDispute = hints.some(
      ({ intentId, isDispute }) => isDispute && intentId === readable(saga).paymentIntentId,
    )
    return settle({ sagaId: saga.ref.id, action: "paymentHint" }, (checkout, moment) =>
      Effect.succeed(onHint(checkout, namesDispute, moment)),
    )
  }
  for (const some of Arr.chunksOf(new Set(hints.map(({ intentId }) => intentId)), idsPerQuery)) {
    const found = yield* allRows(store, { collection: sagas, where: [["paymentIntentId", "in", some]] })
    yield* Effect.forEach(found, markOne, { concurrency: sweepConcurrency })
  }
})

/**
 * Stripe lists events newest first, so the cursor fixes a stretch of time and pages backwards through it. The next
 * stretch starts where that one ended. It ends a little before now, since an event can take a moment to appear in the
 * list.
 */
export const catchUpOnEvents = Effect.fn("catchUpOnEvents")(
  function* (hasTime: Effect.Effect<boolean>): Effect.fn.Return<void, SettlementError | Conflict, Firestore | Stripe> {
    const stripe = yield* useStripe
    const { recheckMs } = yield* Policy
    const [stored] = yield* (yield* useStore).get(sweepCursors.doc("stripeEvents"))
    const now = yield* Clock.currentTimeMillis
    const { at: from = 0, afterId: resumeAfter = null, until: resumeUntil = null } = readable(stored)
    const until = resumeUntil ?? now - recheckMs
    const save = (cursor: SweepCursor) => commit([replace(stored.ref, cursor)])

    let afterId = resumeAfter
    for (let pages = 0; pages < maxPages && from < until && (yield* hasTime); pages++) {
      // Stripe refuses a cursor whose event has dropped out of its list, so the stretch is then begun again.
      const page = yield* Effect.tapErrorTag(stripe.listEvents(from, until, afterId), "Refused", () =>
        save({ at: from, afterId: null }),
      )
      // With no events there is nothing to remember, so an idle sweep writes nothing.
      if (page.isEmpty && resumeUntil === null && pages === 0) return
      yield* markDue(page.hints)
      afterId = page.afterId
      yield* save(afterId === null ? { at: until, afterId } : { at: from, until, afterId })
      if (afterId === null) return
    }
  },
  // The cursor has not moved past whatever failed, so the next sweep reads it again.
  Effect.catch((error) =>
    log("Warn", "catch_up_failed", { code: error._tag === "Conflict" ? "contention" : codeOfError(error) }),
  ),
)
