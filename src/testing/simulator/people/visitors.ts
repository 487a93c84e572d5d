/** People who only look: at the calendar, at a manifest, and for a booking by its reference. */
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { findBookings } from "../../../programs/storefront/find-bookings.ts"
import { getAvailability } from "../../../programs/storefront/get-availability.ts"
import { listBookings } from "../../../programs/storefront/list-bookings.ts"
import { demand } from "../model/rule.ts"
import { expectedCalendar, isTrading } from "../model/shop.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"

/** It must be called while no fault is on and nothing else is happening. */
export const browse = Effect.fnUntraced(function* (platform: Platform): Effect.fn.Return<void> {
  const [dice, { evidence, sales }] = [platform.diceOf("visitor"), platform.model]
  const { timetable } = platform.calendar
  for (const { id: listingId, data: listing } of evidence.list("listings")) {
    const [from, to] = [dice.pick(timetable.slice(0, 2)).date, dice.pick(timetable.slice(2)).date]
    const calendarNow = () =>
      listing.status === "PUBLISHED" && isTrading(evidence, listing)
        ? expectedCalendar(evidence, listingId, listing).filter(({ date }) => date >= from && date <= to)
        : null
    // A sale may end while the request runs.
    const before = calendarNow()
    const shown = yield* askUntilAnswered(platform, "visitor", getAvailability({ listingId, from, to }))
    const isRight = isDeepStrictEqual(shown, before) || isDeepStrictEqual(shown, calendarNow())
    demand(isRight, "the calendar is right", listingId, "should show", before)
  }
  if (sales.size === 0) return
  const { id, place } = dice.pick([...sales.values()])
  const startTime = dice.chance(0.5) ? place.startTime : undefined
  const manifest = yield* askUntilAnswered(platform, "visitor", listBookings({ ...place, startTime }))
  const expected = [...sales.values()]
    .filter(
      ({ status, place: { listingId, date } }) =>
        status === "CONFIRMED" && listingId === place.listingId && date === place.date,
    )
    .filter((sale) => (startTime ?? sale.place.startTime) === sale.place.startTime)
    .map((sale) => `${sale.id} ${sale.seats}`)
  const listed = manifest?.map(({ sagaId, quantity }) => `${sagaId} ${quantity}`)
  demand(isDeepStrictEqual(listed?.toSorted(), expected.toSorted()), "the manifest is right", place, listed)
  const isInOrder = (manifest ?? []).every((each, index, all) => {
    const { startTime: time, createdAt } = all[index - 1] ?? each
    return time < each.startTime || (time === each.startTime && (createdAt ?? 0) <= (each.createdAt ?? 0))
  })
  demand(isInOrder, "the manifest is right", place, "is out of order")
  const reference = evidence.read("bookings", id)?.reference.toLowerCase() ?? ""
  const found = yield* askUntilAnswered(platform, "visitor", findBookings({ reference }))
  demand(found?.length === 1 && found[0]?.sagaId === id, "a booking is found by its reference", id)
})
