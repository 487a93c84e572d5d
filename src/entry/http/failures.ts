/** How each program can fail, as values. The compiler holds these lists to the programs' types, in both directions. */
import type * as Effect from "effect/Effect"
import type { ProviderUnavailable, Refused } from "../../domain/base/errors.ts"
import type * as Root from "../../index.ts"

type Exports = typeof Root

type ErrorOf<Name extends keyof Exports> = Exports[Name] extends (
  ...input: never
) => Effect.Effect<unknown, infer E, unknown>
  ? E
  : never

/** These answer Firebase's triggers and Stripe's events, so no endpoint serves them. */
type Handler = "capturePayment" | "projectOutboxEvent" | "handleStripeWebhook"

type CanRefuse<Name extends keyof Exports> = [Extract<ErrorOf<Name>, Refused>] extends [never] ? never : Name
export type Program = Exclude<{ [Name in keyof Exports]: CanRefuse<Name> }[keyof Exports], Handler>

/** Every program can fail with `StoreUnavailable`, so no list names it. */
type FailureOf<Name extends Program> =
  | Extract<ErrorOf<Name>, Refused>["reason"]
  | Extract<ErrorOf<Name>, ProviderUnavailable>["_tag"]

const listing = ["invalid_input", "listing_not_found", "record_undecodable"] as const
const publishing = [...listing, "version_changed", "organization_ineligible", "slug_taken"] as const
const timetable = [...listing, "seats_in_use", "day_inconsistent"] as const
const onSale = [...listing, "listing_not_published", "organization_ineligible"] as const
const seats = ["departure_not_found", "departure_closed", "sold_out", "day_inconsistent"] as const
const party = ["party_size", "unaccompanied"] as const
const order = [...onSale, ...seats, "key_reused", "checkout_closed", "price_changed"] as const
const stripe = [
  "ProviderUnavailable",
  "payment_declined",
  "request_rejected",
  "intent_missing",
  "unexpected_state",
] as const
const checkout = [
  "invalid_input",
  "checkout_not_found",
  "record_undecodable",
  "day_inconsistent",
  "hold_mismatch",
] as const
const command = [...checkout, "not_applicable"] as const
const refund = [...command, "key_reused", "refund_too_large", "refund_unexplained", "disputed"] as const

export const failures = {
  listingCreate: ["invalid_input", "listing_exists"],
  listingPublish: [...publishing, "listing_paused", "listing_published"],
  listingPause: [...listing, "version_changed", "listing_not_published"],
  listingResume: [...publishing, "review_required"],
  listingUpdate: [...listing, "version_changed", "slug_fixed", "time_zone_fixed"],
  setAvailability: timetable,
  updateDeparture: [...timetable, "departure_not_found", "departure_closed"],
  rebuildCatalog: ["invalid_input", "listing_not_found"],
  refreshOrganization: ["invalid_input"],

  findDocument: ["invalid_input", "record_undecodable"],
  listBookings: ["invalid_input", "record_undecodable"],
  findBookings: ["invalid_input", "record_undecodable"],
  getAvailability: onSale,
  quoteCheckout: [...onSale, ...seats, ...party],
  startCheckout: [
    ...order,
    ...stripe,
    ...party,
    "too_many_holds",
    "nothing_to_pay",
    "organization_unconnected",
    "fee_not_set",
  ],
  bookFree: [...order, ...party, "payment_required"],
  recordExternalBooking: order,
  cancelCheckout: [...checkout, ...stripe, "departure_left"],

  refundBooking: refund,
  cancelBooking: [...refund, ...stripe, "departure_left"],
  changeBooking: [...refund, ...seats, ...party, "listing_not_found", "departure_left", "payment_required"],
  cancelDeparture: ["invalid_input", "departure_not_found", "day_inconsistent", "departure_left"],

  inspectCheckout: ["invalid_input", "checkout_not_found"],
  acceptPayment: [...command, ...stripe, "refund_unexplained"],
  cancelPayment: [...command, ...stripe],
  recoverPayment: [...command, ...stripe, "refund_unexplained"],
  retryPayment: [...command, ...stripe, "refund_unexplained"],
  retryAllPayments: ["invalid_input"],
  releaseBooking: command,
  checkRecords: ["invalid_input"],
  checkRecordsAndStripe: ["invalid_input"],
} as const satisfies { readonly [Name in Program]: ReadonlyArray<FailureOf<Name>> }

/** `satisfies` finds what a list should not have. This finds what it lacks, and the compiler's message names it. */
type Unlisted = {
  [Name in Program]: `${Name} lacks ${Exclude<FailureOf<Name>, (typeof failures)[Name][number]>}`
}[Program]
true satisfies [Unlisted] extends [never] ? true : Unlisted
