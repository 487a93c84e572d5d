import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { catalogIncidents, listings } from "../../domain/catalog/documents.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { captureRequests, paymentIncidents, sagas } from "../../domain/payments/documents.ts"
import { checkoutRejections, type RejectionRecord } from "../../domain/payments/rejection.ts"
import { departsAt, seatsOf } from "../../domain/payments/seats.ts"
import { readable } from "../../domain/store/collection.ts"
import { dayMs, type Instant } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { readCheckout } from "../settlement/records.ts"
import { allRows } from "../shared/pages.ts"
import { type Standing, standingOf } from "./command.ts"

export interface PaymentIncidentSummary extends Standing {
  /** The latest reason signalled. */
  readonly reason: string | null
  readonly lastErrorCode: string | null
  readonly amountMinor: number | null
  readonly currency: string | null
  readonly departsAt: Instant | null
  /** The departure, or the authorisation's lapse if that is sooner and the money has not been captured. */
  readonly deadline: Instant | null
}

export interface CatalogIncidentSummary {
  /** For an outbox row that names no listing, `outbox-` and the row's id. */
  readonly listingId: string
  readonly reasons: ReadonlyArray<string>
  readonly date: string | null
}

export interface Incidents {
  readonly payments: ReadonlyArray<PaymentIncidentSummary>
  readonly catalog: ReadonlyArray<CatalogIncidentSummary>
  /** Listings whose checkouts Stripe has refused within the last day. */
  readonly rejections: ReadonlyArray<RejectionRecord>
}

const summarize = Effect.fnUntraced(function* (
  sagaId: string,
): Effect.fn.Return<PaymentIncidentSummary, StoreUnavailable, Firestore> {
  const store = yield* Firestore
  const records = yield* readCheckout(sagaId)
  const seats = seatsOf(records)
  const departure = seats && departsAt(seats, (yield* store.get(listings.doc(seats.listingId)))[0])
  const { status, captureBefore = null, amountMinor = null, currency = null } = readable(records.saga)
  const deadlines = [departure, status === "CAPTURED" ? null : captureBefore].filter((at) => at !== null)
  return {
    ...standingOf(records),
    reason: readable(records.incident).reasons?.at(-1) ?? null,
    lastErrorCode: readable(records.request).lastErrorCode ?? null,
    amountMinor,
    currency,
    departsAt: departure,
    deadline: deadlines.length === 0 ? null : Math.min(...deadlines),
  }
})

export const listPaymentIncidents: Effect.Effect<
  ReadonlyArray<PaymentIncidentSummary>,
  StoreUnavailable,
  Firestore
> = Effect.gen(function* () {
  const store = yield* Firestore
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

/** Everything that waits for an operator, with payments in order of deadline. It asks Stripe nothing. */
export const listIncidents: Effect.Effect<Incidents, StoreUnavailable, Firestore> = Effect.gen(function* () {
  const refused = yield* allRows(yield* Firestore, { collection: catalogIncidents })
  const catalog = refused.map((incident) => {
    const { reasons = [], date = null } = readable(incident)
    return { listingId: incident.ref.id, reasons, date }
  })
  const since = new Date((yield* Clock.currentTimeMillis) - dayMs)
  const rejected = yield* allRows(yield* Firestore, {
    collection: checkoutRejections,
    where: [["lastRejectedAt", ">=", since]],
    orderBy: "lastRejectedAt",
  })
  const rejections = rejected.flatMap((record) => (record._tag === "Found" ? [record.value] : []))
  return { payments: yield* listPaymentIncidents, catalog, rejections }
}).pipe(Effect.withSpan("listIncidents"))
