/** A walk over everything that the catalogue is made from, which can stop after any page and go on later. */
import * as Effect from "effect/Effect"
import {
  type Experience,
  experiences,
  type Listing,
  listings,
  type SweepCursor,
} from "../../domain/catalog/documents.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { type Existing, readable } from "../../domain/store/collection.ts"
import type { Reader } from "../../services/Firestore.ts"
import { eachPage, listingPageSize } from "../shared/pages.ts"
import type { RefreshTarget } from "./refresh.ts"

export type Position = Pick<SweepCursor, "stage" | "afterId">

export const roundStart: Position = { stage: "listings", afterId: null }
export const roundEnd: Position = { stage: null, afterId: null }

export const targetOfListing = (listing: Existing<Listing>): RefreshTarget => ({
  listingId: listing.ref.id,
  slug: readable(listing).slug,
})

/** An experience in another shape may be the host's own, so it leads to no refresh. */
export const targetsOfExperience = (experience: Existing<Experience>): ReadonlyArray<RefreshTarget> =>
  experience._tag === "Found" && experience.value.slug === experience.ref.id
    ? [{ listingId: experience.value.listingId, slug: experience.ref.id }]
    : []

/** Experiences that no listing leads to, because the host deleted the listing or changed its slug. */
const orphansAmong = Effect.fnUntraced(function* (reader: Reader, page: ReadonlyArray<Existing<Experience>>) {
  const targets = page.flatMap(targetsOfExperience)
  const owners = yield* reader.get(...targets.map(({ listingId }) => listings.doc(listingId)))
  return targets.filter(({ slug }, index) => owners[index] !== undefined && readable(owners[index]).slug !== slug)
})

/**
 * Hands `visit` each page of targets from `from` on, with the position after that page: every listing, then every
 * live experience that none of them leads to. Stops when `visit` answers false, and returns whether it finished.
 */
export const walkCatalog: <E, R>(
  reader: Reader,
  from: Position,
  visit: (targets: ReadonlyArray<RefreshTarget>, reached: Position) => Effect.Effect<boolean | void, E, R>,
) => Effect.Effect<boolean, E | StoreUnavailable, R> = Effect.fnUntraced(function* (reader, from, visit) {
  const after = (stage: Position["stage"]) =>
    from.stage === stage && from.afterId !== null ? { id: from.afterId } : undefined
  const listingsDone =
    from.stage === "experiences" ||
    (yield* eachPage(reader, { collection: listings, after: after("listings"), limit: listingPageSize }, (page) =>
      visit(page.map(targetOfListing), { stage: "listings", afterId: page.at(-1)?.ref.id ?? null }),
    ))
  if (!listingsDone) return false
  return yield* eachPage(
    reader,
    {
      collection: experiences,
      where: [["status", "==", "PUBLISHED"]],
      after: after("experiences"),
      limit: listingPageSize,
    },
    (page) =>
      Effect.flatMap(orphansAmong(reader, page), (orphans) =>
        visit(orphans, { stage: "experiences", afterId: page.at(-1)?.ref.id ?? null }),
      ),
  )
})
