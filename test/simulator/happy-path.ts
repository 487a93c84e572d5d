import { Effect, Result } from "effect"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { cancelBooking } from "../../src/index.ts"
import { askUntilAnswered } from "../../src/testing/simulator/people/ask.ts"
import { buy } from "../../src/testing/simulator/people/buyers.ts"
import { openListing } from "../../src/testing/simulator/people/sellers.ts"
import { usualCalendar } from "../../src/testing/simulator/platform/calendar.ts"
import { Platform } from "../../src/testing/simulator/platform/platform.ts"
import { playToEnd } from "../../src/testing/simulator/run.ts"
import { sweepAfter } from "../../src/testing/simulator/platform/sweeps.ts"
import { windDown } from "../../src/testing/simulator/wind-down.ts"

/**
 * One listing and one buyer, who pays and later cancels. The only fault is the death of whoever makes the given call.
 */
export const simulateHappyPath = (kill) => {
  const platform = new Platform(1, Result.getOrThrow(makePolicy({ feeBps: 1000 })))
  platform.kill = kill
  let calls = 0
  const script = Effect.gen(function* () {
    const schedule = usualCalendar.timetable.slice(1)
    yield* openListing(platform, { listingId: "tour", hasTickets: false, capacity: 5, schedule, isEstablished: false })
    const { sagaId, paymentIntentId } = yield* buy(platform, "buyer-1", {
      listingId: "tour",
      ...schedule[0],
      tickets: { standard: 2 },
      payment: "card",
    })
    platform.atStripe("customer", "pays", (stripe) => stripe.authorize(paymentIntentId))
    for (let sweeps = 0; sweeps < 3; sweeps++)
      yield* sweepAfter(platform, 600_000, ...(platform.stripe.captures.length === 0 ? ["reconcile", "redrive"] : []))
    const asked = { kind: "cancel", cause: "customer", refundMinor: 1000, borneBy: "organization" }
    yield* askUntilAnswered(platform, "cancel", cancelBooking({ sagaId, cause: "customer", refundMinor: 1000 }), asked)
    yield* Effect.sleep("1 minute")
    calls = platform.calls
    yield* windDown(platform)
  })
  const violation = playToEnd(platform, 1, script)
  const { refunded, transfer } = platform.stripe.intents().find(({ received }) => received > 0) ?? {}
  const books = { captures: platform.stripe.captures.length, refunded, reversed: transfer?.reversed }
  return { calls, result: { violation: violation?.detail, kills: platform.reached["fault: worker killed"], ...books } }
}
