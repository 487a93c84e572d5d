import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { availabilityOf, listings } from "../../domain/catalog/documents.ts"
import { moveSeats } from "../../domain/catalog/ledger.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput, SagaIdInput } from "../../domain/input.ts"
import { audit, type AuditRow } from "../../domain/journal.ts"
import { type Advice, adviceFor, type Situation } from "../../domain/payments/advice.ts"
import type { Booking, CaptureRequest, Fee, Hold, PaymentIncident, Saga } from "../../domain/payments/documents.ts"
import { isOpen } from "../../domain/payments/incident.ts"
import type { Intent } from "../../domain/payments/intent.ts"
import { departsAt, seatMoveTo, seatsOf } from "../../domain/payments/seats.ts"
import { pathOf, readable, type Snapshot } from "../../domain/store/collection.ts"
import { dayMs, type Instant } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { Stripe } from "../../services/Stripe.ts"
import { requireCheckout } from "../settlement/records.ts"
import { allRows } from "../shared/pages.ts"

/** Each document is null if it is missing, and otherwise has the fields that decode. */
export interface Inspection {
  readonly sagaId: string
  readonly incidentOpen: boolean
  readonly saga: Partial<Saga> | null
  readonly request: Partial<CaptureRequest> | null
  readonly hold: Partial<Hold> | null
  readonly booking: Partial<Booking> | null
  readonly fee: Partial<Fee> | null
  readonly incident: Partial<PaymentIncident> | null
  /** The paths of the documents above that do not decode. */
  readonly damaged: ReadonlyArray<string>
  /** Oldest first. */
  readonly history: ReadonlyArray<Partial<AuditRow>>
  readonly stripe: Omit<Intent, "clientSecret"> | null
  /** Why Stripe's view is missing, when the checkout has an intent. */
  readonly stripeError: string | null
  /** Null when Stripe could not say. */
  readonly moneyMoved: boolean | null
  readonly departsAt: Instant | null
  readonly captureBefore: Instant | null
  readonly advice: Advice
}

const shown = <A>(snapshot: Snapshot<A>): Partial<A> | null => (snapshot._tag === "Missing" ? null : readable(snapshot))

const stripeView = (answer: Situation["stripe"]): Pick<Inspection, "stripe" | "stripeError" | "moneyMoved"> => {
  if (answer === null) return { stripe: null, stripeError: null, moneyMoved: false }
  if ("_tag" in answer)
    return { stripe: null, stripeError: answer._tag === "Refused" ? answer.reason : answer.code, moneyMoved: null }
  const { clientSecret: _, ...stripe } = answer
  return { stripe, stripeError: null, moneyMoved: answer.status === "processing" ? null : answer.receivedMinor > 0 }
}

/** One checkout's records and history beside Stripe's live view, and what to do next. It changes nothing. */
export const inspectCheckout: (input: {
  readonly sagaId: string
}) => Effect.Effect<Inspection, Refused | StoreUnavailable, Firestore | Stripe> = Effect.fn("inspectCheckout")(
  function* (input) {
    const { sagaId } = yield* Effect.fromResult(decodeInput(SagaIdInput, input))
    const store = yield* Firestore
    const stripe = yield* Stripe
    const records = yield* requireCheckout(sagaId)
    const { saga, request, hold, booking, fee, incident } = records
    const { paymentIntentId = null, captureBefore = null } = readable(saga)

    const answer =
      paymentIntentId === null ? null : Result.merge(yield* Effect.result(stripe.retrieve(paymentIntentId)))
    const seats = seatsOf(records)
    const [listing, day] =
      seats === null
        ? []
        : yield* store.get(listings.doc(seats.listingId), availabilityOf(seats.listingId).doc(seats.date))
    const departure = (seats && listing && departsAt(seats, listing)) ?? null
    const move = seatMoveTo(records, "free")
    const moved = (move && day && moveSeats(day, move)) ?? null
    const history = yield* allRows(store, { collection: audit, where: [["sagaId", "==", saga.ref.id]] })
    const view = stripeView(answer)
    const now = yield* Clock.currentTimeMillis

    return {
      sagaId,
      incidentOpen: isOpen(records),
      saga: shown(saga),
      request: shown(request),
      hold: shown(hold),
      booking: shown(booking),
      fee: shown(fee),
      incident: shown(incident),
      damaged: [saga, request, hold, booking, fee]
        .filter(({ _tag }) => _tag === "Undecodable")
        .map(({ ref }) => pathOf(ref)),
      history: history.map((row) => readable(row)).toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0)),
      ...view,
      departsAt: departure,
      captureBefore: view.stripe?.captureBefore ?? captureBefore,
      advice: adviceFor({
        records,
        stripe: answer,
        hasDeparted: departure !== null && departure <= now,
        // Stripe keeps an idempotency key for a day.
        recentErrors: history
          .map((row) => readable(row))
          .flatMap(({ action, createdAt = 0, reason }) =>
            action === "paymentCapture" && createdAt > now - dayMs ? (reason ?? []) : [],
          ),
        seatFault: moved !== null && Result.isFailure(moved) ? moved.failure : null,
      }),
    }
  },
  withinAttempt,
)
