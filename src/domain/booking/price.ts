/** What an order costs. The quote, the checkout and the calendar all take their prices from here. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import type { InvalidInput } from "../base/input.ts"
import type { Listing } from "../catalog/documents.ts"
import {
  maxSeatsPerOrder,
  type Offered,
  type PriceList,
  standardTicketId,
  standsAlone,
  ticketTypesOn,
} from "../catalog/offer.ts"
import { type ByTicket, unknownTicketIn } from "../catalog/tickets.ts"
import type { Departure } from "../inventory/documents.ts"
import type { Ticket } from "./documents.ts"

/** An order says how many seats it wants, or how many of each ticket. */
export interface Party {
  readonly quantity?: number | undefined
  readonly tickets?: ByTicket | undefined
}

/** Some tickets of one type, as they were sold. */
export interface TicketLine extends Ticket {
  /** How many seats each of them takes. */
  readonly seats: number
}

export interface Price {
  /** In the listing's own order, without the types of which none were asked for. */
  readonly lines: ReadonlyArray<TicketLine>
  /** The number of seats. */
  readonly quantity: number
  readonly amountMinor: number
}

const invalidParty = (field: "tickets" | "quantity", detail: string): Result.Result<never, InvalidInput> =>
  Result.fail(new Refused({ reason: "invalid_input", field, detail }))

/**
 * The party as counts by ticket id, without the zeros, in one fixed order. Two spellings of one order give the same.
 */
export const countsOf = ({
  quantity = 0,
  tickets = { [standardTicketId]: quantity },
}: Party): ReadonlyArray<readonly [string, number]> =>
  Object.entries(tickets)
    .filter(([, count]) => count > 0)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))

export const seatsIn = (lines: ReadonlyArray<Pick<TicketLine, "count" | "seats">>): number =>
  Num.sumAll(lines.map(({ count, seats }) => count * seats))

export const totalPriceOf = (lines: ReadonlyArray<Ticket>): number =>
  Num.sumAll(lines.map(({ count, priceMinor }) => count * priceMinor))

export const priceOf = (listing: PriceList, departure: Departure, party: Party): Result.Result<Price, InvalidInput> => {
  const types = ticketTypesOn(listing, departure)
  if (party.tickets === undefined && (listing.ticketTypes ?? null) !== null) {
    return invalidParty(
      "quantity",
      `Expected tickets instead, since the listing sells ${types.map(({ id }) => id).join(", ")}`,
    )
  }
  const unknown = unknownTicketIn(
    Object.fromEntries(party.tickets === undefined ? countsOf(party) : Object.entries(party.tickets)),
    types,
    "tickets",
  )
  if (unknown !== null) return Result.fail(unknown)

  const counts = new Map(countsOf(party))
  const lines = types
    .map(({ id, title, priceMinor, seats }) => ({ id, title, priceMinor, seats, count: counts.get(id) ?? 0 }))
    .filter(({ count }) => count > 0)
  const quantity = seatsIn(lines)
  const amountMinor = totalPriceOf(lines)
  if (quantity < 1 || quantity > maxSeatsPerOrder)
    return invalidParty("tickets", `Expected tickets that take 1 to ${maxSeatsPerOrder} seats`)
  if (!Number.isSafeInteger(amountMinor)) return invalidParty("tickets", "Expected a total that can be charged")
  return Result.succeed({ lines, quantity, amountMinor })
}

/** Why the listing does not take these tickets as one order. */
export type PartyRefusal = "party_size" | "unaccompanied"

/** An earlier booking can have a type that the listing no longer has. That has the default rules, at its price when sold. */
export const checkParty = (
  listing: Listing,
  types: ReadonlyArray<Offered>,
  lines: ReadonlyArray<TicketLine>,
): Result.Result<void, Refused<PartyRefusal>> => {
  const [least, most] = [listing.minQuantity ?? 1, listing.maxQuantity ?? maxSeatsPerOrder]
  if (seatsIn(lines) < least || seatsIn(lines) > most)
    return Result.fail(new Refused({ reason: "party_size", detail: `Expected ${least} to ${most} seats` }))

  const party = lines.map((line) => ({
    accompanied: line.priceMinor === 0 && types.some(({ priceMinor }) => priceMinor > 0),
    maxCount: Infinity,
    ...types.find(({ id }) => id === line.id),
    ...line,
  }))
  const tooMany = party.find(({ count, maxCount }) => count > maxCount)
  if (tooMany !== undefined)
    return Result.fail(
      new Refused({
        reason: "party_size",
        field: `tickets.${tooMany.id}`,
        detail: `Expected at most ${tooMany.maxCount}`,
      }),
    )
  const alone = party.some(standsAlone) ? undefined : party.find(({ accompanied }) => accompanied)
  return alone === undefined
    ? Result.void
    : Result.fail(new Refused({ reason: "unaccompanied", field: `tickets.${alone.id}` }))
}

/** The lines as a customer sees them, on a quote or a booking. */
export const ticketsOf = (lines: ReadonlyArray<TicketLine>): ReadonlyArray<Ticket> =>
  lines.map(({ seats: _, ...ticket }) => ticket)

/** The lines that are left when a booking keeps only `party`. It may keep no more of any ticket than it has. */
export const linesKept = (
  lines: ReadonlyArray<TicketLine>,
  party: Party,
): Result.Result<ReadonlyArray<TicketLine>, InvalidInput> => {
  const [only] = lines
  if (party.tickets === undefined && party.quantity === undefined) return Result.succeed(lines)
  if (party.tickets === undefined && (lines.length > 1 || only?.seats !== 1)) {
    return invalidParty("quantity", "Expected tickets instead, to say which of the booking's tickets it keeps")
  }
  const field = party.tickets === undefined ? "quantity" : "tickets"
  const counts = new Map(party.tickets === undefined ? [[only?.id, party.quantity]] : countsOf(party))
  const isSubset = [...counts].every(([id, count = 0]) => lines.some((line) => line.id === id && line.count >= count))
  if (!isSubset)
    return invalidParty(
      field,
      `Expected at most what the booking has: ${lines.map(({ id, count }) => `${count} ${id}`).join(", ")}`,
    )
  const kept = lines.map((line) => ({ ...line, count: counts.get(line.id) ?? 0 })).filter(({ count }) => count > 0)
  return seatsIn(kept) > 0
    ? Result.succeed(kept)
    : invalidParty(field, "Expected at least one seat; to give up all of them, cancel the booking")
}
