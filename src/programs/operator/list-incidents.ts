import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { catalogIncidents } from "../../domain/catalog/documents.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { problemsOf } from "../../domain/operator/problems.ts"
import { checkoutRejections } from "../../domain/operator/rejection.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { leadingReason, paymentIncidents } from "../../domain/payment/incident.ts"
import type { Incidents, PaymentIncidentSummary } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import { dayMs, earliest } from "../../domain/time.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { measured } from "../../support/metrics.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { readDeparture } from "../shared/departure.ts"
import { allRows } from "../shared/pages.ts"
import { statusesOf } from "./command.ts"

const summarize = Effect.fnUntraced(function* (
  sagaId: string,
): Effect.fn.Return<PaymentIncidentSummary, StoreUnavailable, Firestore> {
  const checkout = yield* readCheckout(sagaId)
  const departsAt = yield* readDeparture(checkout.stored.saga)
  const { amountMinor = null, currency = null } = readable(checkout.stored.saga)
  const problems = problemsOf(checkout, departsAt)
  const stuckRefund = problems.find(({ reason }) => reason === "refund_stalled" || reason === "refund_refused")
  return {
    ...statusesOf(checkout),
    reason: leadingReason(checkout.incident),
    lastErrorCode: stuckRefund?.code ?? readable(checkout.stored.request).lastErrorCode ?? null,
    hasStuckRefund: stuckRefund?.commands.some(({ command }) => command === "retry") ?? false,
    amountMinor,
    currency,
    departsAt,
    deadline: earliest(...problems.map(({ deadline }) => deadline)) ?? departsAt,
  }
})

export const listPaymentIncidents: Effect.Effect<
  ReadonlyArray<PaymentIncidentSummary>,
  StoreUnavailable,
  Firestore
> = Effect.gen(function* () {
  const store = yield* useStore
  const { sweepConcurrency } = yield* Policy
  const rows = [
    ...(yield* allRows(store, { collection: paymentIncidents, where: [["open", "==", true]] })),
    ...(yield* allRows(store, { collection: captureRequests, where: [["state", "in", ["STALLED", "FROZEN"]]] })),
    ...(yield* allRows(store, { collection: sagas, where: [["status", "==", "FROZEN"]] })),
  ]
  const summaries = yield* Effect.forEach(new Set(rows.map(({ ref }) => ref.id)), summarize, {
    concurrency: sweepConcurrency,
  })
  const urgency = ({ deadline }: PaymentIncidentSummary): number => deadline ?? Number.MAX_SAFE_INTEGER
  return summaries.filter(({ incidentOpen }) => incidentOpen).toSorted((a, b) => urgency(a) - urgency(b))
})

/**
 * Lists everything that waits for an operator, with the payments in order of deadline. It asks Stripe nothing.
 *
 * @example
 * const { payments, catalog, rejections } = yield* listIncidents
 */
export const listIncidents: Effect.Effect<Incidents, StoreUnavailable, Firestore> = Effect.gen(function* () {
  const refused = yield* allRows(yield* useStore, { collection: catalogIncidents })
  const catalog = refused.map((incident) => {
    const { reasons = [], date = null } = readable(incident)
    return { listingId: incident.ref.id, reasons, date }
  })
  const since = new Date((yield* Clock.currentTimeMillis) - dayMs)
  const rejected = yield* allRows(yield* useStore, {
    collection: checkoutRejections,
    where: [["lastRejectedAt", ">=", since]],
    orderBy: "lastRejectedAt",
  })
  const rejections = rejected.flatMap((record) => (record._tag === "Found" ? [record.value] : []))
  return { payments: yield* listPaymentIncidents, catalog, rejections }
}).pipe(measured("listIncidents"), Effect.withSpan("listIncidents"))
