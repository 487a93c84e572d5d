/** Ticket types and their prices, as callers give them. */
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { stepOf } from "../base/currency.ts"
import { Refused } from "../base/errors.ts"
import { distinctBy, type InvalidInput, text, wholeNumber } from "../base/input.ts"
import { expecting, maxAmountMinor, tidied } from "../base/values.ts"
import { isTicketId, type Listing, ticketIdRule, type TicketType } from "./documents.ts"
import { maxSeatsPerOrder, type PriceList, standsAlone, ticketTypesOf } from "./offer.ts"

const tidyId = (id: string): string => id.trim().toLowerCase()

const maxTicketTypes = 50

export const PriceInput: Schema.Codec<number, number | string> = wholeNumber(0, maxAmountMinor)

const TicketTypeInput = Schema.Struct({
  id: tidied(ticketIdRule, tidyId, isTicketId),
  title: text(1, 100),
  priceMinor: PriceInput,
  seats: Schema.optionalKey(wholeNumber(0, maxSeatsPerOrder)),
  accompanied: Schema.optionalKey(Schema.NullOr(Schema.Boolean)),
  maxCount: Schema.optionalKey(Schema.NullOr(wholeNumber(1, maxSeatsPerOrder))),
})

export const TicketTypesInput = distinctBy(TicketTypeInput, "id", maxTicketTypes).check(
  expecting("at least one ticket type that takes a seat and is not accompanied", (types: ReadonlyArray<TicketType>) =>
    types.some(standsAlone),
  ),
)

export type ByTicket = Readonly<Record<string, number>>

/** A number for each ticket id. The ids are tidied like a ticket type's own, so two spellings of one id are refused. */
export const byTicket = (
  value: Schema.Codec<number, number | string>,
): Schema.Codec<ByTicket, Readonly<Record<string, number | string>>> =>
  Schema.Record(Schema.String, value)
    .check(
      expecting(`at most ${maxTicketTypes} ticket ids, each of them once`, (given: ByTicket) => {
        const ids = Object.keys(given).map(tidyId)
        return ids.length <= maxTicketTypes && new Set(ids).size === ids.length
      }),
    )
    .pipe(
      Schema.decodeTo(
        Schema.Record(Schema.String, Schema.Number),
        SchemaTransformation.transform({ decode: (given) => Record.mapKeys(given, tidyId), encode: (tidy) => tidy }),
      ),
    )

/** The refusal for the first id in `given` that is not among the known ones, if there is such an id. */
export const unknownTicketIn = (
  given: ByTicket,
  known: ReadonlyArray<{ readonly id: string }>,
  field: string,
): InvalidInput | null => {
  const unknown = Object.keys(given).find((id) => !known.some((type) => type.id === id))
  if (unknown === undefined) return null
  const detail = `Expected one of ${known.map(({ id }) => id).join(", ")}`
  return new Refused({ reason: "invalid_input", field: isTicketId(unknown) ? `${field}.${unknown}` : field, detail })
}

/** The refusal for the first of these prices that Stripe could not charge, if there is one. They are given by field. */
export const unchargeableIn = (
  prices: ReadonlyArray<readonly [field: string, priceMinor: number]>,
  currency: string,
): InvalidInput | null => {
  const [field] = prices.find(([, priceMinor]) => priceMinor % stepOf(currency) !== 0) ?? []
  const detail = `Expected a multiple of ${stepOf(currency)}, since Stripe counts ${currency} in hundredths and charges no fraction of one`
  return field === undefined ? null : new Refused({ reason: "invalid_input", field, detail })
}

/** The refusal for a departure's own prices, if the listing cannot sell at them. */
export const faultInOwnPrices = (given: ByTicket, listing: Listing, field: string): InvalidInput | null =>
  unknownTicketIn(given, ticketTypesOf(listing), field) ??
  unchargeableIn(
    Object.entries(given).map(([id, priceMinor]) => [`${field}.${id}`, priceMinor]),
    listing.currency,
  )

/** The fields to store on a listing that is given these ticket types, or null for none. */
export const ticketFields = (ticketTypes: PriceList["ticketTypes"]): Pick<Listing, "ticketTypes" | "hasTicketTypes"> =>
  ticketTypes === undefined ? {} : { ticketTypes, hasTicketTypes: ticketTypes === null ? null : true }
