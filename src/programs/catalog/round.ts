/** A walk over everything that the catalogue is made from. It can stop after any page, and go on from there later. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { type Experience, experiences, type Listing, listings } from "../../domain/catalog/documents.ts"
import { type Existing, readable } from "../../domain/store/collection.ts"
import type { SweepCursor } from "../../domain/store/sweep-cursor.ts"
import type { Reader } from "../../services/Firestore.ts"
import { listingPageSize, type Page, pagesOf } from "../shared/pages.ts"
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

/** One page of a walk, and the position from which to go on after it. */
interface Stretch {
  readonly targets: ReadonlyArray<RefreshTarget>
  readonly reached: Position
}

/**
 * Every listing from `from` on, then every live experience that no listing leads to, and lastly an empty stretch to
 * `roundEnd`.
 */
export const walkCatalog = (reader: Reader, from: Position): Stream.Stream<Stretch, StoreUnavailable> => {
  const after = (stage: Position["stage"]) =>
    from.stage === stage && from.afterId !== null ? { id: from.afterId } : undefined
  const stretch = (
    stage: NonNullable<Position["stage"]>,
    page: Page<unknown>,
    targets: Stretch["targets"],
  ): Stretch => ({
    targets,
    reached: { stage, afterId: Arr.lastNonEmpty(page).ref.id },
  })
  const ofListings = Stream.map(
    pagesOf(reader, { collection: listings, after: after("listings"), limit: listingPageSize }),
    (page) => stretch("listings", page, page.map(targetOfListing)),
  )
  const ofOrphans = Stream.mapEffect(
    pagesOf(reader, {
      collection: experiences,
      where: [["status", "==", "PUBLISHED"]],
      after: after("experiences"),
      limit: listingPageSize,
    }),
    (page) => Effect.map(orphansAmong(reader, page), (orphans) => stretch("experiences", page, orphans)),
  )
  return (from.stage === "experiences" ? ofOrphans : Stream.concat(ofListings, ofOrphans)).pipe(
    Stream.concat(Stream.succeed({ targets: [], reached: roundEnd })),
  )
}
