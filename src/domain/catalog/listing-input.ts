/** The inputs of the programs that edit a listing. */
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { detailsWithin } from "../base/details.ts"
import { Refused } from "../base/errors.ts"
import { IdInput, type InvalidInput, text, wholeNumber } from "../base/input.ts"
import { isSameZone } from "../base/time.ts"
import { CurrencyInput, SlugInput, TimeZone } from "../base/values.ts"
import { maxDays } from "../inventory/ledger.ts"
import type { Listing } from "./documents.ts"
import { maxSeatsPerOrder, saleRulesOf } from "./offer.ts"
import { PriceInput, TicketTypesInput, unchargeableIn } from "./tickets.ts"

const ListingContent = Schema.Struct({
  slug: SlugInput,
  title: text(1, 300),
  summary: text(0, 20_000, 200_000),
  priceMinor: PriceInput,
  currency: CurrencyInput,
  timeZone: TimeZone,
  details: Schema.optional(Schema.NullOr(detailsWithin({ bytes: 200_000, values: 5000 }))),
  cutoffMinutes: Schema.optional(Schema.NullOr(wholeNumber(0, maxDays * 24 * 60))),
  ticketTypes: Schema.optional(Schema.NullOr(TicketTypesInput)),
  minQuantity: Schema.optional(Schema.NullOr(wholeNumber(1, maxSeatsPerOrder))),
  maxQuantity: Schema.optional(Schema.NullOr(wholeNumber(1, maxSeatsPerOrder))),
})

/** What an organization writes about its tour. */
type ListingContent = typeof ListingContent.Type

/** Fields can be edited separately, so the rules that span several are checked once an edit has been applied. */
export const checkListing = (listing: Listing): Result.Result<void, InvalidInput> => {
  const refuse = (detail: string) => Result.fail(new Refused({ reason: "invalid_input", field: "minQuantity", detail }))
  if ((listing.minQuantity ?? 1) > (listing.maxQuantity ?? Infinity)) return refuse("Expected at most maxQuantity")
  if (saleRulesOf(listing).leastSeats === Infinity)
    return refuse("Expected limits within which some order of its tickets fits")
  const prices = listing.ticketTypes?.map(
    ({ priceMinor }, index) => [`ticketTypes.${index}.priceMinor`, priceMinor] as const,
  )
  const fault = unchargeableIn(prices ?? [["priceMinor", listing.priceMinor]], listing.currency)
  return fault === null ? Result.void : Result.fail(fault)
}

/** The keyboard chooses how an accent is encoded, and a browser's form chooses the line ends. A reader sees neither. */
const asRead = (typed: string): string => typed.trim().replace(/\r\n?/g, "\n").normalize("NFC")

type Spelled = Pick<ListingContent, "title" | "summary" | "timeZone">

/**
 * Where `given` only spells a stored value in another way, this puts back the stored spelling, so that it is no edit.
 */
export const spelledAsStored = <Given extends Partial<Spelled>>(given: Given, stored: Spelled): Given => {
  const { title, summary, timeZone } = given
  return {
    ...given,
    ...(title !== undefined && asRead(title) === asRead(stored.title) ? { title: stored.title } : {}),
    ...(summary !== undefined && asRead(summary) === asRead(stored.summary) ? { summary: stored.summary } : {}),
    ...(timeZone !== undefined && isSameZone(timeZone, stored.timeZone) ? { timeZone: stored.timeZone } : {}),
  }
}

export const ListingCreateInput = Schema.Struct({
  ...ListingContent.fields,
  organizationId: IdInput,
  /** Random unless given. Give one to make the call safe to repeat. */
  listingId: Schema.optional(IdInput),
})
export type ListingCreateInput = typeof ListingCreateInput.Type

export const ListingPublishInput = Schema.Struct({
  listingId: IdInput,
  /** The version that the caller saw. If it is given, the call is refused once the listing has another. */
  version: Schema.optional(wholeNumber(0, Number.MAX_SAFE_INTEGER)),
})
export type ListingPublishInput = typeof ListingPublishInput.Type

export const ListingUpdateInput = Schema.Struct({
  ...ListingPublishInput.fields,
  changes: ListingContent.mapFields(Struct.map(Schema.optional)),
})
export type ListingUpdateInput = typeof ListingUpdateInput.Type
