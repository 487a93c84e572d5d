/**
 * Taking a published listing off sale for a while, and putting it back. Neither needs a review, and its bookings stand.
 */
import * as Effect from "effect/Effect"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { ListingPublishInput } from "../../domain/catalog/listing-input.ts"
import { Refused } from "../../domain/errors.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import type { ListingState } from "../../domain/results.ts"
import { update } from "../../domain/store/write.ts"
import type { Reader } from "../../services/Firestore.ts"
import { transact } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { type NoSale, putOnSale } from "./listing-publish.ts"
import { type NoEdit, readListingToEdit, stateOf } from "./listing.ts"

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
export const listingPause: Program<
  ListingPublishInput,
  ListingState,
  Refused<NoEdit | "listing_not_published">
> = program("listingPause", ListingPublishInput, (target) =>
  transact((reader, stamp) => planPause(reader, target, stamp)),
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
export const listingResume: Program<
  ListingPublishInput,
  ListingState,
  Refused<NoEdit | NoSale | "review_required">
> = program("listingResume", ListingPublishInput, (target) =>
  transact((reader, stamp) => planResumption(reader, target, stamp)),
)
