import * as Effect from "effect/Effect"
import { type Listing, listings } from "../../domain/catalog/documents.ts"
import { checkPartyLimits, ListingCreateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { ticketFields } from "../../domain/catalog/tickets.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { withoutUndefined } from "../../domain/fields.ts"
import { parseInput } from "../../domain/input.ts"
import type { ListingState } from "../../domain/results.ts"
import { create, update } from "../../domain/store/write.ts"
import { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { newId } from "../shared/commit.ts"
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
export const listingCreate = Effect.fn("listingCreate")(
  function* (
    input: ListingCreateInput,
  ): Effect.fn.Return<ListingState, Refused<"invalid_input" | "listing_exists"> | StoreUnavailable, Firestore> {
    const {
      listingId,
      details = null,
      cutoffMinutes = null,
      ticketTypes,
      minQuantity,
      maxQuantity,
      ...content
    } = yield* parseInput(ListingCreateInput, input)
    const store = yield* Firestore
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
    yield* Effect.fromResult(checkPartyLimits(listing))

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
  },
  withinAttempt,
  measured("listingCreate"),
)
