/** The tours that `npm run dev` puts on sale. */
import {
  type Firestore,
  listingCreate,
  type ListingCreateInput,
  listingPublish,
  rebuildCatalog,
  recordExternalBooking,
  setAvailability,
} from "effect-bookings"
import * as Effect from "effect/Effect"
import { getFirestore } from "firebase-admin/firestore"

type Tour = Omit<ListingCreateInput, "organizationId" | "currency" | "timeZone"> & {
  /** It runs on thirty days in a row, from this many days after today. With null it has no dates. */
  readonly firstDay: number | null
  readonly times: ReadonlyArray<string>
  /** The price of an adult on a Saturday. */
  readonly peakMinor?: number
}

const tours: ReadonlyArray<Tour> = [
  {
    slug: "harbour-tour",
    title: "Harbour tour",
    summary: "An hour on the water by boat, past the old docks, the fish market and the fort.",
    priceMinor: 4500,
    ticketTypes: [
      { id: "adult", title: "Adult", priceMinor: 4500 },
      { id: "child", title: "Child", priceMinor: 2000 },
      { id: "infant", title: "Infant", priceMinor: 0, seats: 0, maxCount: 4 },
    ],
    firstDay: 1,
    times: ["10:00", "14:00"],
  },
  {
    slug: "sunset-sail",
    title: "Sunset sail",
    summary: "Two hours on a wooden boat as the sun goes down, with a drink in hand.",
    priceMinor: 7900,
    ticketTypes: [{ id: "adult", title: "Adult", priceMinor: 7900 }],
    firstDay: 2,
    times: ["18:30"],
    peakMinor: 9500,
  },
  {
    slug: "kayak-the-coves",
    title: "Kayak the coves",
    summary: "Paddle to three quiet beaches with a guide, in parties of two to six.",
    priceMinor: 6200,
    minQuantity: 2,
    maxQuantity: 6,
    firstDay: 3,
    times: ["09:00", "13:30"],
  },
  {
    slug: "old-town-walk",
    title: "Old town walk",
    summary: "Ninety minutes of lanes and courtyards, which end at the town's oldest café.",
    priceMinor: 0,
    firstDay: 4,
    times: ["11:00"],
  },
  {
    slug: "whale-watch",
    title: "Whale watch",
    summary: "Half a day at sea by fast boat, out to where the humpbacks feed.",
    priceMinor: 11_000,
    firstDay: 5,
    times: ["08:00"],
  },
  {
    slug: "lighthouse-by-night",
    title: "Lighthouse by night",
    summary: "Cross by boat at sunset, and climb to the lamp as it is lit.",
    priceMinor: 3500,
    firstDay: null,
    times: [],
  },
]

const dateIn = (days: number): string => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10)

const putOnSale = Effect.fnUntraced(function* ({ firstDay, times, peakMinor, ...content }: Tour) {
  const listingId = content.slug
  const owner = { organizationId: "harbour-boats", currency: "usd", timeZone: "America/New_York" }
  yield* listingCreate({ ...content, ...owner, listingId })
  if (firstDay !== null) {
    const days = Array.from({ length: 30 }, (_, day) => dateIn(firstDay + day)).map((date) => {
      const ticketPrices = peakMinor !== undefined && new Date(date).getUTCDay() === 6 ? { adult: peakMinor } : null
      return { date, departures: times.map((startTime) => ({ startTime, capacity: 14, ticketPrices })) }
    })
    yield* setAvailability({ listingId, days })
  }
  yield* listingPublish({ listingId })
})

export const seed: Effect.Effect<void, unknown, Firestore> = Effect.gen(function* () {
  // The host writes this document itself, and the package only reads it.
  const organization = { verified: true, payoutsEnabled: true, stripeAccountId: "acct_harbour" }
  yield* Effect.promise(() => getFirestore().doc("organizations/harbour-boats").set(organization))
  yield* Effect.forEach(tours, putOnSale)
  const party = { listingId: "whale-watch", date: dateIn(5), startTime: "08:00", quantity: 11 }
  yield* recordExternalBooking({ ...party, key: "coach-party", customerId: "desk" })
  // The trigger would do this too, but it starts cold, and the first visit should find every tour.
  yield* rebuildCatalog()
})
