/** The kinds of ticket that a listing sells. All of them share each departure's capacity. */
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { Refused } from "../errors.ts"
import { distinctBy, type InvalidInput, text, wholeNumber } from "../input.ts"
import { expecting, maxAmountMinor, tidied } from "../values.ts"
import { isTicketId, type Listing, ticketIdRule, type TicketType } from "./documents.ts"

const tidyId = (id: string): string => id.trim().toLowerCase()

export const maxSeatsPerOrder: number = 1000
const maxTicketTypes = 50

export const PriceInput: Schema.Codec<number, number | string> = wholeNumber(0, maxAmountMinor)

const TicketTypeInput = Schema.Struct({
  id: tidied(ticketIdRule, tidyId, isTicketId),
  title: text(1, 100),
  priceMinor: PriceInput,
  seats: Schema.optionalKey(wholeNumber(0, maxSeatsPerOrder)),
})

export const TicketTypesInput = distinctBy(TicketTypeInput, "id", maxTicketTypes).check(
  expecting("at least one ticket type that takes a seat", (types: ReadonlyArray<TicketType>) =>
    types.some(({ seats }) => seats !== 0),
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

/** What a listing says about its prices. */
export interface PriceList {
  readonly priceMinor: number
  readonly ticketTypes?: ReadonlyArray<TicketType> | null | undefined
}

export const standardTicketId = "standard"

/** A listing with no ticket types of its own sells a single one, at its `priceMinor`. */
export const ticketTypesOf = ({ priceMinor, ticketTypes }: PriceList): ReadonlyArray<TicketType> =>
  ticketTypes ?? [{ id: standardTicketId, title: "Standard", priceMinor }]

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

/** The fields to store on a listing that is given these ticket types, or null for none. */
export const ticketFields = (ticketTypes: PriceList["ticketTypes"]): Pick<Listing, "ticketTypes" | "hasTicketTypes"> =>
  ticketTypes === undefined ? {} : { ticketTypes, hasTicketTypes: ticketTypes === null ? null : true }
