import * as Effect from "effect/Effect"
import { type Listing, listings } from "../../domain/catalog/documents.ts"
import { ListingCreateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput } from "../../domain/input.ts"
import { create, update } from "../../domain/store/write.ts"
import { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { newId } from "../shared/commit.ts"
import { type ListingState, stateOf } from "./listing.ts"

/** Creates a DRAFT at version 1. Nothing is public, and the slug is not claimed, until `listingPublish`. */
export const listingCreate: (
  input: ListingCreateInput,
) => Effect.Effect<ListingState, Refused | StoreUnavailable, Firestore> = Effect.fn("listingCreate")(function* (input) {
  const {
    listingId,
    details = null,
    cutoffMinutes = null,
    ...content
  } = yield* Effect.fromResult(decodeInput(ListingCreateInput, input))
  const store = yield* Firestore
  const ref = listings.doc(listingId ?? (yield* newId))
  const listing: Listing = { ...content, details, cutoffMinutes, status: "DRAFT", version: 1 }

  // The same draft under the same id is this call again, or its own commit sent twice.
  const isSameDraft = Effect.map(
    store.get(ref),
    ([stored]) => stored._tag === "Found" && update(stored, spelledAsStored(listing, stored.value)).length === 0,
  )
  const isOurs = yield* store.commit([create(ref, listing)]).pipe(
    Effect.as(true),
    Effect.catchTag("Conflict", () => isSameDraft),
  )
  return isOurs ? stateOf(ref.id, listing) : yield* new Refused({ reason: "listing_exists" })
}, withinAttempt)
