import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Refused } from "../../domain/base/errors.ts"
import { callback, IdInput, optionally } from "../../domain/base/input.ts"
import { hourMs } from "../../domain/base/time.ts"
import { catalogIncidents, experiences, listings } from "../../domain/catalog/documents.ts"
import { Counts, sweepCursors } from "../../domain/store/sweep-cursor.ts"
import { replace } from "../../domain/store/write.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { log } from "../../support/log.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit } from "../shared/commit.ts"
import { allRows, listingPageSize, pageSize, pagesOf } from "../shared/pages.ts"
import { longProgram, type Program } from "../shared/program.ts"
import { makeSweep, type Sweep } from "../shared/sweep.ts"
import { refresh, type RefreshTarget } from "./refresh.ts"
import { type Position, roundStart, targetOfListing, targetsOfExperience, walkCatalog } from "./round.ts"

const RebuildOptions = Schema.Struct({
  /** Only this listing. */
  listingId: Schema.optional(IdInput),
  /** Begin again, even if a rebuild was cut short within the last hour. */
  restart: Schema.optional(Schema.Boolean),
  /** Is given the counts so far after each page. */
  onProgress: callback<(counts: Counts) => Effect.Effect<void>>(),
})
export type RebuildOptions = typeof RebuildOptions.Type

/** What an older rebuild did may be out of date again, so it is not resumed. */
const resumeWithinMs = hourMs

const refreshAll = (
  sweep: Sweep,
  targets: ReadonlyArray<RefreshTarget>,
): Effect.Effect<ReadonlyArray<string>, never, Firestore> =>
  sweep.run(targets, (target) => refresh(target, { checkEveryDay: true }))

const rebuildOne = Effect.fnUntraced(function* (sweep: Sweep, listingId: string) {
  const store = yield* useStore
  const [listing, incident] = yield* store.get(listings.doc(listingId), catalogIncidents.doc(listingId))
  const shown = yield* allRows(store, { collection: experiences, where: [["listingId", "==", listingId]] })
  const own = listing._tag === "Missing" ? { listingId, slug: undefined } : targetOfListing(listing)
  const others = shown.flatMap(targetsOfExperience).filter(({ slug }) => slug !== own.slug)
  if (listing._tag === "Missing" && incident._tag === "Missing" && others.length === 0) {
    return yield* new Refused({ reason: "listing_not_found" })
  }
  return yield* refreshAll(sweep, [own, ...others])
})

/** Clears the incidents of listings that do not exist, which a walk over the listings would never meet. */
const clearStrayIncidents = Effect.fnUntraced(function* (sweep: Sweep) {
  const store = yield* useStore
  yield* Stream.runForEach(
    pagesOf(store, { collection: catalogIncidents, limit: pageSize }),
    Effect.fnUntraced(function* (page) {
      const owners = yield* store.get(...page.map(({ ref }) => listings.doc(ref.id)))
      const strays = owners.filter(({ _tag }) => _tag === "Missing")
      yield* refreshAll(
        sweep,
        strays.map(({ ref }) => ({ listingId: ref.id, slug: undefined })),
      )
    }),
  )
})

const rebuildAll = Effect.fnUntraced(function* (sweep: Sweep, { restart = false, onProgress }: RebuildOptions) {
  const store = yield* useStore
  const [stored] = yield* store.get(sweepCursors.doc("rebuild"))
  const resumes =
    !restart &&
    stored._tag === "Found" &&
    (stored.value.stage ?? null) !== null &&
    sweep.startedAt - stored.value.at < resumeWithinMs

  // The cursor stops at the first page with a failure, so that running it again takes up from there.
  const saveProgress = Effect.fnUntraced(function* (reached: Position) {
    const cursor = { ...reached, at: yield* Clock.currentTimeMillis }
    if (sweep.counts["FAILED"] === undefined) yield* retryOnConflict(commit([replace(stored.ref, cursor)]))
  })

  yield* resumes ? log("Warn", "rebuild_resumed", { afterId: stored.value.afterId }) : saveProgress(roundStart)
  yield* Stream.runForEach(
    walkCatalog(store, resumes ? stored.value : roundStart),
    Effect.fnUntraced(function* ({ targets, reached }) {
      yield* refreshAll(sweep, targets)
      yield* saveProgress(reached)
      if (onProgress !== undefined) yield* onProgress({ ...sweep.counts })
    }),
  )
  yield* clearStrayIncidents(sweep)
})

/**
 * Refreshes every listing, or one, and checks every day. It writes only where the catalogue is wrong, so it is safe to
 * run beside live traffic. If a run is cut short, or counts FAILED listings, the next run goes on from there.
 *
 * @example
 * const counts = yield* rebuildCatalog({ listingId })
 */
export const rebuildCatalog: Program<RebuildOptions | void, Counts, Refused<"listing_not_found">> = longProgram(
  "rebuildCatalog",
  optionally(RebuildOptions),
  Effect.fnUntraced(function* ({ listingId, ...options }) {
    const sweep = yield* makeSweep("rebuildCatalog")
    yield* listingId === undefined ? rebuildAll(sweep, options) : rebuildOne(sweep, listingId)
    return sweep.counts
  }),
)

const OrganizationInput = Schema.Struct({ organizationId: IdInput })

/**
 * Refreshes one organization's listings now. Call it when its verification or its payouts change.
 *
 * @example
 * yield* refreshOrganization({ organizationId })
 */
export const refreshOrganization: Program<typeof OrganizationInput.Type, Counts> = longProgram(
  "refreshOrganization",
  OrganizationInput,
  Effect.fnUntraced(function* ({ organizationId }) {
    const sweep = yield* makeSweep("refreshOrganization")
    const owned = pagesOf(yield* useStore, {
      collection: listings,
      where: [["organizationId", "==", organizationId]],
      limit: listingPageSize,
    })
    yield* sweep.runPages(owned, (listing) => refresh(targetOfListing(listing), { stopsRunningRefreshes: true }))
    return sweep.counts
  }),
)
