import { expect, it } from "@effect/vitest"
import { Result } from "effect"
import { takeSeats, isConsistent, moveSeats, nextDeparture, offerSeats } from "../../src/domain/inventory/ledger.ts"
import { availabilityOf } from "../../src/index.ts"
import { Dice } from "../../src/testing/simulator/platform/dice.ts"
import { departure } from "../support/seeds.ts"

const day = (date: string, ...departures) => availabilityOf("l").decode(date, 1, { date, departures })
const newYork = { timeZone: "America/New_York", cutoffMinutes: 0, leastSeats: 1 }
const next = (days, now = 0, schedule = newYork) => Result.getOrThrow(nextDeparture(days, schedule, now, true))

it.each([
  ["2026-03-07", "13:00", "2026-03-07T18:00Z"],
  ["2026-03-08", "13:00", "2026-03-08T17:00Z"],
  ["2026-03-08", "02:30", "2026-03-08T07:30Z"],
  ["2026-11-01", "01:30", "2026-11-01T05:30Z"],
])(
  "converts %s %s in New York with the offset in force: a skipped time moves forward, a repeated one is the first",
  (date, startTime, utc) => {
    expect(next([day(date, departure({ startTime }))]).startsAt).toBe(Date.parse(utc))
  },
)

it.each([
  [5, 2, "AVAILABLE"],
  [5, 3, "LIMITED"],
  [4, 2, "AVAILABLE"],
  [4, 3, "LIMITED"],
  [1, 0, "AVAILABLE"],
  [4, 4, "SOLD_OUT"],
])("shows %i seats with %i taken as %s", (capacity, held, availability) =>
  expect(next([day("2026-03-07", departure({ capacity, held }))]).availability).toBe(availability),
)

it("shows the earliest departure by the clock, and not from the moment of its cut-off", () => {
  const days = [day("2026-03-08", departure({ startTime: "02:30" }), departure({ startTime: "03:15" }))]
  const [schedule, cutoff] = [{ ...newYork, cutoffMinutes: 15 }, Date.parse("2026-03-08T07:00Z")]
  expect(next(days, cutoff - 1, schedule)).toMatchObject({ bookableUntil: cutoff })
  expect(next(days, cutoff, schedule)).toMatchObject({ startsAt: Date.parse("2026-03-08T07:30Z") })
})

it("keeps its counts equal to the seats given out, through any sequence of changes", () => {
  const dice = new Dice(7)
  let current = day("2026-03-07", departure())
  const model = { held: 0, booked: 0, capacity: 5 }
  for (let step = 0; step < 3000; step++) {
    const [quantity, startTime] = [dice.between(1, 4), "13:00"]
    const [result, change] = dice.pick([
      [takeSeats(current, { startTime, quantity }, newYork, 0, "held"), { held: model.held + quantity }],
      [
        moveSeats(current, { startTime, quantity, from: "held", to: "booked" }),
        { held: model.held - quantity, booked: model.booked + quantity },
      ],
      [moveSeats(current, { startTime, quantity, from: "booked", to: "free" }), { booked: model.booked - quantity }],
      [offerSeats(current, [{ startTime, capacity: quantity * 2 }]), { capacity: quantity * 2 }],
    ])
    const wanted = { ...model, ...change }
    expect(Result.isSuccess(result)).toBe(
      wanted.held >= 0 && wanted.booked >= 0 && wanted.held + wanted.booked <= wanted.capacity,
    )
    if (Result.isSuccess(result)) [current] = [day("2026-03-07", ...result.success), Object.assign(model, change)]
    expect(current.value.departures[0]).toEqual({ ...model, startTime })
    expect(isConsistent(current.value.departures[0])).toBe(true)
  }
})
