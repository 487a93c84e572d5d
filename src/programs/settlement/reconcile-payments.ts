/** Reconciliation polls Stripe, as the backstop for webhooks that are lost. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { bookingStatuses, holds } from "../../domain/booking/documents.ts"
import type { Poll } from "../../domain/booking/fact.ts"
import type { SettlementChange } from "../../domain/booking/history.ts"
import { isUndecided } from "../../domain/booking/on-command.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { parseIncident, type PaymentIncident, paymentIncidents } from "../../domain/operator/incident.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import type { Counts } from "../../domain/results.ts"
import type { Snapshot } from "../../domain/store/collection.ts"
import type { Instant } from "../../domain/time.ts"
import { Firestore, type Reader } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { type Page, pageSize, pagesOf } from "../shared/pages.ts"
import { sweeping } from "../shared/sweep.ts"
import { followStripe, type SettlementError, settlementOf } from "./follow-stripe.ts"
import { settle } from "./settle.ts"

interface Polled extends Poll {
  readonly outcome: SettlementChange | "FAILED"
}

const pollStripe = Effect.fnUntraced(function* (
  sagaId: string,
): Effect.fn.Return<Polled, SettlementError, Firestore | Stripe> {
  const settled = yield* followStripe(sagaId, "expire")
  const { change, booking, intentStatus } = settlementOf(settled)
  const isNews = change !== "NONE" && settled.fact._tag === "StripeReported" && !settled.fact.isOurDoing
  if (isNews) yield* log("Warn", "webhook_missed", { sagaId, change })
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  return { outcome: change, isFinal, isRefused: false, errorCode: null }
})

const failedPoll = (sagaId: string, errorCode: string, isRefused: boolean = false): Effect.Effect<Polled> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code: errorCode }), {
    outcome: "FAILED",
    isFinal: false,
    isRefused,
    errorCode,
  })

/** Polls one payment. Whatever comes of that, its next poll is put off, so that it cannot crowd out the other payments. */
const reconcile = Effect.fn("reconcilePayment")(
  function* (sagaId: string) {
    const { outcome, ...poll } = yield* pollStripe(sagaId).pipe(
      Effect.catchTags({
        Refused: ({ reason }) => failedPoll(sagaId, reason, true),
        ProviderUnavailable: ({ code }) => failedPoll(sagaId, code),
        StoreUnavailable: ({ code }) => failedPoll(sagaId, code),
      }),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(sagaId, "defect"))),
    )
    // A transition that gave the booking a new status has set the time of the next poll itself.
    const hasNewStatus = bookingStatuses.some((status) => status === outcome)
    if (!hasNewStatus) yield* settle(sagaId, () => Effect.succeed({ _tag: "Polled", ...poll } as const))
    return outcome
  },
  withinAttempt,
  // The next poll could not be recorded, so the payment is still due, and the next sweep will take it.
  Effect.orElseSucceed(() => "FAILED"),
)

const dueSagas = (reader: Reader, now: Instant): Stream.Stream<Page<Saga>, StoreUnavailable> =>
  pagesOf(reader, {
    collection: sagas,
    where: [["nextCheckAt", "<=", new Date(now)]],
    orderBy: "nextCheckAt",
    limit: pageSize,
  })

/**
 * Backstop: finds long-expired holds whose saga is missing or has no `nextCheckAt`, which the main query cannot see. It
 * gives their incident documents, leaving out those that are open, since an operator already knows about them.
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
    Stream.map(Arr.filter((incident) => !parseIncident(incident).open)),
  )

/**
 * Stands in for lost webhooks, expires abandoned holds, and signals any booking that stays PENDING too long. It never
 * captures a payment, and never resets a request's attempts.
 *
 * @example
 * const counts = yield* reconcilePayments // { CANCELED: 12, CONFIRMED: 1 }
 */
export const reconcilePayments: Effect.Effect<Counts, StoreUnavailable, Firestore | Stripe> = sweeping(
  "reconcilePayments",
  { callsStripe: true },
  Effect.fn("reconcilePayments")(function* (sweep) {
    const store = yield* Firestore
    const { overdueMs } = yield* Policy
    yield* sweep.runPages(dueSagas(store, sweep.startedAt), ({ ref }) => reconcile(ref.id))
    if (yield* sweep.hasTime)
      yield* sweep.runPages(unwatchedHolds(store, sweep.startedAt - overdueMs), ({ ref }) => reconcile(ref.id))
  }),
)
