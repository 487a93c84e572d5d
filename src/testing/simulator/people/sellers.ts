/** What organizations do: they open listings, edit them, change their departures, and sometimes call one off. */
import * as Effect from "effect/Effect"
import { minuteMs, secondMs } from "../../../domain/base/time.ts"
import type { SetAvailabilityInput } from "../../../domain/catalog/availability-input.ts"
import type { ListingCreateInput, ListingUpdateInput } from "../../../domain/catalog/listing-input.ts"
import type { DocumentData } from "../../../domain/store/collection.ts"
import { listingCreate } from "../../../programs/listings/listing-create.ts"
import { listingPause, listingResume } from "../../../programs/listings/listing-pause.ts"
import { listingPublish } from "../../../programs/listings/listing-publish.ts"
import { listingUpdate } from "../../../programs/listings/listing-update.ts"
import { setAvailability } from "../../../programs/listings/set-availability.ts"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import { cancelDeparture } from "../../../programs/refunds/cancel-departure.ts"
import type { TestServices } from "../../world.ts"
import type { Place } from "../model/evidence.ts"
import { demand } from "../model/rule.ts"
import { dayMs, mostSkewMs } from "../model/sale.ts"
import { leavesAt } from "../model/shop.ts"
import { privateMark } from "../model/signals.ts"
import type { Calendar } from "../platform/calendar.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"

const farDate = "2027-06-01"

const ticketTypes = [
  { id: "child", title: "Child", priceMinor: 1999, accompanied: true },
  { id: "adult", title: "Adult", priceMinor: 4500 },
  { id: "infant", title: "Infant", priceMinor: 0, seats: 0, maxCount: 1 },
  { id: "carer", title: "Carer", priceMinor: 0 },
  { id: "guide", title: "Guide", priceMinor: 0, accompanied: false },
  { id: "cabin", title: "Cabin", priceMinor: 12_000, seats: 3 },
]

export const organization = (listingId: string, payoutsEnabled: boolean): DocumentData => ({
  verified: true,
  payoutsEnabled,
  stripeAccountId: `acct_${listingId}`,
})

export interface Offer {
  readonly listingId: string
  readonly hasTickets: boolean
  readonly capacity: number
  /** The part of the timetable that it sells. */
  readonly schedule: Calendar["timetable"]
  /** The price that its departures have of their own, for the ticket that most orders include. */
  readonly peakMinor?: number | undefined
  /** The same for its last two departures alone, so that a move may be to a dearer one. */
  readonly lastMinor?: number | undefined
  /**
   * It was published before the run began. Most are, since opening a listing would otherwise be a fifth of each run.
   */
  readonly isEstablished: boolean
  readonly currency?: string
  readonly onBehalfOf?: boolean
  readonly rules?: Pick<ListingCreateInput, "cutoffMinutes" | "minQuantity" | "maxQuantity">
}

const putEstablished = (
  { database, time }: Platform,
  listingId: string,
  listing: DocumentData,
  days: SetAvailabilityInput["days"],
): void => {
  const createdAt = new Date(time.now)
  database.put(`listings/${listingId}`, { ...listing, status: "PUBLISHED", version: 2 })
  database.put(`slugs/${listingId}`, { listingId })
  for (const { date, departures } of days) {
    database.put(`listings/${listingId}/availability/${date}`, {
      date,
      departures: departures.map((each) => ({ ...each, held: 0, booked: 0 })),
    })
  }
  database.put(`outbox/published-${listingId}`, {
    type: "listing.published",
    payload: { listingId, slug: listingId, version: 2 },
    createdAt,
  })
  // The daily round has just been, so it cannot hide a refresh that is missing.
  database.put("sweepCursors/round", { at: createdAt, afterId: null })
}

export const openListing = Effect.fnUntraced(function* (
  platform: Platform,
  {
    listingId,
    hasTickets,
    capacity,
    schedule,
    peakMinor,
    lastMinor,
    rules,
    isEstablished,
    currency = "usd",
    onBehalfOf = false,
  }: Offer,
): Effect.fn.Return<void> {
  platform.database.put(`organizations/of-${listingId}`, { ...organization(listingId, true), onBehalfOf })
  const content = {
    title: `${privateMark} walk`,
    summary: privateMark,
    priceMinor: 2000,
    currency,
    timeZone: platform.calendar.timeZone,
    ...rules,
  }
  const ownPrices = (departure: (typeof schedule)[number]) => {
    const priceMinor = schedule.slice(-2).includes(departure) ? (lastMinor ?? peakMinor) : peakMinor
    return priceMinor !== undefined && { ticketPrices: { [hasTickets ? "adult" : "standard"]: priceMinor } }
  }
  const days = [...new Set(schedule.map(({ date }) => date))].map((date) => ({
    date,
    departures: schedule
      .filter((each) => each.date === date)
      .map((each) => ({ startTime: each.startTime, capacity, ...ownPrices(each) })),
  }))
  const listing = { ...content, ...(hasTickets && { ticketTypes }), slug: listingId, organizationId: `of-${listingId}` }
  if (isEstablished)
    return putEstablished(platform, listingId, { ...listing, ...(hasTickets && { hasTicketTypes: true }) }, days)
  const steps: ReadonlyArray<Effect.Effect<unknown, unknown, TestServices>> = [
    listingCreate({ ...listing, listingId }),
    setAvailability({ listingId, days }),
    listingPublish({ listingId }),
  ]
  for (const step of steps) yield* askUntilAnswered(platform, "seller", step)
})

export const runSeller = Effect.fnUntraced(function* (
  platform: Platform,
  { listingId, hasTickets, schedule }: Offer,
): Effect.fn.Return<void> {
  const [dice, { database }] = [platform.diceOf(`seller ${listingId}`), platform]
  const ask = (program: Effect.Effect<unknown, unknown, TestServices>): Effect.Effect<unknown> =>
    platform.request("seller", program)
  const pause = (): Effect.Effect<void> => Effect.sleep(dice.between(0, dice.pick([300, 5 * minuteMs])))
  const inTurn = (first: Effect.Effect<unknown, unknown, TestServices>, second: typeof first) =>
    Effect.all([ask(first), pause(), ask(second)])
  const edit = (changes: ListingUpdateInput["changes"]) =>
    inTurn(listingUpdate({ listingId, changes }), listingPublish({ listingId }))
  const put = (path: string, data: DocumentData) => Effect.sync(() => database.put(path, data))
  const farDayWith = (held: number) =>
    put(`listings/${listingId}/availability/${farDate}`, {
      date: farDate,
      departures: [{ startTime: "10:20", capacity: 3, held, booked: 0 }],
    })

  for (let times = dice.pick([0, 0, 0, 0, 1, 1, 1, 3]); times > 0; times--) {
    yield* pause()
    const departure = { listingId, ...dice.pick(schedule) }
    const departures = dice.chance(0.2)
      ? []
      : [{ startTime: departure.startTime, capacity: dice.between(0, 5), closed: dice.chance(0.2) }]
    const moves: ReadonlyArray<() => Effect.Effect<unknown>> = [
      () => edit({ priceMinor: dice.between(10, 30) * 100 }),
      () => edit({ timeZone: platform.calendar.twinZone }),
      () => inTurn(listingPause({ listingId }), listingResume({ listingId })),
      () => ask(listingUpdate({ listingId, changes: { title: `${privateMark} ${times}` } })),
      () => ask(setAvailability({ listingId, days: [{ date: departure.date, departures }] })),
      () =>
        ask(
          updateDeparture({
            ...departure,
            ticketPrices: { [hasTickets ? "adult" : "standard"]: dice.between(30, 60) * 100 },
          }),
        ),
      () => ask(updateDeparture({ ...departure, closed: true })),
      () => ask(updateDeparture({ ...departure, capacity: dice.between(1, 6) })),
      () => put(`organizations/of-${listingId}`, organization(listingId, dice.chance(0.3))),
      () => Effect.all([farDayWith(9), edit({ summary: `${privateMark} ${times}` }), pause(), farDayWith(0)]),
    ]
    yield* dice.pick(moves)()
  }
})

/** A storm takes the departure that most of the run's buyers want. */
export const callOff = Effect.fnUntraced(function* (platform: Platform, departure: Place): Effect.fn.Return<void> {
  const dice = platform.diceOf("storm")
  yield* Effect.sleep(dice.between(0, dice.pick([5 * secondMs, 12 * minuteMs])))
  // Some storms take the network with them, so that some of the departure's checkouts are canceled and others are not.
  const { weather } = platform
  if (dice.chance(0.4)) platform.weather = { ...weather, requestLost: 0.5 }
  yield* platform.request("storm", cancelDeparture(departure))
  platform.weather = weather
})

/** Somebody cancels the first departure more than a day after it has left, which only staff may do. */
export const callOffLate = (platform: Platform, listingId: string): Effect.Effect<unknown> => {
  const override = platform.diceOf("storm").chance(0.25)
  const calledOff = platform.calendar.timetable
    .slice(0, 1)
    .map((when) => cancelDeparture({ listingId, ...when, override }))
  return askUntilAnswered(platform, override ? "staff" : "storm", Effect.all(calledOff), null, ({ reason }) => {
    platform.count(`storm refused: ${reason}`)
    const { timetable, timeZone } = platform.calendar
    const isLate = timetable.some((when) => platform.time.now + mostSkewMs > leavesAt(when, timeZone) + dayMs)
    demand(reason !== "departure_left" || (isLate && !override), "a refusal is true", reason, { isLate, override })
  })
}
