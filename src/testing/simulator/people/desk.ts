/** A ticket desk, whose one instance both frees seats and sells them. */
import * as Effect from "effect/Effect"
import { availabilityOf } from "../../../domain/inventory/documents.ts"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import { cancelBooking } from "../../../programs/refunds/cancel-booking.ts"
import { Firestore } from "../../../services/Firestore.ts"
import { countsIn } from "../model/seats.ts"
import type { Platform } from "../platform.ts"
import { askUntilAnswered } from "./ask.ts"
import { demandAsTold, order } from "./buyers.ts"

/**
 * Cancels a booking and sells as many seats to a walk-up. The day is kept busy until both are waiting for it, so that
 * they share a commit and cancel out. The departure is sometimes closed just as that commit is on its way.
 */
export const resell = Effect.fnUntraced(function* (platform: Platform, sagaId: string): Effect.fn.Return<void> {
  const { dice, model, weather } = platform
  const booking = model.evidence.read("bookings", sagaId)
  if (booking === undefined) return
  const place = { listingId: booking.listingId, date: booking.date, startTime: booking.startTime }
  const [customerId, wish] = [`buyer-after-${sagaId}`, { ...place, tickets: countsIn(booking), payment: "external" }]
  model.wishes.set(customerId, wish)

  const busyMs = 8 * weather.slowestCallMs
  const day = availabilityOf(place.listingId).doc(place.date)
  const atTheDesk = Effect.all(
    {
      busy: Firestore.use((store) => store.oneAtATime(day)(Effect.sleep(busyMs))),
      canceled: Effect.ignore(cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })),
      sold: order(customerId, wish),
    },
    { concurrency: 3 },
  )
  if (dice.chance(0.5)) {
    platform.time.after(busyMs - dice.between(0, weather.slowestCallMs), () =>
      platform.spawn("seller", Effect.ignore(updateDeparture({ ...place, closed: true }))),
    )
  }
  const answer = yield* askUntilAnswered(platform, "desk", atTheDesk)
  if (answer !== null) demandAsTold(platform, answer.sold)
})
