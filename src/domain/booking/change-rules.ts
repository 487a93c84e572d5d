/** A change obeys the rules of a sale, so that nobody gets by changing what they could not have bought. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import type { Listing } from "../catalog/documents.ts"
import { type Offered, ticketTypesOf, ticketTypesOn } from "../catalog/offer.ts"
import type { Day } from "../inventory/documents.ts"
import type { MoneyBack } from "../money/money-back.ts"
import { standingsOf } from "../money/promises.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import type { SoundCheckout } from "./checkout-state.ts"
import type { Seats } from "./documents.ts"
import { checkParty, type PartyRefusal, type TicketLine, totalPriceOf } from "./price.ts"

/** A booking's listing, its day, and the day that it is to move to if that is another. */
export interface Inventory {
  readonly listing: Snapshot<Listing>
  readonly days: ReadonlyArray<Snapshot<Day>>
}

interface Change {
  readonly before: Seats
  readonly after: Seats
  /** The tickets that the booking keeps, at the prices that they were sold for. */
  readonly kept: ReadonlyArray<TicketLine>
  readonly dropsTickets: boolean
  readonly paidForMinor: number
}

/**
 * What is paid for the tickets that a change keeps. Its refund is first for the tickets that it drops, and whatever is
 * not refunded of those pays for nothing. Any refund in format 2 may have come with a change, so those count too.
 */
export const paidForAfter = (
  { stored }: SoundCheckout,
  changeId: string,
  kept: ReadonlyArray<TicketLine>,
  moneyBack: MoneyBack | null,
): number => {
  const standings = moneyBack === null ? [] : standingsOf(moneyBack)
  const inFormat2 = standings.filter(({ promise }) => promise.isForChange === null)
  const unchangedMinor =
    (readable(stored.booking).amountMinor ?? 0) - Num.sumAll(inFormat2.map((each) => each.paidMinor + each.owedMinor))
  const beforeMinor = readable(stored.hold).paidForMinor ?? unchangedMinor
  const refundMinor = standings.find(({ promise }) => promise.id === changeId)?.sizeMinor ?? 0
  return Num.clamp(beforeMinor - refundMinor, { minimum: 0, maximum: totalPriceOf(kept) })
}

const typesOn = ({ date, startTime }: Seats, listing: Listing, days: Inventory["days"]): ReadonlyArray<Offered> => {
  const departure = days
    .flatMap((day) => (day.ref.id === date ? (readable(day).departures ?? []) : []))
    .find((each) => each.startTime === startTime)
  return departure === undefined ? ticketTypesOf(listing) : ticketTypesOn(listing, departure)
}

/** It is NaN if the type is no longer sold, or has come to take another number of seats. */
const priceIn = (types: ReadonlyArray<Offered>, { id, seats }: Pick<TicketLine, "id" | "seats">): number =>
  types.find((type) => type.id === id && type.seats === seats)?.priceMinor ?? Number.NaN

const costAt = (types: ReadonlyArray<Offered>, kept: Change["kept"]): number =>
  totalPriceOf(kept.map((line) => ({ ...line, priceMinor: priceIn(types, line) })))

export type RuleRefusal = PartyRefusal | "payment_required" | "listing_not_found"

export const checkChange = (
  checkout: SoundCheckout,
  change: Change,
  { listing, days }: Inventory,
): Result.Result<void, Refused<RuleRefusal>> =>
  Result.gen(function* () {
    const { before, after, kept, dropsTickets } = change
    if (listing._tag !== "Found") return yield* Result.fail(new Refused({ reason: "listing_not_found" }))
    const [there, here] = [typesOn(after, listing.value, days), typesOn(before, listing.value, days)]
    // A party that breaks a newer rule may still move. One that keeps the rules here must keep them there.
    if (dropsTickets || Result.isSuccess(checkParty(listing.value, here, kept)))
      yield* checkParty(listing.value, there, kept)
    // What was paid in a currency that the listing no longer has cannot be compared with its prices.
    const paidForMinor = readable(checkout.stored.booking).currency === listing.value.currency ? change.paidForMinor : 0
    const [costThere, costHere] = [costAt(there, kept), costAt(here, kept)]
    // Tickets that have no price any more may move only to where nothing is dearer.
    const isDearer = Number.isNaN(costThere + costHere)
      ? there.some((type) => type.priceMinor > priceIn(here, type))
      : costThere > Math.max(costHere, paidForMinor)
    if (isDearer) return yield* Result.fail(new Refused({ reason: "payment_required" }))
  })
