/** Refreshes a listing directly, with no outbox row and so no receipt. The sweep, `rebuildCatalog` and `refreshOrganization` do that. */
import * as Effect from "effect/Effect"
import { catalogIncidents, experiences, listings } from "../../domain/catalog/documents.ts"
import {
  type CatalogRecords,
  clearingWrites,
  isUnlisted,
  publicWrites,
  type Refusal,
  refusal,
  refusalWrites,
} from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { type Plan, remove, type Write } from "../../domain/store/write.ts"
import { Firestore, type Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { transact } from "../shared/commit.ts"
import { readCatalog, reverify } from "./reverify.ts"

/** UNCHANGED means that the public documents were right already. UNLISTED is a draft that was never published. */
export type RefreshOutcome = "PROJECTED" | "WITHDRAWN" | "REFUSED" | "UNCHANGED" | "UNLISTED"

export interface RefreshTarget {
  readonly listingId: string
  /** Undefined when the listing is missing, or is too damaged to name its slug. */
  readonly slug: string | undefined
}

const type = "listing.refresh_requested"

type Known = Pick<CatalogRecords, "listing" | "incident">

/** Only a refresh that changes something is audited, so that a catalogue that is right costs no writes. */
const plan = (
  { listing }: Known,
  result: RefreshOutcome,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
  reason: string | null = null,
): Plan<RefreshOutcome> => ({
  result,
  writes:
    writes.length === 0
      ? []
      : [
          ...writes,
          audited(stamp, {
            action: "catalogProject",
            outboxId: null,
            listingId: listing.ref.id,
            outcome: result,
            reason,
          }),
        ],
})

const refuse = (known: Known, refused: Refusal, stamp: Stamp): Plan<RefreshOutcome> => {
  const writes = refusalWrites(
    { type, listingId: known.listing.ref.id, outboxId: null },
    known.incident,
    refused,
    stamp,
  )
  return plan(known, "REFUSED", writes, stamp, refused.reason)
}

const passOver = (known: Known, stamp: Stamp): Plan<RefreshOutcome> =>
  plan(known, "UNLISTED", known.incident._tag === "Missing" ? [] : [remove(known.incident.ref)], stamp)

/** What a refresh would write. It only reads, so `check` runs it too. */
export const planRefresh = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, slug }: RefreshTarget,
  checkEveryDay: boolean,
  stamp: Stamp,
): Effect.fn.Return<Plan<RefreshOutcome>, StoreUnavailable> {
  if (slug === undefined) {
    const [listing, incident] = yield* reader.get(listings.doc(listingId), catalogIncidents.doc(listingId))
    const known = { listing, incident }
    return isUnlisted(known) ? passOver(known, stamp) : refuse(known, refusal("record_undecodable"), stamp)
  }
  const [records] = yield* readCatalog(reader, { listingId, slug })
  if (isUnlisted(records)) return passOver(records, stamp)

  const projection = yield* reverify(reader, type, records, { now: stamp.at, checkEveryDay })
  if (projection.outcome === "REFUSED") return refuse(records, projection, stamp)
  // An experience in another shape may be the host's own document. No event says otherwise, so it is not withdrawn.
  if (projection.outcome === "WITHDRAWN" && records.experience._tag === "Undecodable") {
    return refuse(records, refusal("record_undecodable"), stamp)
  }
  const writes = publicWrites(type, records, projection, stamp.at)
  return plan(
    records,
    writes.length === 0 ? "UNCHANGED" : projection.outcome,
    [...writes, ...clearingWrites(records, projection)],
    stamp,
  )
})

/** Refreshes one listing. A failure of the store is logged, and becomes the outcome FAILED. */
export const refresh = Effect.fn("refreshListing")(
  function* (
    target: RefreshTarget,
    checkEveryDay: boolean,
  ): Effect.fn.Return<RefreshOutcome, StoreUnavailable, Firestore> {
    const store = yield* Firestore
    const transaction = transact((reader, stamp) => planRefresh(reader, target, checkEveryDay, stamp))
    return yield* target.slug === undefined ? transaction : store.oneAtATime(experiences.doc(target.slug))(transaction)
  },
  withinAttempt,
  (refreshing, { listingId }) =>
    Effect.catch(refreshing, ({ code }) =>
      Effect.as(log("Error", "refresh_failed", { listingId, code }), "FAILED" as const),
    ),
)
