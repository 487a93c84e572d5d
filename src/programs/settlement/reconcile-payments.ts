/** Reconciliation polls Stripe, as the backstop for webhooks that are lost. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { hasDeparted, type Instant } from "../../domain/base/time.ts"
import { holds } from "../../domain/booking/documents.ts"
import { holders } from "../../domain/booking/holder.ts"
import { onHint } from "../../domain/booking/on-poll.ts"
import { departureCancellations } from "../../domain/inventory/documents.ts"
import { rowIdsOn } from "../../domain/money/stored.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import { isOpen, parseIncident, type PaymentIncident, paymentIncidents } from "../../domain/payment/incident.ts"
import { readable, type Snapshot } from "../../domain/store/collection.ts"
import type { Counts } from "../../domain/store/sweep-cursor.ts"
import { guard, remove } from "../../domain/store/write.ts"
import { type Firestore, type Reader, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { commit } from "../shared/commit.ts"
import { allRows, type Page, pageSize, pagesOf } from "../shared/pages.ts"
import { refundWeight, type Sweep, sweeping } from "../shared/sweep.ts"
import { catchUpOnEvents } from "./catch-up.ts"
import { cancelCheckoutsOn } from "./departure-checkouts.ts"
import { reconcilePayment } from "./reconcile-payment.ts"
import { settle } from "./settle.ts"

const hasRefunds = (saga: Snapshot<Saga>): boolean => rowIdsOn(readable(saga)).length > 0

const finishCanceledDepartures = Effect.fnUntraced(function* (hasTime: Effect.Effect<boolean>) {
  const open = yield* allRows(yield* useStore, { collection: departureCancellations, where: [["open", "==", true]] })
  for (const cancellation of open) {
    if (cancellation._tag === "Found") yield* cancelCheckoutsOn(cancellation, hasTime)
  }
})

/**
 * During a deploy, release 0.2.0 takes a record in format 3 for damaged. It then drops the payment's webhooks, and may
 * end its polling with money still owed. Only that release puts a block among an incident's reasons, so this finds those
 * payments and makes them due. Storing the incident as it is read now takes that reason out.
 */
const resumeBlockedByFormat2 = Effect.fnUntraced(function* (hasTime: Effect.Effect<boolean>) {
  const open = yield* allRows(yield* useStore, { collection: paymentIncidents, where: [["open", "==", true]] })
  for (const { ref } of open.filter((incident) => readable(incident).reasons?.includes("settlement_blocked"))) {
    const resume = settle({ sagaId: ref.id, action: "paymentHint" }, (checkout, moment) =>
      Effect.succeed({ ...onHint(checkout, true, moment), incident: checkout.incident }),
    )
    yield* Effect.when(
      Effect.catchTag(resume, "Refused", () => Effect.void),
      hasTime,
    )
  }
})

/** Deletes the records of customers' holds that no longer count. One that is used again meanwhile spares its whole page. */
const forgetHolders = (
  reader: Reader,
  { startedAt, hasTime }: Sweep,
): Effect.Effect<void, StoreUnavailable, Firestore> =>
  Stream.runForEachWhile(
    pagesOf(reader, {
      collection: holders,
      where: [["forgetAt", "<=", new Date(startedAt)]],
      orderBy: "forgetAt",
      limit: pageSize,
    }),
    (page) =>
      commit(page.flatMap((holder) => [guard(holder), remove(holder.ref)])).pipe(
        Effect.catchTag("Conflict", () => Effect.void),
        Effect.andThen(hasTime),
      ),
  )

/** A sweep ranks at most this many expired holds, which is many times what it has time for. */
const maxExpiredHolds = 20_000

/** Giving up a checkout takes two calls to Stripe, where a capture and its webhook take three. */
const expiryWeight = 2 / 3

/** The checkouts whose holds have expired and whose poll is due, with the nearest departure first. */
const expiredCheckouts = (reader: Reader, now: Instant): Effect.Effect<ReadonlyArray<string>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: holds,
    where: [
      ["status", "==", "HELD"],
      ["expiresAt", "<=", new Date(now)],
    ],
    orderBy: "expiresAt",
    limit: pageSize,
  }).pipe(
    Stream.take(maxExpiredHolds / pageSize),
    Stream.mapEffect((page) => reader.get(...page.map(({ ref }) => sagas.doc(ref.id))), { concurrency: 4 }),
    Stream.map(
      Arr.flatMap((saga) => {
        const { nextCheckAt = null, seatsDepartAt = null } = readable(saga)
        // The seats of a departure that has left can no longer be sold, so those come last.
        const rank = seatsDepartAt === null || hasDeparted(seatsDepartAt, now) ? Number.MAX_SAFE_INTEGER : seatsDepartAt
        return nextCheckAt !== null && nextCheckAt <= now ? [{ sagaId: saga.ref.id, rank }] : []
      }),
    ),
    Stream.runCollect,
    Effect.map((pages) =>
      pages
        .flat()
        .toSorted((a, b) => a.rank - b.rank)
        .map(({ sagaId }) => sagaId),
    ),
  )

const dueSagas = (reader: Reader, now: Instant): Stream.Stream<Page<Saga>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: sagas,
    where: [["nextCheckAt", "<=", new Date(now)]],
    orderBy: "nextCheckAt",
    limit: pageSize,
  })

/**
 * Backstop: finds every long-expired hold, including those whose saga is missing or has no `nextCheckAt`, which the
 * main query cannot see. It gives their incident documents, leaving out the open ones, since an operator knows about
 * those.
 */
const unwatchedHolds = (
  reader: Reader,
  expiredBy: Instant,
): Stream.Stream<ReadonlyArray<Snapshot<PaymentIncident>>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: holds,
    where: [
      ["status", "in", ["HELD", "AUTHORIZED"]],
      ["expiresAt", "<=", new Date(expiredBy)],
    ],
    orderBy: "expiresAt",
    limit: pageSize,
  }).pipe(
    Stream.mapEffect((page) => reader.get(...page.map(({ ref }) => paymentIncidents.doc(ref.id)))),
    Stream.map(Arr.filter((incident) => !isOpen(parseIncident(incident)))),
  )

/**
 * Finishes whatever was left. It stands in for lost webhooks, expires abandoned holds, sends the refunds that are owed,
 * takes back what organizations owe, and signals any booking that stays PENDING too long. It never captures a payment.
 *
 * @example
 * const counts = yield* reconcilePayments // { CANCELED: 12, CONFIRMED: 1 }
 */
export const reconcilePayments: Effect.Effect<Counts, StoreUnavailable, Firestore | Stripe> = sweeping(
  "reconcilePayments",
  { callsStripe: true },
  Effect.fnUntraced(function* (sweep) {
    const store = yield* useStore
    const { overdueMs } = yield* Policy
    const settleExpired = Effect.flatMap(expiredCheckouts(store, sweep.startedAt), (sagaIds) =>
      sweep.runPages(Stream.fromIterable(Arr.chunksOf(sagaIds, pageSize)), reconcilePayment, () => expiryWeight),
    )
    const settleDue = Effect.flatMap(Clock.currentTimeMillis, (now) =>
      sweep.runPages(
        dueSagas(store, now),
        (saga) => reconcilePayment(saga.ref.id),
        (saga) => (hasRefunds(saga) ? refundWeight : 1),
      ),
    )
    const settleUnwatched = sweep.runPages(unwatchedHolds(store, sweep.startedAt - overdueMs), ({ ref }) =>
      reconcilePayment(ref.id),
    )
    const stages: ReadonlyArray<Effect.Effect<void, StoreUnavailable, Firestore | Stripe>> = [
      // These three only make payments due, so they come first, and their payments are dealt with in this same sweep.
      finishCanceledDepartures(sweep.hasTime),
      catchUpOnEvents(sweep.hasTime),
      resumeBlockedByFormat2(sweep.hasTime),
      // Seats that nobody is paying for must go back on sale first, however many other payments are due.
      settleExpired,
      settleDue,
      settleUnwatched,
      forgetHolders(store, sweep),
    ]
    // One stage can fail alone, as when its query has no index. That must not hold up the refunds that another sends,
    // so the sweep fails only once every stage has had its turn.
    const exits = yield* Effect.forEach(stages, (stage) => Effect.exit(Effect.when(stage, sweep.hasTime)))
    yield* Effect.all(exits)
  }),
)
