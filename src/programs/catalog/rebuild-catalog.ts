import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { catalogIncidents, experiences, listings, sweepCursors } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { callback, decodeInput, TypedId } from "../../domain/input.ts"
import { replace } from "../../domain/store/write.ts"
import { hourMs } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import { commit, optimistically } from "../shared/commit.ts"
import { allRows, eachPage, listingPageSize, pageSize } from "../shared/pages.ts"
import { type Counts, makeSweep, type Sweep } from "../shared/sweep.ts"
import { refresh, type RefreshTarget } from "./refresh.ts"
import { type Position, roundEnd, roundStart, targetOfListing, targetsOfExperience, walkCatalog } from "./round.ts"

export interface RebuildOptions {
  /** Only this listing. */
  readonly listingId?: string | undefined
  /** Begin again, even if a rebuild was cut short within the last hour. */
  readonly restart?: boolean | undefined
  /** Told the counts so far after each page. */
  readonly onProgress?: ((counts: Counts) => Effect.Effect<void>) | undefined
}

const RebuildOptions = Schema.Struct({
  listingId: Schema.optional(TypedId),
  restart: Schema.optional(Schema.Boolean),
  onProgress: callback<NonNullable<RebuildOptions["onProgress"]>>(),
})

/** What an older rebuild did may be out of date again, so it is not resumed. */
const resumeWithinMs = hourMs

const refreshAll = (
  sweep: Sweep,
  targets: ReadonlyArray<RefreshTarget>,
): Effect.Effect<ReadonlyArray<string>, never, Firestore> => sweep.run(targets, (target) => refresh(target, true))

const rebuildOne = Effect.fnUntraced(function* (sweep: Sweep, listingId: string) {
  const store = yield* Firestore
  const [listing, incident] = yield* store.get(listings.doc(listingId), catalogIncidents.doc(listingId))
  const shown = yield* allRows(store, { collection: experiences, where: [["listingId", "==", listingId]] })
  const own = listing._tag === "Missing" ? { listingId, slug: undefined } : targetOfListing(listing)
  const others = shown.flatMap(targetsOfExperience).filter(({ slug }) => slug !== own.slug)
  if (listing._tag === "Missing" && incident._tag === "Missing" && others.length === 0) {
    return yield* new Refused({ reason: "listing_not_found" })
  }
  return yield* refreshAll(sweep, [own, ...others])
})

/** Incidents about a listing that does not exist, which no walk over listings would ever clear. */
const clearStrayIncidents = Effect.fnUntraced(function* (sweep: Sweep) {
  const store = yield* Firestore
  yield* eachPage(
    store,
    { collection: catalogIncidents, limit: pageSize },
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
  const store = yield* Firestore
  const [stored] = yield* store.get(sweepCursors.doc("rebuild"))
  const resumes =
    !restart &&
    stored._tag === "Found" &&
    (stored.value.stage ?? null) !== null &&
    sweep.startedAt - stored.value.at < resumeWithinMs

  // The cursor stops at the first page with a failure, so that running it again takes up from there.
  const saveProgress = Effect.fnUntraced(function* (reached: Position) {
    const cursor = { ...reached, at: yield* Clock.currentTimeMillis }
    if (sweep.counts["FAILED"] === undefined) yield* optimistically(commit([replace(stored.ref, cursor)]))
  })

  yield* resumes ? log("Warn", "rebuild_resumed", { afterId: stored.value.afterId }) : saveProgress(roundStart)
  yield* walkCatalog(
    store,
    resumes ? stored.value : roundStart,
    Effect.fnUntraced(function* (targets, reached) {
      yield* refreshAll(sweep, targets)
      yield* saveProgress(reached)
      if (onProgress !== undefined) yield* onProgress({ ...sweep.counts })
    }),
  )
  yield* clearStrayIncidents(sweep)
  yield* saveProgress(roundEnd)
})

/**
 * Refreshes every listing, or one, checking every day. It writes only where the catalogue is wrong, so it is safe
 * beside live traffic. A run that was cut short, or that counts FAILED listings, is taken up by the next.
 */
export const rebuildCatalog: (
  options?: RebuildOptions,
) => Effect.Effect<Counts, Refused | StoreUnavailable, Firestore> = Effect.fn("rebuildCatalog")(function* (input = {}) {
  const { listingId, ...options } = yield* Effect.fromResult(decodeInput(RebuildOptions, input))
  const sweep = yield* makeSweep(Infinity, 0)
  yield* listingId === undefined ? rebuildAll(sweep, options) : rebuildOne(sweep, listingId)
  return sweep.counts
})

/** Refreshes one organization's listings now. Call it when its verification or payouts change. */
export const refreshOrganization: (input: {
  readonly organizationId: string
}) => Effect.Effect<Counts, Refused | StoreUnavailable, Firestore> = Effect.fn("refreshOrganization")(
  function* (input) {
    const { organizationId } = yield* Effect.fromResult(decodeInput(Schema.Struct({ organizationId: TypedId }), input))
    const sweep = yield* makeSweep(Infinity, 0)
    yield* eachPage(
      yield* Firestore,
      { collection: listings, where: [["organizationId", "==", organizationId]], limit: listingPageSize },
      (page) => Effect.asVoid(sweep.run(page.map(targetOfListing), (target) => refresh(target, false))),
    )
    return sweep.counts
  },
)
