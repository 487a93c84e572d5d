import * as Effect from "effect/Effect"
import {
  experiences,
  isEligible,
  type Listing,
  organizations,
  searchEntries,
  slugs,
} from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { ListingPublishInput } from "../../domain/catalog/listing-input.ts"
import { isSlugTaken } from "../../domain/catalog/projection.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import type { ListingState } from "../../domain/results.ts"
import { type Found, readable } from "../../domain/store/collection.ts"
import { createOrUpdate, type Plan, update } from "../../domain/store/write.ts"
import type { Reader } from "../../services/Firestore.ts"
import { transact } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { type NoEdit, readListingToEdit, stateOf } from "./listing.ts"

// `Effect.fnUntraced` turns a generator into a function that returns an effect. Each `yield*` runs one step, and adds
// that step's errors and services to the effect's type.
const planPublication = Effect.fnUntraced(function* (reader: Reader, target: ListingPublishInput, stamp: Stamp) {
  const listing = yield* readListingToEdit(reader, target)
  if (listing.value.status === "PUBLISHED") return yield* new Refused({ reason: "listing_published" })
  if (listing.value.status === "PAUSED") return yield* new Refused({ reason: "listing_paused" })
  return yield* putOnSale(reader, listing, "listingPublish", stamp)
})

/** Why a listing cannot go on sale. */
export type NoSale = "organization_ineligible" | "slug_taken"

/** Checks the organization and the slug, and gives the writes that make the listing PUBLISHED. */
export const putOnSale = Effect.fnUntraced(function* (
  reader: Reader,
  listing: Found<Listing>,
  action: string,
  stamp: Stamp,
): Effect.fn.Return<Plan<ListingState>, Refused<NoSale> | StoreUnavailable> {
  const {
    ref: { id: listingId },
    value: { slug, organizationId },
  } = listing
  const [organization, claim, experience, search] = yield* reader.get(
    organizations.doc(organizationId),
    slugs.doc(slug),
    experiences.doc(slug),
    searchEntries.doc(slug),
  )
  if (!isEligible(organization)) return yield* new Refused({ reason: "organization_ineligible" })
  const isClaimedByAnother = claim._tag !== "Missing" && readable(claim).listingId !== listingId
  if (isClaimedByAnother || isSlugTaken(listingId, { experience, search })) {
    return yield* new Refused({ reason: "slug_taken", field: "slug" })
  }

  const patch = { status: "PUBLISHED", version: listing.value.version + 1 } as const
  return {
    result: stateOf(listingId, { ...listing.value, ...patch }),
    writes: [
      ...update(listing, patch),
      ...createOrUpdate(claim, { listingId }),
      catalogEvent("listing.published", { listingId, slug, version: patch.version }, stamp),
      audited(stamp, { action, listingId }),
    ],
  }
})

/**
 * Publishes a DRAFT or IN_REVIEW listing, and claims its slug for good. The same commit adds `listing.published` to the
 * outbox, which fires the trigger that puts the listing in the catalogue.
 *
 * @example
 * yield* listingPublish({ listingId, version: 3 })
 */
export const listingPublish: Program<
  ListingPublishInput,
  ListingState,
  Refused<NoEdit | NoSale | "listing_published" | "listing_paused">
> = program("listingPublish", ListingPublishInput, (target) =>
  transact((reader, stamp) => planPublication(reader, target, stamp)),
)
