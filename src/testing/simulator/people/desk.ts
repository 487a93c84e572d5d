/** A ticket desk, whose one instance both frees seats and sells them. */
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import { cancelBooking } from "../../../programs/refunds/cancel-booking.ts"
import { SeatQueues } from "../../../programs/seats/day-commit.ts"
import { countsIn } from "../model/seats.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"
import { demandAsTold, order } from "./buyers.ts"

/** Holds back the program's changes of seats for a time, and then lets them all join their queues at once. */
const afterBusyDay = Effect.fnUntraced(function* <A, E, R>(busyMs: number, program: Effect.Effect<A, E, R>) {
  const [seats, isFree] = [yield* SeatQueues, yield* Latch.make()]
  yield* Effect.forkChild(Effect.delay(isFree.open, busyMs))
  return yield* Effect.provideService(program, SeatQueues, {
    commit: (change) => isFree.whenOpen(seats.commit(change)),
  })
})

/**
 * Cancels a booking and sells as many seats to a walk-up. The day is kept busy until both are waiting for it, so that
 * they could share a commit and cancel out. The departure is sometimes closed just as that commit is on its way.
 */
export const resell = Effect.fnUntraced(function* (platform: Platform, sagaId: string): Effect.fn.Return<void> {
  const [dice, { model, weather }] = [platform.diceOf("desk"), platform]
  const booking = model.evidence.read("bookings", sagaId)
  if (booking === undefined) return
  const place = { listingId: booking.listingId, date: booking.date, startTime: booking.startTime }
  const [customerId, wish] = [`buyer-after-${sagaId}`, { ...place, tickets: countsIn(booking), payment: "external" }]
  model.wishes.set(customerId, wish)

  const busyMs = 8 * weather.slowestCallMs
  const atTheDesk = Effect.all(
    {
      canceled: Effect.ignore(cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })),
      sold: order(customerId, wish),
    },
    { concurrency: 2 },
  )
  if (dice.chance(0.5)) {
    platform.time.after(busyMs - dice.between(0, weather.slowestCallMs), () =>
      platform.spawn("seller", Effect.ignore(updateDeparture({ ...place, closed: true }))),
    )
  }
  const answer = yield* askUntilAnswered(platform, "desk", afterBusyDay(busyMs, atTheDesk))
  if (answer !== null) demandAsTold(platform, answer.sold)
})
