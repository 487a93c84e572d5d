import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { codeOfError, Refused } from "../../domain/base/errors.ts"
import { decodeInput, SagaIdInput } from "../../domain/base/input.ts"
import { dayMs, hasDeparted, type Instant } from "../../domain/base/time.ts"
import { StripeId } from "../../domain/base/values.ts"
import { type CheckoutState, hasIntent, isStored, needsOperator } from "../../domain/booking/checkout-state.ts"
import { type Booking, bookings, type Fee, type Hold } from "../../domain/booking/documents.ts"
import { ReferenceInput } from "../../domain/booking/reference.ts"
import { changeDay, seatChangeOf } from "../../domain/booking/seats.ts"
import { withFreshBooks } from "../../domain/booking/with-money.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { Problem } from "../../domain/money/problems.ts"
import type { RefundRow } from "../../domain/money/refund.ts"
import type { Balances } from "../../domain/money/account.ts"
import { type Advice, adviceFor } from "../../domain/operator/advice.ts"
import { problemsOf } from "../../domain/operator/problems.ts"
import { type CaptureRequest, type Saga, sagas } from "../../domain/payment/documents.ts"
import type { PaymentIncident } from "../../domain/payment/incident.ts"
import type { Intent } from "../../domain/payment/intent.ts"
import { documentPath, readable, type Snapshot } from "../../domain/store/collection.ts"
import { audit, type AuditRow } from "../../domain/store/journal.ts"
import { useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { readIntent } from "../settlement/ask-stripe.ts"
import { readCheckout, requireCheckout } from "../settlement/read-checkout.ts"
import { readDeparture } from "../shared/departure.ts"
import { allRows } from "../shared/pages.ts"
import { type Program, program } from "../shared/program.ts"
import { balancesOn } from "./command.ts"

/** Each document is null if it is missing, and otherwise has the fields that decode. */
export interface Inspection {
  readonly sagaId: string
  readonly incidentOpen: boolean
  /** These two go by Stripe's books as they are now, or by the records if Stripe cannot be read. */
  readonly problems: ReadonlyArray<Problem>
  readonly balances: Balances
  readonly saga: Partial<Saga> | null
  readonly request: Partial<CaptureRequest> | null
  readonly hold: Partial<Hold> | null
  /** Its `details` are left out, since they may be about the customer. */
  readonly booking: Partial<Omit<Booking, "details">> | null
  readonly fee: Partial<Fee> | null
  readonly incident: Partial<PaymentIncident> | null
  readonly refunds: ReadonlyArray<Partial<RefundRow> & { readonly id: string }>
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

const describeProblem = (problem: Problem): Problem => ({
  ...Struct.pick(problem, ["key", "reason", "amountMinor", "deadline", "about", "code"]),
  commands: problem.commands.map(Struct.pick(["command", "as"])),
})

const hasMoneyMoved = (intent: Intent | null): boolean | null =>
  intent?.status === "processing" ? null : (intent?.receivedMinor ?? 0) > 0

/** The saga of a damaged checkout may still name its intent. */
const viewStripe = Effect.fnUntraced(function* (checkout: CheckoutState) {
  const { paymentIntentId = null } = readable(checkout.stored.saga)
  if (paymentIntentId === null) return null
  return yield* hasIntent(checkout) ? readIntent(checkout, "books") : (yield* useStripe).retrieve(paymentIntentId)
}, Effect.result)

/** Why the checkout's seats could not be given back, if they could not. */
const findSeatFault = Effect.fnUntraced(function* (checkout: CheckoutState) {
  const change = seatChangeOf(checkout, "RELEASED")
  if (Result.isFailure(change)) return change.failure
  if (change.success === null) return null
  const [day] = yield* (yield* useStore).get(availabilityOf(change.success.listingId).doc(change.success.date))
  return Result.getOrNull(Result.flip(changeDay(day, change.success)))
})

/** An operator may have the checkout's id, its booking's reference, or its intent's id from the Dashboard. */
const findCheckout = Effect.fnUntraced(function* (typed: string) {
  const checkout = yield* readCheckout(typed)
  if (isStored(checkout)) return checkout
  const store = yield* useStore
  const reference = Result.getOrNull(decodeInput(ReferenceInput, typed))
  const rows = [
    ...(Schema.is(StripeId)(typed)
      ? yield* allRows(store, { collection: sagas, where: [["paymentIntentId", "==", typed]] })
      : []),
    ...(reference === null
      ? []
      : yield* allRows(store, { collection: bookings, where: [["reference", "==", reference]] })),
  ]
  const ids = rows.map(({ ref }) => ref.id)
  if (ids.length <= 1) return yield* requireCheckout(ids[0] ?? typed)
  const detail = `Expected one of the checkouts that share it: ${ids.join(", ")}`
  return yield* new Refused({ reason: "invalid_input", field: "sagaId", detail })
})

/** Stripe replays a result under an idempotency key for a day, so older errors no longer matter. */
const recentCaptureErrors = (history: Inspection["history"], now: Instant): ReadonlyArray<string> =>
  history.flatMap(({ action, createdAt = 0, reason }) =>
    action === "paymentCapture" && createdAt > now - dayMs ? (reason ?? []) : [],
  )

/**
 * Shows one checkout's documents and history beside Stripe's live view, and says what to do next. It changes nothing.
 * `sagaId` may also be a booking's reference or an intent's id.
 *
 * @example
 * const { moneyMoved, advice } = yield* inspectCheckout({ sagaId })
 */
export const inspectCheckout: Program<SagaIdInput, Inspection, Refused<"checkout_not_found">, Stripe> = program(
  "inspectCheckout",
  SagaIdInput,
  Effect.fnUntraced(function* (input) {
    const checkout = yield* findCheckout(input.sagaId)
    const { saga, request, hold, booking, fee, incident, refunds } = checkout.stored

    const view = yield* viewStripe(checkout)
    const intent = Result.getOrNull(view)
    const departsAt = yield* readDeparture(saga)
    const seatFault = yield* findSeatFault(checkout)
    const rows = yield* allRows(yield* useStore, { collection: audit, where: [["sagaId", "==", checkout.sagaId]] })
    const history = rows.map((row) => readable(row)).toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))
    const moment = yield* currentMoment
    const { now } = moment
    const current = withFreshBooks(checkout, intent, moment)
    const problems = problemsOf(current, departsAt)

    return {
      sagaId: request.ref.id,
      incidentOpen: needsOperator(current),
      problems: problems.map(describeProblem),
      balances: balancesOn(current),
      saga: shown(saga),
      request: shown(request),
      hold: shown(hold),
      booking: booking._tag === "Missing" ? null : Struct.omit(readable(booking), ["details"]),
      fee: shown(fee),
      incident: shown(incident),
      refunds: refunds.map((row) => ({ ...readable(row), id: row.ref.id })),
      damaged: [saga, request, hold, booking, fee, ...refunds]
        .filter(({ _tag }) => _tag === "Undecodable")
        .map(({ ref }) => documentPath(ref)),
      history,
      stripe: intent && Struct.omit(intent, ["clientSecret"]),
      stripeError: Result.isFailure(view) ? codeOfError(view.failure) : null,
      moneyMoved: Result.isFailure(view) ? null : hasMoneyMoved(intent),
      departsAt,
      captureBefore: intent?.captureBefore ?? readable(saga).captureBefore ?? null,
      advice: adviceFor({
        checkout: current,
        intent: view,
        problems,
        hasDeparted: hasDeparted(departsAt, now),
        recentErrors: recentCaptureErrors(history, now),
        seatFault,
      }),
    }
  }),
)
