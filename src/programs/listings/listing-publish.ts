import * as Effect from "effect/Effect"
import {
  experiences,
  isEligible,
  listings,
  organizations,
  searchEntries,
  slugs,
} from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { ListingPublishInput } from "../../domain/catalog/listing-input.ts"
import { isSlugTaken } from "../../domain/catalog/projection.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput } from "../../domain/input.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { readable } from "../../domain/store/collection.ts"
import { createOrUpdate, update } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { transact } from "../shared/commit.ts"
import { type ListingState, requireListing, stateOf } from "./listing.ts"

const planPublication = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, version }: ListingPublishInput,
  stamp: Stamp,
) {
  const [stored] = yield* reader.get(listings.doc(listingId))
  const listing = yield* requireListing(stored, version)
  const { slug, status, organizationId } = listing.value
  if (status === "PUBLISHED") return yield* new Refused({ reason: "listing_published" })

  const [organization, claim, experience, search] = yield* reader.get(
    organizations.doc(organizationId),
    slugs.doc(slug),
    experiences.doc(slug),
    searchEntries.doc(slug),
  )
  if (!isEligible(readable(organization))) return yield* new Refused({ reason: "organization_ineligible" })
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
      audited(stamp, { action: "listingPublish", listingId }),
    ],
  }
})

/** Publishes a DRAFT or IN_REVIEW listing, claims its slug for good, and commits `listing.published` with it. */
export const listingPublish: (
  input: ListingPublishInput,
) => Effect.Effect<ListingState, Refused | StoreUnavailable, Firestore> = Effect.fn("listingPublish")(function* (
  input,
) {
  const target = yield* Effect.fromResult(decodeInput(ListingPublishInput, input))
  return yield* transact((reader, stamp) => planPublication(reader, target, stamp))
}, withinAttempt)
