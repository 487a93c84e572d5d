/** A refund is an attempt to keep a promise. Each is a document, whether we made it or someone did in the Dashboard. */
import * as Schema from "effect/Schema"
import type { Moment } from "../base/policy.ts"
import type { Instant } from "../base/time.ts"
import { Currency, DocumentId, maybe, Positive, StoredInstant, StripeId } from "../base/values.ts"
import { leasedTo, leaseFields, nextToken } from "../payment/fence.ts"
import type { StripeRefund } from "../payment/intent.ts"
import { type Collection, collection, type Found } from "../store/collection.ts"
// oxlint-disable-next-line no-restricted-imports -- This module owns a refund's fenced fields.
import { type Restricted, updateUnfenced, type Write } from "../store/write.ts"
import { bearers } from "./decisions.ts"

export const refundStates = ["REQUESTED", "PENDING", "SUCCEEDED", "FAILED", "STALLED", "FROZEN"] as const
export type RefundState = (typeof refundStates)[number]

const RefundRowSchema = Schema.Struct({
  sagaId: DocumentId,
  /** Null for a payment that has no booking. */
  organizationId: Schema.NullOr(DocumentId),
  amountMinor: Positive,
  currency: Currency,
  state: Schema.Literals(refundStates),
  stripeRefundId: Schema.NullOr(StripeId),
  createdAt: StoredInstant,
  /** The promise that we made this attempt for. Someone else's refund has none, and nor has one from format 2. */
  promiseId: maybe(DocumentId),
  /** A copy, for the host, of who bears the first promise that it pays. It is null until that has been decided. */
  borneBy: Schema.NullOr(Schema.Literals(bearers)),
  attempts: Schema.Natural,
  nextAttemptAt: Schema.NullOr(StoredInstant),
  /** When it was last sent, for as long as nobody knows what came of that. */
  sentAt: maybe(StoredInstant),
  /** When Stripe made it, when we first saw it there, and when we first saw that it had failed. */
  madeAt: maybe(StoredInstant),
  seenAt: maybe(StoredInstant),
  failedAt: maybe(StoredInstant),
  /** Part of the idempotency key. It rises only once it is certain that no request under the old key can succeed. */
  keyVersion: Schema.Natural,
  lastErrorCode: Schema.NullOr(Schema.String),
  ...leaseFields,
  /** Only format 2 wrote these three, and only its upgrade reads them. */
  resolution: maybe(Schema.Literals(["made_up", "given_up"])),
  isAllThatIsLeft: maybe(Schema.Boolean),
  refundedSinceMinor: maybe(Schema.Natural),
})
export type RefundRow = typeof RefundRowSchema.Type & Restricted<unknown, "state" | "lease" | "fencingToken">

export const refunds: Collection<RefundRow> = collection("paymentRefunds", RefundRowSchema)

export type Refund = RefundRow & { readonly id: string }

/** Stripe has it, and the money has gone back or is on its way. */
export const isSent = ({ state }: Pick<RefundRow, "state">): boolean => state === "PENDING" || state === "SUCCEEDED"

/** We mean to send it, and have not seen it at Stripe. */
export const isUnsent = ({ state }: Refund): boolean =>
  state === "REQUESTED" || state === "STALLED" || state === "FROZEN"

/** Stripe had it, and the money came back. A refund that is FAILED with no id at Stripe was only withdrawn. */
export const hasBounced = ({ state, stripeRefundId }: Refund): boolean => state === "FAILED" && stripeRefundId !== null

/** Our own refund can land long after its document was created. Format 2 did not say when. */
export const madeAtOf = ({ madeAt, createdAt }: Refund): Instant => madeAt ?? createdAt

/** The refund as it stood at an earlier time. Stripe does not date a failure, so it counts from when we saw it. */
export const asItStoodAt = (refund: Refund, at: Instant): Refund =>
  at < (refund.failedAt ?? -Infinity) ? { ...refund, state: "PENDING" } : refund

export const refundKey = ({ id, keyVersion }: Refund): string => `${id}:REFUND:${keyVersion}`

/** Whose payment a refund belongs to. */
export type RefundOwner = Pick<RefundRow, "sagaId" | "organizationId" | "currency">

export const newRefund = (
  owner: RefundOwner,
  terms: Pick<Refund, "id" | "amountMinor" | "promiseId">,
  at: Instant,
): Refund => ({
  ...owner,
  ...terms,
  state: "REQUESTED",
  stripeRefundId: null,
  createdAt: at,
  borneBy: null,
  attempts: 0,
  nextAttemptAt: at,
  sentAt: null,
  keyVersion: 0,
  lastErrorCode: null,
  fencingToken: 0,
  lease: null,
})

/** Any change of a refund's state or its lease raises the token, which fences out an earlier worker. */
const changed = (refund: Refund, changes: Partial<Refund>): Refund => {
  const next = { ...refund, ...changes }
  const isSame = next.state === refund.state && next.lease?.owner === refund.lease?.owner
  return isSame ? next : { ...next, fencingToken: nextToken(refund) }
}

const atRest = { nextAttemptAt: null, lease: null }

/** The only way for a refund to become PENDING or SUCCEEDED is for Stripe to show it so. That needs no fence. */
export const asStripeHasIt = (
  refund: Refund,
  { id, amountMinor, state, code, createdAt }: StripeRefund,
  now: Instant,
): Refund =>
  changed(refund, {
    ...atRest,
    ...(refund.stripeRefundId === null ? { madeAt: createdAt, seenAt: now } : {}),
    amountMinor,
    state,
    stripeRefundId: id,
    lastErrorCode: code,
    sentAt: null,
  })

/**
 * Takes the lease. The attempt is counted, and is put in doubt, before it is made, because the worker may die at any
 * moment after this.
 */
export const leaseRefund = (refund: Refund, worker: string, { now, policy }: Moment): Refund => ({
  ...refund,
  ...leasedTo(refund, worker, now + policy.leaseMs),
  attempts: refund.attempts + 1,
  sentAt: now,
})

/** Stripe gave no usable answer. The next attempt looks before it sends, and after the last one an operator is told. */
export const unanswered = (refund: Refund, code: string, { now, policy }: Moment): Refund =>
  refund.attempts >= policy.maxAttempts
    ? changed(refund, { ...atRest, state: "STALLED", lastErrorCode: code })
    : changed(refund, { lease: null, nextAttemptAt: now + policy.triggerGraceMs, lastErrorCode: code })

/** Stripe said no, and replays that under the same key. So no earlier request can land, and a retry needs a new key. */
export const declined = (refund: Refund, code: string): Refund =>
  changed(refund, { ...atRest, state: "FROZEN", lastErrorCode: code, sentAt: null, keyVersion: refund.keyVersion + 1 })

/** Starts a stalled or frozen refund again, with its attempts forgotten. */
export const restarted = (refund: Refund, now: Instant): Refund =>
  changed(refund, { state: "REQUESTED", attempts: 0, nextAttemptAt: now })

/** Ends an unsent refund that is for more than can be sent. */
export const withdrawn = (refund: Refund): Refund =>
  changed(refund, { ...atRest, state: "FAILED", lastErrorCode: "withdrawn" })

/** When a refund may next be attempted, or null if it is not waiting to be. A live lease puts that off. */
export const refundDueAt = ({ state, nextAttemptAt, lease }: Refund): Instant | null =>
  state === "REQUESTED" ? Math.max(nextAttemptAt ?? 0, lease?.expiresAt ?? 0) : null

/** Stores a refund as the functions above have left it. */
export const rewriteRefund = (row: Found<RefundRow>, next: RefundRow): ReadonlyArray<Write> => updateUnfenced(row, next)
