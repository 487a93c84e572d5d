import * as Schema from "effect/Schema"
import { added } from "../store/added-field.ts"
import { type Collection, collection, type Snapshot } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import { Currency, DocumentId, LocalDate, LocalTime, maybe, StoredInstant, StripeId } from "../values.ts"
import { CreateOptions } from "./create-options.ts"

const Positive = Schema.Int.check(Schema.isGreaterThan(0))

const sagaStatuses = ["PENDING", "AUTHORIZED", "RUNNING", "CAPTURED", "FROZEN", "CANCELED"] as const

/** One payment, from its hold to its end. Every change to a checkout writes or guards this document. */
export interface Saga {
  readonly status: (typeof sagaStatuses)[number]
  readonly paymentIntentId: string | null
  readonly amountMinor: number
  readonly currency: string
  readonly feeMinor?: number | null
  /** What an operator agreed to keep of an irregular payment. */
  readonly acceptedMinor?: number | null
  readonly refundedMinor?: number | null
  readonly fencingToken?: number | null
  readonly lease?: { readonly owner: string; readonly expiresAt: Instant } | null
  readonly steps?: Readonly<Record<string, unknown>> | null
  readonly nextCheckAt?: Instant | null
  /** The connected account that is paid. Kept so that a repeated create has the same parameters. */
  readonly stripeAccountId?: string | null
  /** When the card's authorisation lapses. */
  readonly captureBefore?: Instant | null
  /** When the checkout's departure leaves. After that, only an operator may have the card charged. */
  readonly seatsDepartAt?: Instant | null
  readonly createOptions?: CreateOptions | null
}

export const sagas: Collection<Saga> = collection<Saga>("paymentSagas", {
  status: Schema.Literals(sagaStatuses),
  paymentIntentId: Schema.NullOr(StripeId),
  amountMinor: Positive,
  currency: Currency,
  feeMinor: maybe(Schema.Natural),
  acceptedMinor: maybe(Schema.Natural),
  refundedMinor: maybe(Schema.Natural),
  fencingToken: maybe(Schema.Natural),
  lease: maybe(Schema.Struct({ owner: Schema.String, expiresAt: StoredInstant })),
  steps: maybe(Schema.Record(Schema.String, Schema.Unknown)),
  nextCheckAt: maybe(StoredInstant),
  stripeAccountId: maybe(StripeId),
  captureBefore: maybe(StoredInstant),
  seatsDepartAt: added(StoredInstant),
  createOptions: added(CreateOptions),
})

/** Checkout has always recorded who is paid. A saga that a host wrote for capture alone does not need to. */
export const isFromCheckout = (saga: Partial<Saga>): boolean => typeof saga.stripeAccountId === "string"

const captureOutcomes = [
  "CAPTURED",
  "ADOPTED_ALREADY_CAPTURED",
  "SKIPPED_NOT_REQUESTED",
  "SKIPPED_NOT_AUTHORIZED",
  "FROZEN",
  "PROVIDER_UNAVAILABLE",
  "LEASE_BUSY",
  "STALLED",
] as const
export type CaptureOutcome = (typeof captureOutcomes)[number]

const requestStates = ["REQUESTED", "CAPTURED", "SKIPPED", "FROZEN", "STALLED"] as const

export interface CaptureRequest {
  readonly sagaId: string
  readonly state: (typeof requestStates)[number]
  readonly attempts?: number | null
  readonly outcome?: CaptureOutcome | null
  readonly lastErrorCode?: string | null
  /** When an operator said to charge the card even though its departure had left. */
  readonly lateCaptureApprovedAt?: Instant | null
  readonly createdAt: Instant
}

export const captureRequests: Collection<CaptureRequest> = collection<CaptureRequest>("paymentCaptureRequests", {
  sagaId: DocumentId,
  state: Schema.Literals(requestStates),
  attempts: maybe(Schema.Natural),
  outcome: maybe(Schema.Literals(captureOutcomes)),
  lastErrorCode: maybe(Schema.String),
  lateCaptureApprovedAt: added(StoredInstant),
  createdAt: StoredInstant,
})

/** Whether a request waits for an operator. */
export const isStuck = (state: CaptureRequest["state"] | null | undefined): boolean =>
  state === "STALLED" || state === "FROZEN"

/** Some seats on one departure. */
export interface Seats {
  readonly listingId: string
  readonly date: string
  readonly startTime: string
  readonly quantity: number
}

const seatFields = { listingId: DocumentId, date: LocalDate, startTime: LocalTime, quantity: Positive }

const holdStatuses = ["HELD", "AUTHORIZED", "BOOKED", "RELEASED"] as const

export interface Hold extends Seats {
  readonly status: (typeof holdStatuses)[number]
  readonly expiresAt: Instant
}

export const holds: Collection<Hold> = collection<Hold>("holds", {
  ...seatFields,
  status: Schema.Literals(holdStatuses),
  expiresAt: StoredInstant,
})

const bookingStatuses = ["PENDING", "CONFIRMED", "CANCELED", "REFUNDED"] as const

/** Its customer can read this document, so it carries no bookkeeping. */
export interface Booking extends Seats {
  readonly status: (typeof bookingStatuses)[number]
  readonly customerId: string
  readonly organizationId: string
  readonly amountMinor: number
  readonly currency: string
}

export const bookings: Collection<Booking> = collection<Booking>("bookings", {
  ...seatFields,
  status: Schema.Literals(bookingStatuses),
  customerId: Schema.NonEmptyString,
  organizationId: DocumentId,
  amountMinor: Positive,
  currency: Currency,
})

/** What Stripe took for the platform. Written once, never edited. */
export interface Fee {
  readonly organizationId: string
  readonly amountMinor: number
  readonly currency: string
  readonly createdAt: Instant
}

export const fees: Collection<Fee> = collection<Fee>("fees", {
  organizationId: DocumentId,
  amountMinor: Schema.Natural,
  currency: Currency,
  createdAt: StoredInstant,
})

/** Remembers what a payment's operators have been told, so that they are told once. */
export interface PaymentIncident {
  readonly open: boolean
  /** The reasons signalled or acknowledged since the last operator's retry, oldest first. */
  readonly reasons: ReadonlyArray<string>
  /** Every signal raised for this payment. An id is never used twice, even if the outbox is pruned. */
  readonly signalIds: ReadonlyArray<string>
}

export const paymentIncidents: Collection<PaymentIncident> = collection<PaymentIncident>("paymentIncidents", {
  open: Schema.Boolean,
  reasons: Schema.Array(Schema.String),
  signalIds: Schema.Array(Schema.String),
})

/** The documents that share a checkout's id, as one read found them. */
export interface CheckoutRecords {
  readonly saga: Snapshot<Saga>
  readonly request: Snapshot<CaptureRequest>
  readonly hold: Snapshot<Hold>
  readonly booking: Snapshot<Booking>
  readonly fee: Snapshot<Fee>
  readonly incident: Snapshot<PaymentIncident>
}

/** A host may use capture alone, with sagas of its own making. Such a payment has no booking and no seats. */
export const isPaymentOnly = ({ hold, booking }: CheckoutRecords): boolean =>
  hold._tag === "Missing" && booking._tag === "Missing"
