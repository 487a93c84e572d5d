/**
 * A refund can fail, or a dispute can open, long after anything has stopped polling its payment. If that webhook is
 * lost, the event is still in Stripe's own list. Reading the list costs in proportion to the events, and not to the
 * bookings.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { codeOfError } from "../../domain/base/errors.ts"
import type { Instant } from "../../domain/base/time.ts"
import { isRecorded } from "../../domain/booking/known-events.ts"
import { onHint } from "../../domain/booking/on-poll.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import type { Hint } from "../../domain/payment/stripe-events.ts"
import { type Existing, readable } from "../../domain/store/collection.ts"
import { type SweepCursor, sweepCursors } from "../../domain/store/sweep-cursor.ts"
import { replace } from "../../domain/store/write.ts"
import { type Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment, Policy } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { log } from "../../support/log.ts"
import { commit } from "../shared/commit.ts"
import { allRows } from "../shared/pages.ts"
import { settle } from "./commit-changes.ts"
import type { SettlementError } from "./follow-stripe.ts"
import { readCheckoutOf } from "./read-checkout.ts"

/** A sweep reads at most this many pages of a hundred events from its cursor, and this many of the newest. */
const [maxPages, maxNewestPages] = [30, 10]

/** Firestore's `in` takes at most this many values. */
const idsPerQuery = 30

/** Makes each of our payments due for a poll, if one of these events shows more than it has recorded. */
const markDue = Effect.fnUntraced(function* (hints: ReadonlyArray<Hint>) {
  const store = yield* useStore
  const { sweepConcurrency } = yield* Policy
  const markOne = Effect.fnUntraced(function* (saga: Existing<Saga>) {
    const checkout = yield* readCheckoutOf(saga)
    const news = hints.filter((hint) => hint.intentId === readable(saga).paymentIntentId && !isRecorded(checkout, hint))
    const namesDispute = news.some(({ depth }) => depth === "disputes")
    if (news.length > 0)
      yield* settle(checkout, { action: "paymentHint" }, (latest, moment) =>
        Result.succeed(onHint(latest, namesDispute, moment)),
      )
  })
  for (const some of Arr.chunksOf(new Set(hints.map(({ intentId }) => intentId)), idsPerQuery)) {
    const found = yield* allRows(store, { collection: sagas, where: [["paymentIntentId", "in", some]] })
    yield* Effect.forEach(found, markOne, { concurrency: sweepConcurrency })
  }
})

/** Goes backwards through a stretch of time. Each page is given once its payments have been made due. */
const pagesOfEvents = (from: Instant, until: Instant, afterId: string | null) =>
  Stream.paginate(
    afterId,
    Effect.fnUntraced(function* (after) {
      const page = yield* (yield* useStripe).listEvents(from, until, after)
      yield* markDue(page.hints)
      return [[page], Option.fromNullOr(page.afterId)] as const
    }),
  )

/**
 * Stripe lists events newest first, so the cursor fixes a stretch of time and pages backwards through it. The next
 * stretch starts where that one ended. It ends a little before now, since an event can take a moment to appear in the
 * list.
 */
export const catchUpOnEvents = Effect.fn("catchUpOnEvents")(
  function* (hasTime: Effect.Effect<boolean>): Effect.fn.Return<void, SettlementError | Conflict, Firestore | Stripe> {
    const [stored] = yield* (yield* useStore).get(sweepCursors.doc("stripeEvents"))
    const { now, policy } = yield* currentMoment
    const { at: from = 0, afterId = null, until: unfinishedUntil = null } = readable(stored)
    const newest = now - policy.recheckMs
    const until = unfinishedUntil ?? newest
    const save = (cursor: SweepCursor) => commit([replace(stored.ref, cursor)])

    // A long stretch takes many sweeps, as on a busy account's first day. What has happened since must not wait for it.
    if (until < newest)
      yield* Stream.runForEachWhile(Stream.take(pagesOfEvents(until, newest, null), maxNewestPages), () => hasTime)

    if (from >= until) return
    yield* pagesOfEvents(from, until, afterId).pipe(
      Stream.take(maxPages),
      // With no events there is nothing to remember, so an idle sweep writes nothing.
      Stream.filter((page) => !page.isEmpty || unfinishedUntil !== null),
      Stream.runForEachWhile(({ afterId }) =>
        Effect.andThen(save(afterId === null ? { at: until, afterId } : { at: from, until, afterId }), hasTime),
      ),
      // Stripe refuses a cursor whose event has dropped out of its list, so the stretch is then begun again.
      Effect.tapErrorTag("Refused", () => save({ at: from, afterId: null })),
    )
  },
  // The cursor has not moved past whatever failed, so the next sweep reads it again.
  Effect.catch((error) =>
    log("Warn", "catch_up_failed", { code: error._tag === "Conflict" ? "contention" : codeOfError(error) }),
  ),
)
