/**
 * Taking a published listing off sale for a while, and putting it back. Neither needs a review, and its bookings stand.
 */
import * as Effect from "effect/Effect"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { ListingPublishInput } from "../../domain/catalog/listing-input.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { parseInput } from "../../domain/input.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import type { ListingState } from "../../domain/results.ts"
import { update } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { transact } from "../shared/commit.ts"
import { putOnSale } from "./listing-publish.ts"
import { type NoListing, readListingToEdit, stateOf } from "./listing.ts"

const planPause = Effect.fnUntraced(function* (reader: Reader, target: ListingPublishInput, stamp: Stamp) {
  const listing = yield* readListingToEdit(reader, target, "PAUSED")
  const { status, version } = listing.value
  if (status === "PAUSED") return { result: stateOf(target.listingId, listing.value), writes: [] }
  if (status !== "PUBLISHED") return yield* new Refused({ reason: "listing_not_published" })
  const patch = { status: "PAUSED", version: version + 1 } as const
  return {
    result: stateOf(target.listingId, { ...listing.value, ...patch }),
    writes: [
      ...update(listing, patch),
      ...refreshWrites(listing, stamp),
      audited(stamp, { action: "listingPause", listingId: target.listingId }),
    ],
  }
})

/**
 * Takes a PUBLISHED listing off sale. Its experience becomes SUSPENDED. A checkout that already has its seats may
 * finish.
 *
 * @example
 * yield* listingPause({ listingId })
 */
export const listingPause = Effect.fn("listingPause")(
  function* (
    input: ListingPublishInput,
  ): Effect.fn.Return<
    ListingState,
    Refused<NoListing | "invalid_input" | "version_changed" | "listing_not_published"> | StoreUnavailable,
    Firestore
  > {
    const target = yield* parseInput(ListingPublishInput, input)
    return yield* transact((reader, stamp) => planPause(reader, target, stamp))
  },
  withinAttempt,
  measured("listingPause"),
)

const planResumption = Effect.fnUntraced(function* (reader: Reader, target: ListingPublishInput, stamp: Stamp) {
  const listing = yield* readListingToEdit(reader, target, "PUBLISHED")
  if (listing.value.status === "PUBLISHED") return { result: stateOf(target.listingId, listing.value), writes: [] }
  // An edit takes a paused listing to IN_REVIEW, so one that is still PAUSED is as its reviewer saw it.
  if (listing.value.status !== "PAUSED") return yield* new Refused({ reason: "review_required" })
  return yield* putOnSale(reader, listing, "listingResume", stamp)
})

/**
 * Puts a PAUSED listing back on sale. If it was edited meanwhile, it is refused, and must go through `listingPublish`.
 *
 * @example
 * yield* listingResume({ listingId })
 */
export const listingResume = Effect.fn("listingResume")(
  function* (
    input: ListingPublishInput,
  ): Effect.fn.Return<
    ListingState,
    | Refused<
        NoListing | "invalid_input" | "version_changed" | "review_required" | "organization_ineligible" | "slug_taken"
      >
    | StoreUnavailable,
    Firestore
  > {
    const target = yield* parseInput(ListingPublishInput, input)
    return yield* transact((reader, stamp) => planResumption(reader, target, stamp))
  },
  withinAttempt,
  measured("listingResume"),
)
