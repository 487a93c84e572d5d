/** The two documents that capture works on. A host may use them without bookings, with sagas of its own making. */
import * as Schema from "effect/Schema"
import type { Instant } from "../base/time.ts"
import { Currency, DocumentId, maybe, OpenMap, Positive, StoredInstant, StripeId } from "../base/values.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection } from "../store/collection.ts"
import { create, type Restricted, type Write } from "../store/write.ts"
import { CreateOptions } from "./create-options.ts"
import { leaseFields } from "./fence.ts"

export const sagaStatuses = ["PENDING", "AUTHORIZED", "RUNNING", "CAPTURED", "FROZEN", "CANCELED"] as const

/** Who may have decided to cancel a booking. */
export const requestedCauses = ["customer", "organization", "platform"] as const
export const cancelCauses = [
  ...requestedCauses,
  "departure_canceled",
  "abandoned",
  "released",
  "refund_failed",
] as const
export type CancelCause = (typeof cancelCauses)[number]

const SagaSchema = Schema.Struct({
  status: Schema.Literals(sagaStatuses),
  paymentIntentId: Schema.NullOr(StripeId),
  amountMinor: Positive,
  currency: Currency,
  feeMinor: maybe(Schema.Natural),
  /** The fee that Stripe took, as its answer to our own capture gave it. A capture that was adopted has none. */
  feeTakenMinor: added(Schema.Natural),
  /** What an operator agreed to keep of a payment that was not as the checkout priced it. */
  acceptedMinor: maybe(Schema.Natural),
  /** The refunds that are pending or have succeeded. This and the next two are as Stripe last reported them. */
  refundedMinor: maybe(Schema.Natural),
  /** The disputes that have been lost. */
  lostMinor: added(Schema.Natural),
  transfer: added(
    Schema.Struct({
      amountMinor: Schema.Natural,
      reversedMinor: Schema.Natural,
      feeRefundedMinor: Schema.Natural,
      currency: Currency,
      /** A saga in format 2 lacks it until Stripe is next read. */
      feeCurrency: Schema.optionalKey(Currency),
    }),
  ),
  ...leaseFields,
  steps: maybe(OpenMap),
  /** When reconciliation next polls Stripe about this payment. It is null once nothing is left to wait for. */
  nextCheckAt: maybe(StoredInstant),
  /** The connected account that is paid. It is kept so that a repeated create call has the same parameters. */
  stripeAccountId: maybe(StripeId),
  /** When the card's authorisation lapses. */
  captureBefore: maybe(StoredInstant),
  /** When the checkout's departure leaves. After that, only an operator may have the card charged. */
  seatsDepartAt: added(StoredInstant),
  createOptions: added(CreateOptions),
  /** Why the booking was canceled, or is about to be. */
  cancelCause: added(Schema.Literals(cancelCauses)),
  /** The record of what is owed. It is decoded apart from the saga, so that capture need not know its shape. */
  moneyBack: Schema.optionalKey(Schema.Unknown),
})

/** The record of one card payment, from the start of its checkout to its end. */
export type Saga = typeof SagaSchema.Type & Restricted<{ status: "CAPTURED" }, "status" | "lease" | "fencingToken">

export const sagas: Collection<Saga> = collection("paymentSagas", SagaSchema, {
  descriptiveFields: ["feeTakenMinor", "lostMinor", "transfer"],
})

/** Whether `startCheckout` wrote this saga. It always records who is paid, which a host's own saga has no need to. */
export const isFromCheckout = (saga: Partial<Saga>): boolean => typeof saga.stripeAccountId === "string"

/**
 * What the customer has paid, as far as the saga alone can say. An amount that an operator accepted is net of the
 * refunds that had been made by then.
 */
export const capturedMinorOf = ({ status, amountMinor, acceptedMinor, refundedMinor }: Saga): number =>
  status === "CAPTURED" ? Math.min(amountMinor, (acceptedMinor ?? amountMinor) + (refundedMinor ?? 0)) : 0

export const captureOutcomes = [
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

export const requestStates = ["REQUESTED", "CAPTURED", "SKIPPED", "FROZEN", "STALLED"] as const

const CaptureRequestSchema = Schema.Struct({
  sagaId: DocumentId,
  state: Schema.Literals(requestStates),
  attempts: maybe(Schema.Natural),
  outcome: maybe(Schema.Literals(captureOutcomes)),
  lastErrorCode: maybe(Schema.String),
  /** When an operator said to charge the card even though its departure had left. */
  lateCaptureApprovedAt: added(StoredInstant),
  createdAt: StoredInstant,
})

/** Asks for a saga's card to be charged. Creating one fires the capture trigger. */
export type CaptureRequest = typeof CaptureRequestSchema.Type & Restricted<{ state: "CAPTURED" }>

export const captureRequests: Collection<CaptureRequest> = collection("paymentCaptureRequests", CaptureRequestSchema, {
  subjectField: "sagaId",
})

/** The fields of a request that is new, or that has been opened again with its attempts forgotten. */
export const freshRequest = { state: "REQUESTED", attempts: 0, outcome: null, lastErrorCode: null } as const

export const newCaptureRequest = (sagaId: string, at: Instant): Write =>
  create(captureRequests.doc(sagaId), { ...freshRequest, sagaId, createdAt: at })

/** Whether a request has stopped, and waits for an operator. */
export const isStuck = (state: string | null | undefined): boolean => state === "STALLED" || state === "FROZEN"
