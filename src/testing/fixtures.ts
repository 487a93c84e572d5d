import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { dayMs, localDate } from "../domain/base/time.ts"
import type { Seats } from "../domain/booking/documents.ts"
import type { ListingCreateInput } from "../domain/catalog/listing-input.ts"
import { listingCreate } from "../programs/listings/listing-create.ts"
import { listingPublish } from "../programs/listings/listing-publish.ts"
import { setAvailability } from "../programs/listings/set-availability.ts"
import { type TestServices, TestWorld } from "./world.ts"

export interface TourOptions extends Partial<ListingCreateInput> {
  /** Five, unless given. */
  readonly capacity?: number
  /** How far off its one departure is. Thirty, unless given. */
  readonly inDays?: number
}

/** The part of a checkout's input that names a departure. */
export type TourDeparture = Omit<Seats, "quantity">

/**
 * An eligible organization and a published listing, `harbour-tour` at 2000 usd, with one departure at 13:00. It is
 * made by the real programs, and is in the catalogue when this returns.
 */
export const publishedTour: (options?: TourOptions) => Effect.Effect<TourDeparture, never, TestServices | TestWorld> =
  Effect.fnUntraced(function* ({ capacity = 5, inDays = 30, ...content }: TourOptions = {}) {
    const world = yield* TestWorld
    const slug = content.slug ?? "harbour-tour"
    const listing = {
      listingId: slug,
      organizationId: "harbour-boats",
      slug,
      title: "Harbour tour",
      summary: "An hour on the water.",
      priceMinor: 2000,
      currency: "usd",
      timeZone: "America/New_York",
      ...content,
    }
    world.write(`organizations/${listing.organizationId}`, {
      verified: true,
      payoutsEnabled: true,
      stripeAccountId: "acct_harbour",
    })
    const { listingId } = yield* listingCreate(listing)
    const date = localDate((yield* Clock.currentTimeMillis) + inDays * dayMs, listing.timeZone)
    yield* setAvailability({ listingId, days: [{ date, departures: [{ startTime: "13:00", capacity }] }] })
    yield* listingPublish({ listingId })
    yield* world.deliver
    return { listingId, date, startTime: "13:00" }
  }, Effect.orDie)
