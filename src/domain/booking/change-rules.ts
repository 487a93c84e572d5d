/** A change obeys the rules of a sale, so that nobody gets by changing what they could not have bought. */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import type { Listing } from "../catalog/documents.ts"
import { ticketTypesOn } from "../catalog/offer.ts"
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
  /** The payment's money, with this change's own refund in it. */
  readonly moneyBack: MoneyBack | null
}

/** What the tickets cost on a departure now. A type that it does not sell counts at the price that was paid. */
const costOn = (
  { date, startTime }: Seats,
  kept: Change["kept"],
  listing: Listing,
  days: Inventory["days"],
): number => {
  const departure = days
    .flatMap((day) => (day.ref.id === date ? (readable(day).departures ?? []) : []))
    .find((each) => each.startTime === startTime)
  const types = departure === undefined ? [] : ticketTypesOn(listing, departure)
  return totalPriceOf(
    kept.map((line) => ({
      ...line,
      priceMinor: types.find(({ id }) => id === line.id)?.priceMinor ?? line.priceMinor,
    })),
  )
}

/** Whatever changes have returned beyond the price of the tickets that they dropped was returned for these. */
const paidFor = ({ stored }: SoundCheckout, { kept, moneyBack }: Change): number => {
  const forChanges = moneyBack === null ? [] : standingsOf(moneyBack).filter(({ promise }) => promise.isForChange)
  const returnedMinor = Num.sumAll(forChanges.map(({ paidMinor, owedMinor }) => paidMinor + owedMinor))
  return Math.min(totalPriceOf(kept), (readable(stored.booking).amountMinor ?? 0) - returnedMinor)
}

export type RuleRefusal = PartyRefusal | "payment_required" | "listing_not_found"

export const checkChange = (
  checkout: SoundCheckout,
  change: Change,
  { listing, days }: Inventory,
): Result.Result<void, Refused<RuleRefusal>> =>
  Result.gen(function* () {
    const { before, after, kept, dropsTickets } = change
    if (listing._tag !== "Found") return yield* Result.fail(new Refused({ reason: "listing_not_found" }))
    if (dropsTickets) yield* checkParty(listing.value, kept)
    const [there, here] = [costOn(after, kept, listing.value, days), costOn(before, kept, listing.value, days)]
    if (there > here && there > paidFor(checkout, change))
      return yield* Result.fail(new Refused({ reason: "payment_required" }))
  })
