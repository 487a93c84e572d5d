/** Each refund is a document with its own state, whether we made it or someone did in the Dashboard. */
import type * as Data from "effect/Data"
import * as Schema from "effect/Schema"
import type { Moment } from "../policy.ts"
import { type Collection, collection } from "../store/collection.ts"
import type { Restricted } from "../store/write.ts"
import type { Instant } from "../time.ts"
import { Currency, DocumentId, Positive, StoredInstant, StripeId } from "../values.ts"
import { leaseFields } from "./fence.ts"
import type { StripeRefund } from "./intent.ts"

export const refundStates = ["REQUESTED", "PENDING", "SUCCEEDED", "FAILED", "STALLED", "FROZEN"] as const
export type RefundState = (typeof refundStates)[number]

export const bearers = ["organization", "platform"] as const

/** Who is out of pocket when money goes back to a customer. */
export type Bearer = (typeof bearers)[number]

const RefundRowSchema = Schema.Struct({
  sagaId: DocumentId,
  /** Null for a payment that has no booking. */
  organizationId: Schema.NullOr(DocumentId),
  amountMinor: Positive,
  currency: Currency,
  state: Schema.Literals(refundStates),
  stripeRefundId: Schema.NullOr(StripeId),
  createdAt: StoredInstant,
  /** Null for a refund that someone else made, until an operator says who bears it. */
  borneBy: Schema.NullOr(Schema.Literals(bearers)),
  /** It was asked for as "all", so its amount shrinks if Stripe turns out to have less left than we knew. */
  isAllThatIsLeft: Schema.Boolean,
  attempts: Schema.Natural,
  nextAttemptAt: Schema.NullOr(StoredInstant),
  /** Part of the idempotency key. It rises only once it is certain that no request under the old key can succeed. */
  keyVersion: Schema.Natural,
  lastErrorCode: Schema.NullOr(Schema.String),
  /** How a FAILED refund has ended: other refunds have made it up, or an operator has given it up. Null until then. */
  resolution: Schema.NullOr(Schema.Literals(["made_up", "given_up"])),
  /** What else was refunded or owed once it had failed. Only a person can tell whether that was meant to make it up. */
  refundedSinceMinor: Schema.Natural,
  ...leaseFields,
})
export type RefundRow = typeof RefundRowSchema.Type & Restricted<unknown, "state" | "lease" | "fencingToken">

export const refunds: Collection<RefundRow> = collection("paymentRefunds", RefundRowSchema)

export type Refund = RefundRow & { readonly id: string }

/** Where the money of a refund in each state is: promised and still with us, on its way to the customer, or neither. */
const whereabouts: Readonly<Record<RefundState, "owed" | "sent" | "nowhere">> = {
  REQUESTED: "owed",
  STALLED: "owed",
  FROZEN: "owed",
  PENDING: "sent",
  SUCCEEDED: "sent",
  FAILED: "nowhere",
}

export const isOwed = ({ state }: Pick<RefundRow, "state">): boolean => whereabouts[state] === "owed"
export const isSent = ({ state }: Pick<RefundRow, "state">): boolean => whereabouts[state] === "sent"

/** A failed refund that nobody has dealt with, so that the customer is still without their money. */
export const isUnresolvedFailure = ({ state, resolution }: Refund): boolean => state === "FAILED" && resolution === null

export const totalOf = (items: ReadonlyArray<{ readonly amountMinor: number }>): number =>
  items.reduce((sum, { amountMinor }) => sum + amountMinor, 0)

export const refundKey = ({ id, keyVersion }: Refund): string => `${id}:REFUND:${keyVersion}`

/** Whose payment a new refund belongs to. */
export type RefundOwner = Pick<RefundRow, "sagaId" | "organizationId" | "currency">

export const newRefund = (
  owner: RefundOwner,
  terms: Pick<Refund, "id" | "amountMinor" | "borneBy" | "isAllThatIsLeft">,
  now: Instant,
): Refund => ({
  ...owner,
  ...terms,
  state: "REQUESTED",
  stripeRefundId: null,
  createdAt: now,
  attempts: 0,
  nextAttemptAt: now,
  keyVersion: 0,
  lastErrorCode: null,
  resolution: null,
  refundedSinceMinor: 0,
  fencingToken: 0,
  lease: null,
})

/** The only way for a refund to become PENDING or SUCCEEDED is for Stripe to show it so. */
export const asStripeHasIt = (refund: Refund, { id, amountMinor, state, failureCode }: StripeRefund): Refund => ({
  ...refund,
  amountMinor,
  state,
  stripeRefundId: id,
  lastErrorCode: failureCode,
  resolution: refund.stripeRefundId === null ? null : refund.resolution,
  nextAttemptAt: null,
  lease: null,
})

/** Starts a stopped refund again, with its attempts forgotten. */
export const requestedAgain = (refund: Refund, now: Instant): Refund => ({
  ...refund,
  state: "REQUESTED",
  attempts: 0,
  nextAttemptAt: now,
  lease: null,
})

/** Ends a refund that has failed or that Stripe never made, so that it is no longer to be sent. */
export const resolved = (refund: Refund, resolution: NonNullable<Refund["resolution"]>): Refund => ({
  ...refund,
  state: "FAILED",
  resolution,
  nextAttemptAt: null,
  lease: null,
})

/** When a refund may next be attempted, or null if it is not waiting to be. A live lease puts that off. */
export const attemptDueAt = ({ state, nextAttemptAt, lease }: RefundRow): Instant | null =>
  state === "REQUESTED" ? Math.max(nextAttemptAt ?? 0, lease?.expiresAt ?? 0) : null

/** How one attempt to send a refund has ended. */
export type RefundAttempt = Data.TaggedEnum<{
  Sent: { readonly atStripe: StripeRefund }
  /** Stripe may or may not have made it. The next attempt looks before it sends. */
  Unknown: { readonly code: string }
  /**
   * A definite no. `spendsKey` says that the no was to the refund itself, so Stripe would replay it under the same key.
   */
  Declined: { readonly code: string; readonly spendsKey: boolean }
}>

export const afterAttempt = (refund: Refund, attempt: RefundAttempt, { now, policy }: Moment): Refund => {
  const stopped = { ...refund, lease: null, nextAttemptAt: null }
  switch (attempt._tag) {
    case "Sent":
      return asStripeHasIt(refund, attempt.atStripe)
    case "Declined":
      return {
        ...stopped,
        state: "FROZEN",
        lastErrorCode: attempt.code,
        keyVersion: refund.keyVersion + (attempt.spendsKey ? 1 : 0),
      }
    case "Unknown":
      return refund.attempts >= policy.maxAttempts
        ? { ...stopped, state: "STALLED", lastErrorCode: attempt.code }
        : { ...stopped, nextAttemptAt: now + policy.triggerGraceMs, lastErrorCode: attempt.code }
  }
}
