import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { holds, paymentIncidents, sagas } from "../../domain/payments/documents.ts"
import { followUpWrites, type Look } from "../../domain/payments/follow-up.ts"
import { isWaitingForCustomer } from "../../domain/payments/intent.ts"
import { endsBooking, type SettlementChange } from "../../domain/payments/settlement.ts"
import { readable } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"
import { log, logDefect } from "../../services/log.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../services/resilience.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { commit, newStamp, optimistically } from "../shared/commit.ts"
import { eachPage, pageSize } from "../shared/pages.ts"
import { type Counts, type Sweep, sweeping } from "../shared/sweep.ts"
import { commitChange, readCheckout } from "./records.ts"
import { cancelIntent, releaseIfNoIntent, settle, type Settlement } from "./settle.ts"

/** Nothing comes between the read that finds the intent waiting and the cancel, so an authorised one is not canceled on old news. */
const settleOrExpire = Effect.fnUntraced(function* (sagaId: string) {
  const { settlement, found } = yield* settle(sagaId)
  const { change, booking, intentStatus } = settlement
  if (change !== "NONE") yield* log("Warn", "webhook_missed", { sagaId, change })

  const hasExpired =
    booking === "CANCELED" || (readable(found.hold).expiresAt ?? Infinity) <= (yield* Clock.currentTimeMillis)
  const { paymentIntentId } = found.saga.value
  if (!hasExpired) return settlement
  if (paymentIntentId !== null)
    return isWaitingForCustomer(intentStatus ?? "") ? yield* cancelIntent(sagaId, paymentIntentId) : settlement
  const released = yield* releaseIfNoIntent(sagaId)
  return typeof released === "string" ? settlement : released
})

const followUp = Effect.fnUntraced(function* (sagaId: string, look: Look) {
  const records = yield* readCheckout(sagaId)
  const stamp = yield* newStamp
  const writes = followUpWrites(records, look, stamp, yield* Policy)
  const signals = writes.some(({ ref }) => ref.collection === paymentIncidents)
  yield* signals
    ? commitChange(records, writes, stamp, { action: "paymentOverdue", outcome: null, reason: look.errorCode })
    : commit(writes)
}, optimistically)

interface Reconciled extends Look {
  readonly ending: SettlementChange | "FAILED"
}

const settled = ({ change, booking, intentStatus }: Settlement): Reconciled => ({
  ending: change,
  isFinal:
    (intentStatus === null && booking !== "PENDING") || intentStatus === "succeeded" || intentStatus === "canceled",
  isRefused: false,
  errorCode: null,
})

const unsettled = (errorCode: string, isRefused: boolean = false): Effect.Effect<Reconciled> =>
  Effect.succeed({ ending: "FAILED", isFinal: false, isRefused, errorCode })

/** Whatever comes of the look, the payment is put off until later, so that it cannot crowd out the others. */
const reconcile = Effect.fn("reconcilePayment")(function* (sagaId: string) {
  const look = yield* settleOrExpire(sagaId).pipe(
    Effect.map(settled),
    Effect.catchTags({
      Refused: ({ reason }) => unsettled(reason, true),
      ProviderUnavailable: ({ code }) => unsettled(code),
      StoreUnavailable: ({ code }) => unsettled(code),
    }),
    Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), unsettled("defect"))),
  )
  if (look.errorCode !== null) yield* log("Warn", "reconcile_failed", { sagaId, code: look.errorCode })
  // A change that ends the booking has set its own next check.
  if (!endsBooking(look.ending)) yield* followUp(sagaId, look)
  return look.ending
}, withinAttempt)

const sweepDue = (
  store: Firestore["Service"],
  sweep: Sweep,
): Effect.Effect<boolean, StoreUnavailable, Firestore | Stripe> =>
  eachPage(
    store,
    {
      collection: sagas,
      where: [["nextCheckAt", "<=", new Date(sweep.startedAt)]],
      orderBy: "nextCheckAt",
      limit: pageSize,
    },
    (page) =>
      Effect.andThen(
        sweep.run(page, ({ ref }) => reconcile(ref.id)),
        sweep.hasTime,
      ),
  )

/** The net under the net: it finds a booking whose saga is gone, or has no `nextCheckAt` that a query can see. */
const sweepOverdue = Effect.fnUntraced(function* (store: Firestore["Service"], sweep: Sweep) {
  const { overdueMs } = yield* Policy
  yield* eachPage(
    store,
    {
      collection: holds,
      where: [
        ["status", "in", ["HELD", "AUTHORIZED"]],
        ["expiresAt", "<=", new Date(sweep.startedAt - overdueMs)],
      ],
      orderBy: "expiresAt",
      limit: pageSize,
    },
    Effect.fnUntraced(function* (page) {
      const incidents = yield* store.get(...page.map(({ ref }) => paymentIncidents.doc(ref.id)))
      yield* sweep.run(
        incidents.filter((incident) => readable(incident).open !== true),
        ({ ref }) => reconcile(ref.id),
      )
      return yield* sweep.hasTime
    }),
  )
})

/**
 * Stands in for lost webhooks, expires abandoned holds, and signals any booking that stays PENDING too long. It
 * never captures, never cancels a payment that it has read as authorised, and never resets attempts.
 */
export const reconcilePayments: Effect.Effect<Counts, StoreUnavailable, Firestore | Stripe> = sweeping(
  "reconcilePayments",
  { callsStripe: true },
  Effect.fn("reconcilePayments")(function* (sweep) {
    const store = yield* Firestore
    if (yield* sweepDue(store, sweep)) yield* sweepOverdue(store, sweep)
  }),
)
