/** Reconciliation polls Stripe, as the backstop for webhooks that are lost. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { hasDeparted, type Instant } from "../../domain/base/time.ts"
import { holds } from "../../domain/booking/documents.ts"
import { type Holder, holders } from "../../domain/booking/holder.ts"
import { onHint } from "../../domain/booking/on-poll.ts"
import { departureCancellations } from "../../domain/inventory/documents.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import { isOpen, parseIncident, paymentIncidents } from "../../domain/payment/incident.ts"
import { type Existing, readable, type Snapshot } from "../../domain/store/collection.ts"
import type { Counts } from "../../domain/store/sweep-cursor.ts"
import { guard, remove } from "../../domain/store/write.ts"
import { type Firestore, type Reader, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { commit } from "../shared/commit.ts"
import { awaitTurn } from "../shared/pace.ts"
import { allRows, pageSize, pagesOf } from "../shared/pages.ts"
import { sideBySide, type Sweep, sweeping } from "../shared/sweep.ts"
import { catchUpOnEvents } from "./catch-up.ts"
import { settle } from "./commit-changes.ts"
import { cancelCheckoutsOn } from "./departure-checkouts.ts"
import { readCheckout } from "./read-checkout.ts"
import { reconcilePayment } from "./reconcile-payment.ts"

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
    if (!(yield* hasTime)) return
    const resume = settle(yield* readCheckout(ref.id), { action: "paymentHint" }, (checkout, moment) =>
      Result.succeed({ ...onHint(checkout, true, moment), incident: checkout.incident }),
    )
    yield* Effect.catchTag(resume, "Refused", () => Effect.void)
  }
})

/**
 * Deletes the records of customers' holds that no longer count. One whose checkout can still be paid is kept, so that the
 * customer's next checkout replaces it. If one changes meanwhile, the commit fails, and the next sweep deletes that page.
 */
const forgetPage = Effect.fnUntraced(function* (reader: Reader, page: ReadonlyArray<Existing<Holder>>) {
  const latest = yield* reader.get(
    ...page.flatMap((holder) => Arr.fromNullishOr(readable(holder).sagaId)).map((id) => sagas.doc(id)),
  )
  const unpaid = latest.filter((saga) => readable(saga).status === "PENDING").map(({ ref }) => ref.id)
  const ended = page.filter((holder) => !unpaid.includes(readable(holder).sagaId ?? ""))
  const forget = commit(ended.flatMap((holder) => [guard(holder), remove(holder.ref)]))
  yield* Effect.catchTag(forget, "Conflict", () => Effect.void)
})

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
    (page) => Effect.andThen(forgetPage(reader, page), hasTime),
  )

/** A payment that is due for a poll. */
interface Due {
  readonly sagaId: string
  /** Whether it has a record of money back, and so may have some to send. */
  readonly mayOwe: boolean
  /** Its place among the unpaid checkouts, or null if it is not one of them. */
  readonly rank: number | null
}

/** The seats of the nearest departure go back first. Those of one that has left can no longer be sold, so they are last. */
const dueOf = (saga: Snapshot<Saga>, now: Instant): Due => {
  const { status, seatsDepartAt = null, moneyBack = null } = readable(saga)
  const rank = seatsDepartAt === null || hasDeparted(seatsDepartAt, now) ? Number.MAX_SAFE_INTEGER : seatsDepartAt
  return { sagaId: saga.ref.id, mayOwe: moneyBack !== null, rank: status === "PENDING" ? rank : null }
}

const duePayments = (reader: Reader, now: Instant): Stream.Stream<ReadonlyArray<Due>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: sagas,
    where: [["nextCheckAt", "<=", new Date(now)]],
    orderBy: "nextCheckAt",
    limit: pageSize,
  }).pipe(Stream.map(Arr.map((saga) => dueOf(saga, now))))

/** A sweep ranks the unpaid checkouts among this many pages, which is many times what it has time for. */
const maxRankedPages = 200

const unpaidByRank = (due: Stream.Stream<ReadonlyArray<Due>, StoreUnavailable>): typeof due =>
  due.pipe(
    Stream.take(maxRankedPages),
    Stream.runCollect,
    Effect.map((pages) => pages.flat().filter(({ rank }) => rank !== null)),
    Effect.map((unpaid) =>
      Arr.chunksOf(
        unpaid.toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0)),
        pageSize,
      ),
    ),
    Stream.fromIterableEffect,
  )

/**
 * Backstop: finds every long-expired hold, even one whose saga is missing or has no `nextCheckAt`. It leaves out
 * those with an open incident, since an operator knows about them.
 */
const unwatchedHolds = (
  reader: Reader,
  now: Instant,
  overdueMs: number,
): Stream.Stream<ReadonlyArray<Due>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: holds,
    where: [
      ["status", "in", ["HELD", "AUTHORIZED"]],
      ["expiresAt", "<=", new Date(now - overdueMs)],
    ],
    orderBy: "expiresAt",
    limit: pageSize,
  }).pipe(
    Stream.mapEffect((page) => reader.get(...page.map(({ ref }) => paymentIncidents.doc(ref.id)))),
    Stream.map(Arr.filter((incident) => !isOpen(parseIncident(incident)))),
    Stream.map(Arr.map(({ ref }) => ({ sagaId: ref.id, mayOwe: false, rank: null }))),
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
  Effect.fnUntraced(function* (sweep) {
    const store = yield* useStore
    const { overdueMs, sweepMs } = yield* Policy

    // 1. These stages only make payments due, so they come first. They may take a quarter of the time.
    const hasTime = Effect.map(Clock.currentTimeMillis, (now) => now < sweep.startedAt + sweepMs / 4)
    const marked = yield* Effect.exit(
      sideBySide([finishCanceledDepartures(hasTime), catchUpOnEvents(hasTime), resumeBlockedByFormat2(hasTime)]),
    )

    // 2. Each kind of payment has a stage of its own, and the stages take turns at Stripe. So however many checkouts
    // have been abandoned, a refund does not wait behind them, and nor do their seats wait behind refunds.
    const now = yield* Clock.currentTimeMillis
    // Two stages can find the same payment, and only the first polls it.
    const taken = new Set<string>()
    const take = (page: ReadonlyArray<Due>): ReadonlyArray<Due> => {
      const fresh = page.filter(({ sagaId }) => !taken.has(sagaId))
      for (const { sagaId } of fresh) taken.add(sagaId)
      return fresh
    }
    const poll = (pages: Stream.Stream<ReadonlyArray<Due>, StoreUnavailable>) =>
      sweep.runPages(
        Stream.map(pages, take),
        ({ sagaId }) => reconcilePayment(sagaId),
        ({ mayOwe }) => awaitTurn(mayOwe ? 2 : 1),
      )
    yield* sideBySide([
      poll(unpaidByRank(duePayments(store, now))),
      poll(
        Stream.map(
          duePayments(store, now),
          Arr.filter(({ rank }) => rank === null),
        ),
      ),
      poll(unwatchedHolds(store, now, overdueMs)),
      forgetHolders(store, sweep),
    ])
    yield* marked
  }),
)
