import * as Effect from "effect/Effect"
import { Refused } from "../../domain/base/errors.ts"
import { withoutUndefined } from "../../domain/base/fields.ts"
import { type Listing, listings } from "../../domain/catalog/documents.ts"
import { checkListing, ListingCreateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { ticketFields } from "../../domain/catalog/tickets.ts"
import type { ListingState } from "../../domain/results.ts"
import { create, update } from "../../domain/store/write.ts"
import { useStore } from "../../services/Firestore.ts"
import { newId } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { stateOf } from "./listing.ts"

/**
 * Creates a DRAFT at version 1. Nothing is public, and the slug is not claimed, until `listingPublish`.
 *
 * @example
 * const { listingId } = yield* listingCreate({
 *   organizationId, slug: "harbour-tour", title: "Harbour tour", summary: "An hour on the water.",
 *   priceMinor: 2000, currency: "usd", timeZone: "America/New_York",
 * })
 */
export const listingCreate: Program<ListingCreateInput, ListingState, Refused<"listing_exists">> = program(
  "listingCreate",
  ListingCreateInput,
  Effect.fnUntraced(function* ({
    listingId,
    details = null,
    cutoffMinutes = null,
    ticketTypes,
    minQuantity,
    maxQuantity,
    ...content
  }) {
    const store = yield* useStore
    const ref = listings.doc(listingId ?? (yield* newId))
    const listing: Listing = {
      ...content,
      ...ticketFields(ticketTypes),
      ...withoutUndefined({ minQuantity, maxQuantity }),
      details,
      cutoffMinutes,
      status: "DRAFT",
      version: 1,
    }
    yield* Effect.fromResult(checkListing(listing))

    // If the same draft is already under this id, then this call is a repeat, or its own commit was sent twice.
    const isSameDraft = Effect.map(
      store.get(ref),
      ([stored]) => stored._tag === "Found" && update(stored, spelledAsStored(listing, stored.value)).length === 0,
    )
    const isOurs = yield* store.commit([create(ref, listing)]).pipe(
      Effect.as(true),
      Effect.catchTag("Conflict", () => isSameDraft),
    )
    return isOurs ? stateOf(ref.id, listing) : yield* new Refused({ reason: "listing_exists" })
  }),
)
