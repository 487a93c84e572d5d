/** With no fault and one request at a time, a request has one right answer. These rules hold only then. */
import { isOurs, sum } from "./books.ts"
import { isDearerOnceRetyped, paidFor } from "./changes.ts"
import type { Evidence, Place, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Asked, isSamePlace, type ModelSale, type Refusal, type Wish } from "./sale.ts"
import { faultsOf, isTrading, pricesOn, saleEndsAt, totalOf, typesOf } from "./shop.ts"

type Grounds = Readonly<Record<string, boolean>>

/** Why a departure may not give these seats. */
const seatGrounds = (evidence: Evidence, place: Place, seats: number, ignoresCutOff: boolean): Grounds => {
  const [listing, departure] = [evidence.read("listings", place.listingId), evidence.departureAt(place)]
  if (listing === undefined || departure === undefined) return { departure_not_found: true }
  return {
    departure_closed: departure.closed === true || (!ignoresCutOff && evidence.now() >= saleEndsAt(place, listing)),
    sold_out: departure.capacity - departure.held - departure.booked < seats,
  }
}

const seatsOf = (listing: RawListing, { tickets }: Wish): number =>
  sum(typesOf(listing), (type) => type.seats * (tickets[type.id] ?? 0))

interface Quote {
  readonly amountMinor: number
  readonly quantity: number
  readonly currency: string
}

/** A quote that was asked for at `since` gives the price, and only for an order that checkout would then have taken. */
export const judgeQuote = (evidence: Evidence, wish: Wish, quote: Quote, since: number): void => {
  const [listing, departure] = [evidence.read("listings", wish.listingId), evidence.departureAt(wish)]
  const isSold =
    listing?.status === "PUBLISHED" &&
    isTrading(evidence, listing) &&
    since < saleEndsAt(wish, listing) &&
    faultsOf(listing, wish.tickets, departure).length === 0 &&
    !Object.values(seatGrounds(evidence, wish, seatsOf(listing, wish), true)).includes(true)
  demand(isSold, "only what is on sale is sold", "A quote was given for", wish)
  const isRight =
    listing?.currency === quote.currency &&
    quote.quantity === seatsOf(listing, wish) &&
    quote.amountMinor === totalOf(wish.tickets, pricesOn(listing, departure))
  demand(isRight, "the price is right", "The quote is", quote)
}

export const judgeOrderRefusal = (evidence: Evidence, customerId: string, wish: Wish, refusal: Refusal): void => {
  const [listing, departure] = [evidence.read("listings", wish.listingId), evidence.departureAt(wish)]
  if (listing === undefined) return
  const priceMinor = totalOf(wish.tickets, pricesOn(listing, departure))
  // The checkout that a new one replaces gives its seats up.
  const ownSeats = sum(evidence.list("bookings"), ({ id, data }) => {
    const isUnpaid = data.status === "PENDING" && evidence.intentOf(id)?.status === "requires_payment_method"
    return wish.payment === "card" && isUnpaid && data.customerId === customerId && isSamePlace(data, wish)
      ? data.quantity
      : 0
  })
  const grounds: Grounds = {
    ...seatGrounds(evidence, wish, seatsOf(listing, wish) - ownSeats, wish.payment === "external"),
    ...Object.fromEntries(faultsOf(listing, wish.tickets, departure).map((fault) => [fault, true])),
    listing_not_published: listing.status !== "PUBLISHED",
    organization_ineligible: !isTrading(evidence, listing),
    payment_required: wish.payment === "free" && priceMinor > 0,
    invalid_input: Number.isNaN(priceMinor),
    nothing_to_pay: wish.payment === "card" && priceMinor === 0,
    price_changed: (wish.expectedAmountMinor ?? priceMinor) !== priceMinor && refusal.amountMinor === priceMinor,
    // The rules of holds judge this one.
    too_many_holds: true,
  }
  demand(grounds[refusal.reason] === true, "a refusal is true", refusal.reason, wish)
}

/** How much more may be promised. It is null where the model makes no sums. */
const leftToPromise = (evidence: Evidence, sale: ModelSale): number | null => {
  const [books, { ledger, isUnclear }] = [evidence.intentOf(sale.id), sale.payment]
  if (books === undefined) return 0
  if (books.received === 0) return sale.priceMinor
  return isUnclear ? null : ledger.roomIn(books) - ledger.owedToCustomer(books)
}

export const judgeRequestRefusal = (evidence: Evidence, sale: ModelSale, asked: Asked, refusal: Refusal): void => {
  const [listing, books] = [evidence.read("listings", sale.place.listingId), evidence.intentOf(sale.id)]
  if (listing === undefined) return
  const { kind, refundMinor, moveTo = sale.place, keeps = sale.tickets } = asked
  const leftMinor = leftToPromise(evidence, sale)
  const costOn = (place: Place): number => totalOf(keeps, pricesOn(listing, evidence.departureAt(place)))
  const faults = faultsOf(listing, keeps, evidence.departureAt(moveTo), sale)
  const seats = totalOf(keeps, sale.seatsPerTicket)
  const grounds: Grounds = {
    ...(!isSamePlace(moveTo, sale.place) && seatGrounds(evidence, moveTo, seats, asked.override === true)),
    ...Object.fromEntries(faults.map((fault) => [fault, true])),
    refund_too_large:
      leftMinor === null ||
      (refusal.amountMinor === leftMinor && (refundMinor === "all" ? leftMinor === 0 : refundMinor > leftMinor)),
    disputed: refundMinor !== 0 && books?.disputes.some(({ status }) => !/^(warning|won)/.test(status)) === true,
    refund_unexplained: refundMinor !== 0 && books?.refunds.some((refund) => !isOurs(refund)) === true,
    not_applicable: kind === "refund" ? books?.received === 0 : sale.status !== "CONFIRMED",
    departure_left: evidence.now() >= sale.departsAt,
    payment_required:
      isDearerOnceRetyped(evidence, sale, listing, moveTo, keeps) ??
      costOn(moveTo) >
        Math.max(
          costOn(sale.place),
          refundMinor === "all" || sale.currency !== listing.currency ? 0 : paidFor(evidence, sale, keeps, refundMinor),
        ),
    invalid_input: seats === 0 || Object.entries(keeps).some(([id, count]) => count > (sale.tickets[id] ?? 0)),
  }
  demand(grounds[refusal.reason] === true, "a refusal is true", refusal.reason, refusal.amountMinor, asked)
}

interface Update {
  readonly booking: string
  readonly refund: {
    readonly refundId: string
    readonly amountMinor: number
    readonly currency: string
    readonly sent: boolean
  } | null
}

export const judgeUpdate = (
  evidence: Evidence,
  sale: ModelSale,
  { kind, refundMinor }: Asked,
  { booking, refund }: Update,
  claimants: ReadonlyArray<string>,
): void => {
  const [rule, books] = ["the host is told the truth", evidence.intentOf(sale.id)]
  demand(booking === sale.status, rule, sale.id, "is", sale.status, "and not", booking)
  if (sale.isStormed || refundMinor === "all") return
  if (refundMinor === 0 || !books?.received) return demand(refund === null, rule, sale.id, refund)
  demand(refund?.amountMinor === refundMinor && refund.currency === sale.currency, rule, sale.id, refund)
  const isBlocked = books.disputes.some(({ status }) => status === "needs_response" || status === "under_review")
  demand(!isBlocked, "nothing is promised that a dispute stops", sale.id)
  // The reversal's webhook can come so soon that its worker wins the lease, and is still sending when the host is answered.
  const isTakenOver = claimants.some((name) => !name.startsWith(`${kind}#`))
  demand(refund?.sent === true || isTakenOver, "a refund is sent at once", sale.id, refund)
}
