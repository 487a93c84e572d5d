import { Effect } from "effect"
import * as Bookings from "../../src/index.ts"
import { dateAfter, listing, organization, seedCapture } from "./seeds.ts"

/** Takes every program down each path that has a query, on whichever store is provided. */
export const runEveryQuery = Effect.fnUntraced(function* (put, stripe) {
  const { status: _, version: __, ...content } = listing({ listingId: "l1" })
  const date = dateAfter(Date.now(), 9)
  yield* Effect.promise(async () => put("organizations/org", organization))
  yield* Bookings.listingCreate(content)
  yield* Bookings.listingUpdate({ listingId: "l1", changes: { timeZone: "Asia/Tokyo" } })
  yield* Bookings.listingPublish({ listingId: "l1" })
  yield* Effect.promise(async () =>
    put(`listings/l1/availability/${date}`, {
      date,
      departures: [{ startTime: "10:00", capacity: 2, held: 1, booked: 0 }],
    }),
  )
  const id = yield* Effect.promise(() => seedCapture(put, stripe, "s1"))
  yield* Effect.all([
    Bookings.handleStripeWebhook(
      stripe.sign({ type: "payment_intent.succeeded", livemode: false, data: { object: { id } } }),
    ),
    Bookings.redriveCaptures,
    Bookings.reconcilePayments,
    Bookings.sweepCatalog,
    Bookings.rebuildCatalog(),
    Bookings.rebuildCatalog({ listingId: "l1" }),
    Bookings.refreshOrganization({ organizationId: "org" }),
    Bookings.listIncidents,
    Bookings.listBookings({ listingId: "l1", date }),
    Bookings.listBookings({ listingId: "l1", date, startTime: "10:00" }),
    Bookings.findBookings({ reference: "K7QM-29XF" }),
    Bookings.inspectCheckout({ sagaId: "s1" }),
    Bookings.checkRecords(),
    Bookings.checkRecords({ since: date }),
    Bookings.cancelDeparture({ listingId: "l1", date, startTime: "10:00" }),
  ])
})
