/**
 * Refreshes a listing directly, with no outbox row and so no receipt. The sweep, `rebuildCatalog` and
 * `refreshOrganization` do that.
 */
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { catalogIncidents, listings } from "../../domain/catalog/documents.ts"
import { withoutLocks } from "../../domain/catalog/lock-free.ts"
import {
  type CatalogRecords,
  clearingWrites,
  isUnlisted,
  type Projection,
  publicWrites,
  type Refusal,
  refusal,
  refusalWrites,
} from "../../domain/catalog/projection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guard, type Plan, remove, type Write } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { commitPlanned } from "../shared/commit.ts"
import { readCatalog, reverify } from "./reverify.ts"

/**
 * UNCHANGED means that the public documents were right already. UNLISTED means that the listing is unpublished or gone,
 * and has nothing in the catalogue.
 */
type RefreshOutcome = "PROJECTED" | "WITHDRAWN" | "REFUSED" | "UNCHANGED" | "UNLISTED"

export interface RefreshTarget {
  readonly listingId: string
  /** Undefined when the listing is missing, or is too damaged to name its slug. */
  readonly slug: string | undefined
}

interface RefreshOptions {
  readonly checkEveryDay?: boolean
  /** Something has just changed for which there is no event, so a refresh that began before it must be stopped. */
  readonly stopsRunningRefreshes?: boolean
}

const type = "listing.refresh_requested"

type Known = Pick<CatalogRecords, "listing" | "incident">

interface Refreshed extends Plan<RefreshOutcome> {
  readonly reason?: string
}

const refuse = ({ listing, incident }: Known, refused: Refusal, stamp: Stamp): Refreshed => ({
  result: "REFUSED",
  reason: refused.reason,
  writes: refusalWrites({ type, listingId: listing.ref.id, outboxId: null }, incident, refused, stamp),
})

const passOver = ({ incident }: Known): Refreshed => ({
  result: "UNLISTED",
  writes: incident._tag === "Missing" ? [] : [remove(incident.ref)],
})

const refreshed = (records: CatalogRecords, projection: Projection, stamp: Stamp): Refreshed => {
  if (isUnlisted(records)) return passOver(records)
  if (projection.outcome === "REFUSED") return refuse(records, projection, stamp)
  // An experience in another shape may be the host's own document. No event says otherwise, so it is not withdrawn.
  if (projection.outcome === "WITHDRAWN" && records.experience._tag === "Undecodable")
    return refuse(records, refusal("record_undecodable"), stamp)
  const writes = publicWrites(type, records, projection, stamp.at)
  return {
    result: writes.length === 0 ? "UNCHANGED" : projection.outcome,
    writes: [...writes, ...clearingWrites(records, projection)],
  }
}

/** What a refresh would write. It only reads, so `check` runs it too. A catalogue that is right costs no writes. */
export const planRefresh = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, slug }: RefreshTarget,
  { checkEveryDay = false, stopsRunningRefreshes = false }: RefreshOptions,
  stamp: Stamp,
): Effect.fn.Return<Plan<RefreshOutcome>, StoreUnavailable> {
  const auditRows = ({ result: outcome, reason, writes }: Refreshed): ReadonlyArray<Write> =>
    writes.length === 0
      ? []
      : [audited(stamp, { action: "catalogProject", outboxId: null, listingId, outcome, reason: reason ?? null })]

  if (slug === undefined) {
    const [listing, incident] = yield* reader.get(listings.doc(listingId), catalogIncidents.doc(listingId))
    const known = { listing, incident }
    const plan = isUnlisted(known) ? passOver(known) : refuse(known, refusal("record_undecodable"), stamp)
    return {
      result: plan.result,
      writes: plan.writes.length === 0 ? [] : [guard(listing), guard(incident), ...plan.writes, ...auditRows(plan)],
    }
  }
  const records = yield* readCatalog(reader, listingId, slug)
  const projection = yield* reverify(reader, type, records, { now: stamp.at, checkEveryDay })
  const plan = refreshed(records, projection, stamp)
  const writes =
    plan.writes.length > 0 || stopsRunningRefreshes ? withoutLocks(plan.writes, records, projection, stamp) : []
  return { result: plan.result, writes: [...writes, ...auditRows(plan)] }
})

/** Refreshes one listing. A failure of the store is logged, and becomes the outcome FAILED. */
export const refresh = Effect.fn("refreshListing")(
  function* (
    target: RefreshTarget,
    options: RefreshOptions,
  ): Effect.fn.Return<RefreshOutcome, StoreUnavailable, Firestore> {
    return yield* commitPlanned((reader, stamp) => planRefresh(reader, target, options, stamp))
  },
  withinAttempt,
  (refreshing, { listingId }) =>
    Effect.catch(refreshing, ({ code }) =>
      Effect.as(log("Error", "refresh_failed", { listingId, code }), "FAILED" as const),
    ),
)
