/** The capacity ledger: every rule about a day's counters is here, and nowhere else. */
import * as Result from "effect/Result"
import { type RefusalReason, Refused } from "../base/errors.ts"
import { withoutUndefined } from "../base/fields.ts"
import { type Instant, instantOf, minuteMs } from "../base/time.ts"
import { documentPath, type Existing, type Ref } from "../store/collection.ts"
import type { Day, Departure } from "./documents.ts"

/** What the ledger needs to know about a listing in order to tell what can be booked. */
export interface SaleRules {
  readonly timeZone: string
  readonly cutoffMinutes: number | null
  /** The fewest seats that an order can take. A departure with fewer left is sold out. */
  readonly leastSeats: number
}

/** The earliest departure that can be booked. */
export interface NextDeparture {
  readonly availability: "AVAILABLE" | "LIMITED" | "SOLD_OUT"
  readonly remainingCapacity: number
  readonly serviceDate: string | null
  readonly startsAt: Instant | null
  readonly bookableUntil: Instant | null
  readonly departure: Departure | null
}

/** The most days that one projection reads, or one call sets. */
export const maxDays: number = 366

const isCount = (count: number): boolean => Number.isSafeInteger(count) && count >= 0

const seatsLeft = ({ capacity, held, booked }: Departure): number => capacity - held - booked

export const isConsistent = (departure: Departure): boolean =>
  isCount(departure.capacity) && isCount(departure.held) && isCount(departure.booked) && seatsLeft(departure) >= 0

/** A day as it was read, or as it stands after changes that have not been committed yet. */
export type LedgerDay =
  | { readonly _tag: "Found"; readonly ref: Ref<Day>; readonly value: Day }
  | { readonly _tag: "Missing" | "Undecodable"; readonly ref: Ref<Day> }

export const withDepartures = ({ ref }: LedgerDay, departures: ReadonlyArray<Departure>): LedgerDay => ({
  _tag: "Found",
  ref,
  value: { date: ref.id, departures },
})

export const isCanceled = (departure: Departure): boolean => departure.canceledForGood === true
const isClosed = (departure: Departure): boolean => departure.closed === true || isCanceled(departure)

/** A day is filed under its own date, and no two of its departures share a time. */
export const isWellFormed = <D extends LedgerDay>(day: D): day is Extract<D, { _tag: "Found" }> =>
  day._tag === "Found" &&
  day.value.date === day.ref.id &&
  new Set(day.value.departures.map(({ startTime }) => startTime)).size === day.value.departures.length

const inconsistent = (day: LedgerDay): Refused<"day_inconsistent"> =>
  new Refused({ reason: "day_inconsistent", field: documentPath(day.ref) })

export const departureStatuses = ["AVAILABLE", "LIMITED", "SOLD_OUT", "CLOSED"] as const

/** Where one departure's sale stands. */
interface SaleState {
  readonly status: (typeof departureStatuses)[number]
  readonly remainingCapacity: number
  readonly startsAt: Instant
  readonly bookableUntil: Instant
}

/** The one rule for what can be booked. The catalogue, the calendar and every sale go by it. */
const saleStateOf = (day: LedgerDay, departure: Departure, rules: SaleRules, now: Instant): SaleState => {
  const startsAt = instantOf(day.ref.id, departure.startTime, rules.timeZone)
  const bookableUntil = startsAt - (rules.cutoffMinutes ?? 0) * minuteMs
  const remainingCapacity = isConsistent(departure) ? seatsLeft(departure) : 0
  const isOnSale = isConsistent(departure) && !isClosed(departure) && now < bookableUntil
  const fullness =
    remainingCapacity < rules.leastSeats
      ? "SOLD_OUT"
      : remainingCapacity * 2 < departure.capacity
        ? "LIMITED"
        : "AVAILABLE"
  return { status: isOnSale ? fullness : "CLOSED", remainingCapacity, startsAt, bookableUntil }
}

/**
 * Each of a day's departures with the state of its sale, in the order in which they leave. Nothing is sold on a malformed day.
 */
export const saleStatesOn = (
  day: LedgerDay,
  rules: SaleRules,
  now: Instant,
): ReadonlyArray<SaleState & { readonly departure: Departure }> => {
  const closed = isWellFormed(day) ? {} : ({ status: "CLOSED" } as const)
  return (day._tag === "Found" ? day.value.departures : [])
    .map((departure) => ({ ...saleStateOf(day, departure, rules, now), ...closed, departure }))
    .toSorted((a, b) => a.startsAt - b.startsAt)
}

/** What an experience shows when no departure can be booked. */
export const soldOut: NextDeparture = {
  availability: "SOLD_OUT",
  remainingCapacity: 0,
  serviceDate: null,
  startsAt: null,
  bookableUntil: null,
  departure: null,
}

/** What an experience shows while it is withdrawn. */
export const offSale: Pick<NextDeparture, "availability" | "bookableUntil"> = {
  availability: "SOLD_OUT",
  bookableUntil: null,
}

export const earliestBookable = (day: LedgerDay, rules: SaleRules, now: Instant): NextDeparture | undefined => {
  // Finding an instant is slow, so departures that could not be booked at any time are left out first.
  const candidates =
    day._tag === "Found"
      ? day.value.departures.filter((each) => !isClosed(each) && seatsLeft(each) >= rules.leastSeats)
      : []
  for (const { status, ...state } of saleStatesOn(withDepartures(day, candidates), rules, now)) {
    if (status === "AVAILABLE" || status === "LIMITED")
      return { ...state, availability: status, serviceDate: day.ref.id }
  }
  return undefined
}

/**
 * The earliest bookable departure among `days`, which are in date order, or else the date of the first inconsistent
 * day. Counts are never clamped. Unless `checkEveryDay` is set, it looks no further than the departure that it finds.
 */
export const nextDeparture = (
  days: ReadonlyArray<Existing<Day>>,
  rules: SaleRules,
  now: Instant,
  checkEveryDay: boolean,
): Result.Result<NextDeparture, string> => {
  let next: NextDeparture | undefined
  for (const day of days) {
    if (!isWellFormed(day) || !day.value.departures.every(isConsistent)) return Result.fail(day.ref.id)
    next ??= earliestBookable(day, rules, now)
    if (next !== undefined && !checkEveryDay) break
  }
  return Result.succeed(next ?? soldOut)
}

/** A day's departures after a change, or the reason why the change cannot be made. */
type Changed<Reason extends RefusalReason = never> = Result.Result<
  ReadonlyArray<Departure>,
  Refused<Reason | "day_inconsistent">
>

/** Why a departure cannot give the seats that were asked for. */
export type NoSeats = "departure_not_found" | "departure_closed" | "sold_out"

const replacing = (day: Day, changed: Departure): ReadonlyArray<Departure> =>
  day.departures.map((departure) => (departure.startTime === changed.startTime ? changed : departure))

interface Wanted {
  readonly startTime: string
  readonly quantity: number
}

interface OneDeparture {
  readonly departure: Departure
  /** The day's departures with this one changed. */
  readonly replacedBy: (changed: Departure) => ReadonlyArray<Departure>
}

export const findDeparture = (
  day: LedgerDay,
  startTime: string,
): Result.Result<OneDeparture, Refused<"departure_not_found" | "day_inconsistent">> => {
  if (day._tag === "Missing") return Result.fail(new Refused({ reason: "departure_not_found" }))
  if (!isWellFormed(day)) return Result.fail(inconsistent(day))
  const departure = day.value.departures.find((each) => each.startTime === startTime)
  return departure === undefined
    ? Result.fail(new Refused({ reason: "departure_not_found" }))
    : Result.succeed({ departure, replacedBy: (changed) => replacing(day.value, changed) })
}

/** The day's departures with `quantity` more seats held or booked, if that departure is on sale and has them. */
export const takeSeats = (
  day: LedgerDay,
  wanted: Wanted,
  rules: SaleRules,
  now: Instant,
  as: "held" | "booked",
): Changed<NoSeats> =>
  Result.flatMap(findDeparture(day, wanted.startTime), ({ departure, replacedBy }): Changed<NoSeats> => {
    if (!isConsistent(departure)) return Result.fail(inconsistent(day))
    if (saleStateOf(day, departure, rules, now).status === "CLOSED")
      return Result.fail(new Refused({ reason: "departure_closed" }))
    if (seatsLeft(departure) < wanted.quantity) return Result.fail(new Refused({ reason: "sold_out" }))
    return Result.succeed(replacedBy({ ...departure, [as]: departure[as] + wanted.quantity }))
  })

/** Staff sell in person as if it were this early, so no cut-off applies. A closed or full departure still refuses them. */
export const beforeAnyCutoff: Instant = -Infinity

/** The day's departures with this one off sale for good. Its counters stay, and fall as its checkouts are canceled. */
export const markCanceled = (day: LedgerDay, startTime: string): Changed<"departure_not_found"> =>
  Result.map(findDeparture(day, startTime), ({ departure, replacedBy }) =>
    replacedBy({ ...departure, closed: true, canceledForGood: true }),
  )

/** How a day's counters count a seat. A free seat is one that neither of them counts. */
export type SeatCount = "held" | "booked" | "free"

export interface SeatMove extends Wanted {
  readonly from: "held" | "booked"
  readonly to: "booked" | "free"
}

/**
 * Moves seats that a checkout already has. Such a move cannot oversell, so it checks only that they had been counted.
 */
export const moveSeats = (day: LedgerDay, { startTime, quantity, from, to }: SeatMove): Changed => {
  if (!isWellFormed(day)) return Result.fail(inconsistent(day))
  const departure = day.value.departures.find((candidate) => candidate.startTime === startTime)
  if (departure === undefined) return Result.fail(inconsistent(day))
  const taken = { ...departure, [from]: departure[from] - quantity }
  const moved = to === "booked" ? { ...taken, booked: taken.booked + quantity } : taken
  return isCount(moved.held) && isCount(moved.booked)
    ? Result.succeed(replacing(day.value, moved))
    : Result.fail(inconsistent(day))
}

const seatsLeftOn = (day: LedgerDay): ReadonlyArray<number> =>
  day._tag === "Found" ? day.value.departures.map(seatsLeft) : []

/** Whether the second of two steps takes seats on a departure where the first freed some, or the other way round. */
export const freesAndTakes = (start: LedgerDay, middle: LedgerDay, end: LedgerDay): boolean => {
  const [before, after] = [seatsLeftOn(start), seatsLeftOn(end)]
  return seatsLeftOn(middle).some(
    (left, index) => (left - (before[index] ?? left)) * ((after[index] ?? left) - left) < 0,
  )
}

const isInUse = ({ held, booked }: Departure): boolean => held !== 0 || booked !== 0

const seatsInUse = (day: LedgerDay, { startTime }: Departure): Refused<"seats_in_use"> =>
  new Refused({ reason: "seats_in_use", field: `${day.ref.id} ${startTime}` })

interface Offered {
  readonly startTime: string
  readonly capacity: number
  readonly closed?: boolean | undefined
  readonly ticketPrices?: Readonly<Record<string, number>> | null | undefined
}

/**
 * The day's departures as `offered` lists them. It never changes `held` or `booked`, or cuts capacity below their sum.
 */
export const offerSeats = (day: LedgerDay, offered: ReadonlyArray<Offered>): Changed<"seats_in_use"> => {
  if (day._tag !== "Missing" && !isWellFormed(day)) return Result.fail(inconsistent(day))
  const before = new Map(day._tag === "Found" ? day.value.departures.map((each) => [each.startTime, each]) : [])
  const listed = offered.map(({ startTime, capacity, ...optional }): Departure => {
    const kept = before.get(startTime) ?? { held: 0, booked: 0 }
    before.delete(startTime)
    const changed = { ...kept, startTime, capacity, ...withoutUndefined(optional) }
    return isCanceled(changed) ? { ...changed, closed: true } : changed
  })
  // A canceled departure is kept even if it is left out, since otherwise it could be added again and go back on sale.
  const dropped = [...before.values()]
  const after = [...listed, ...dropped.filter(isCanceled)]
  if (!after.every(({ held, booked }) => isCount(held) && isCount(booked))) return Result.fail(inconsistent(day))
  const squeezed =
    after.find((departure) => seatsLeft(departure) < 0) ?? dropped.find((each) => isInUse(each) && !isCanceled(each))
  return squeezed === undefined
    ? Result.succeed(after.toSorted((a, b) => (a.startTime < b.startTime ? -1 : 1)))
    : Result.fail(seatsInUse(day, squeezed))
}

/** The day's departures with one of them changed, under the same rules. A canceled departure cannot be opened again. */
export const reofferSeats = (
  day: LedgerDay,
  change: Omit<Offered, "capacity"> & { readonly capacity?: number | undefined },
): Changed<"seats_in_use" | "departure_not_found" | "departure_closed"> =>
  Result.flatMap(
    findDeparture(day, change.startTime),
    ({ departure, replacedBy }): Changed<"seats_in_use" | "departure_closed"> => {
      if (isCanceled(departure) && change.closed === false)
        return Result.fail(new Refused({ reason: "departure_closed" }))
      const changed = { ...departure, ...withoutUndefined(change) }
      if (!isCount(changed.held) || !isCount(changed.booked)) return Result.fail(inconsistent(day))
      return seatsLeft(changed) < 0 ? Result.fail(seatsInUse(day, changed)) : Result.succeed(replacedBy(changed))
    },
  )

/**
 * Whether anyone has a seat on a departure that has yet to leave. A day that does not decode is assumed to have one.
 */
export const hasFutureSeats = (day: Existing<Day>, timeZone: string, now: Instant): boolean =>
  day._tag === "Undecodable" ||
  day.value.departures.some((each) => isInUse(each) && instantOf(day.value.date, each.startTime, timeZone) > now)
