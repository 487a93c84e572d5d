import type * as Cause from "effect/Cause"
import * as Schema from "effect/Schema"
import { printable } from "./printable.ts"

/** The ways in which a call to Stripe can end without telling us whether the money moved. */
export const providerCodes = [
  "no_answer",
  "timeout",
  "key_rejected",
  "conflict",
  "rate_limited",
  "server_error",
  "stored_failure",
  "undecodable_reply",
  "unsettled",
  "attempts_exhausted",
  "defect",
] as const
export type ProviderCode = (typeof providerCodes)[number]

/** Stripe gave no usable answer. The result is unknown, so it must be taken neither for success nor for failure. */
export class ProviderUnavailable extends Schema.TaggedError<ProviderUnavailable>()(
  "ProviderUnavailable",
  {
    code: Schema.Literals(providerCodes),
    /** Set when this was a capture's last attempt, so that the request now waits for an operator. */
    stalled: Schema.optionalKey(Schema.Literal(true)),
  },
  { httpApiStatus: 503 },
) {
  override get message(): string {
    return `Stripe gave no usable answer (${this.code})`
  }
}

export const storeCodes = ["unreachable", "timeout", "contention", "denied", "index_missing", "rejected"] as const
export type StoreCode = (typeof storeCodes)[number]

/** Firestore gave no usable answer. A write that was on its way may still land. */
export class StoreUnavailable extends Schema.TaggedError<StoreUnavailable>()(
  "StoreUnavailable",
  { code: Schema.Literals(storeCodes) },
  { httpApiStatus: 503 },
) {
  override get message(): string {
    return `Firestore gave no usable answer (${this.code})`
  }
}

/** Another worker holds the payment's lease, or has taken it over, and that worker will finish the capture. */
export class LeaseBusy extends Schema.TaggedError<LeaseBusy>()(
  "LeaseBusy",
  { sagaId: Schema.String },
  { httpApiStatus: 409 },
) {
  override get message(): string {
    return "Another worker is capturing this payment"
  }
}

export const explanations = {
  invalid_input: "The input is not valid",
  record_undecodable: "A stored document is missing or does not have the documented shape",
  bad_signature: "The webhook's signature does not verify",
  thin_event: "The webhook endpoint sends thin events, and must send snapshot events",
  fee_not_set: "No fee has been stated; set PLATFORM_FEE_BPS or policy.feeBps, to 0 if there is none",
  deployment_not_found: "No deployment was found there",

  listing_not_found: "There is no such listing",
  listing_exists: "Another listing already has this id",
  listing_not_published: "The listing is not published",
  listing_published: "The listing is already published",
  listing_paused: "The listing is paused; resume it instead",
  review_required: "The listing has been edited, or was never published, so it must be reviewed",
  version_changed: "The listing has changed since that version",
  slug_taken: "The slug belongs to another listing, or to a document that is not ours",
  slug_fixed: "The slug cannot change after the first publication",
  slug_mismatch: "The event's slug is not the listing's",
  time_zone_fixed: "The time zone cannot change while future seats are held or booked",
  organization_ineligible: "The organization is missing, unverified or has payouts disabled",
  organization_unconnected: "The organization has no Stripe account",
  seats_in_use: "The departure has more seats held or booked than that leaves room for",
  day_inconsistent: "An availability day is missing, or its counts do not add up",

  departure_not_found: "The listing has no departure at that date and time",
  departure_closed: "The departure is closed, or past its cut-off",
  departure_left: "The departure has left",
  sold_out: "The departure has too few seats left",
  party_size: "The listing does not take an order of that size",
  unaccompanied: "That ticket is sold only with one that can accompany it",
  too_many_holds: "This customer has kept the listing's seats unpaid for too long today",
  price_changed: "The total is not the one that was expected",
  nothing_to_pay: "The total is 0, so there is no payment to start; book it with bookFree",
  payment_required: "That costs more than has been paid, so it must be bought with a checkout",
  key_reused: "The key has been used already, with other arguments",
  checkout_not_found: "There is no such checkout",
  checkout_closed: "The checkout was released; start another with a new key",

  payment_declined: "Stripe declined the payment",
  request_rejected: "Stripe rejected the request",
  intent_missing: "Stripe knows no such payment intent under this key",
  unexpected_state: "The payment intent is not in a state that allows this",
  amount_mismatch: "Stripe's amount is not the checkout's",
  currency_mismatch: "Stripe's currency is not the checkout's",
  part_refunded: "Part of the payment was refunded",
  refunded: "The payment was refunded",
  disputed: "The payment is disputed",
  under_review: "Stripe Radar has the payment under review",
  departed: "The departure left before the card was charged",
  hold_mismatch: "The hold does not hold the booking's seats",

  refund_too_large: "That is more than is left to refund of the payment",
  refund_unexplained: "Someone else has refunded this payment, and an operator must first say what for",

  not_applicable: "The command does not apply to this checkout as it stands",
} as const

export type RefusalReason = keyof typeof explanations
export const refusalReasons = Object.keys(explanations) as ReadonlyArray<RefusalReason>

/** The reasons that come with an `amountMinor`. */
export const reasonsWithAmount = ["price_changed", "refund_too_large"] as const
type ReasonWithAmount = (typeof reasonsWithAmount)[number]

const RefusalFields = Schema.TaggedStruct("Refused", {
  reason: Schema.Literals(refusalReasons),
  field: Schema.optionalKey(Schema.String),
  detail: Schema.optionalKey(Schema.String),
  amountMinor: Schema.optionalKey(Schema.Finite),
})

interface Fields<Reason extends RefusalReason> {
  readonly reason: Reason
  /** The input field or stored document at fault. */
  readonly field?: string
  /** What was expected, in our words, or Stripe's error code. It is never a provider's message or a user's text. */
  readonly detail?: string
  /** The new total for `price_changed`, and what is left to refund for `refund_too_large`. */
  readonly amountMinor?: number
}

type Amount<Reason> = Reason extends ReasonWithAmount ? { readonly amountMinor: number } : unknown

/** One member of the union `Refused`. */
export interface RefusedAs<Reason extends RefusalReason> extends Fields<Reason>, Cause.YieldableError {
  readonly _tag: "Refused"
}

/**
 * A definite no. Asking again would change nothing, so it is never retried. The type parameter lists the reasons that
 * a program can give. The type is a union with a member for each, because Effect takes a handled error out of an
 * error type only when it is a whole member.
 */
export type Refused<Reason extends RefusalReason = RefusalReason> = Reason extends unknown
  ? RefusedAs<Reason> & Amount<Reason>
  : never

/** A class cannot have a union as its type, so this describes it. `Omit` drops the schema's own constructor. */
export interface RefusedClass extends Omit<Schema.Class<Refused, typeof RefusalFields, Cause.YieldableError>, never> {
  new <const Reason extends RefusalReason = RefusalReason>(
    fields: Fields<Reason> & Amount<Reason>,
    options?: Schema.MakeOptions,
  ): Refused<Reason>
  /** @deprecated Give `amountMinor`, which those who handle this reason expect. */
  new <const Reason extends RefusalReason = RefusalReason>(
    fields: Fields<Reason>,
    options?: Schema.MakeOptions,
  ): Refused<Reason>
  readonly prototype: Refused
  /** Tests for any of these reasons. With `Effect.catchIf`, it takes them out of the error type. */
  is<const Reason extends RefusalReason>(
    ...reasons: readonly [Reason, ...Array<Reason>]
  ): <E>(error: E) => error is E & Refused<Reason>
}

export const Refused = class Refused extends Schema.TaggedError<Refused>()("Refused", RefusalFields, {
  httpApiStatus: 409,
}) {
  static is(...reasons: ReadonlyArray<RefusalReason>): (error: unknown) => boolean {
    return (error) => Schema.is(Refused)(error) && reasons.includes(error.reason)
  }

  override get message(): string {
    return printable(
      [explanations[this.reason], this.field, this.detail].filter((part) => part !== undefined).join(": "),
    )
  }
} as unknown as RefusedClass

/** The ways in which Stripe can say no to a request. */
export type StripeRefusal = "payment_declined" | "request_rejected" | "intent_missing" | "unexpected_state"

/** The only failures that are worth another try. */
export type Transient = ProviderUnavailable | StoreUnavailable

/** Damage that keeps a checkout from being settled until someone repairs it. */
export const damageReasons = ["record_undecodable", "day_inconsistent", "hold_mismatch"] as const
export type Damage = (typeof damageReasons)[number]

/** The one word that says what went wrong, for a log line. */
export const codeOfError = (error: Refused | Transient): string =>
  error._tag === "Refused" ? error.reason : error.code

/** The same for a call to Stripe. Where Stripe refused, the word is its own code. */
export const codeOfFailure = (failure: ProviderUnavailable | Refused): string =>
  failure._tag === "Refused" ? (failure.detail ?? failure.reason) : failure.code
