/** A refresh that answers no outbox row, as the sweep, `rebuildCatalog` and `refreshOrganization` make them. */
import * as Effect from "effect/Effect"
import { catalogIncidents, experiences, listings } from "../../domain/catalog/documents.ts"
import {
  type CatalogRecords,
  clearingWrites,
  isUnlisted,
  publicWrites,
  type Refusal,
  refusal,
  signalWrites,
} from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { type Plan, remove, type Write } from "../../domain/store/write.ts"
import { Firestore, type Reader } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { transact } from "../shared/commit.ts"
import { project, readCatalog } from "./project.ts"

/** UNCHANGED means that the public documents were right already. UNLISTED is a draft that was never published. */
export type RefreshOutcome = "PROJECTED" | "WITHDRAWN" | "REFUSED" | "UNCHANGED" | "UNLISTED"

export interface RefreshTarget {
  readonly listingId: string
  /** Absent when the listing is missing, or too damaged to say. */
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
  const writes = signalWrites({ type, listingId: known.listing.ref.id, outboxId: null }, known.incident, refused, stamp)
  return plan(known, "REFUSED", writes, stamp, refused.reason)
}

const passOver = (known: Known, stamp: Stamp): Plan<RefreshOutcome> =>
  plan(known, "UNLISTED", known.incident._tag === "Missing" ? [] : [remove(known.incident.ref)], stamp)

/** What a refresh would write. It only reads, so `check` runs it too. */
export const planRefresh: (
  reader: Reader,
  target: RefreshTarget,
  checkEveryDay: boolean,
  stamp: Stamp,
) => Effect.Effect<Plan<RefreshOutcome>, StoreUnavailable> = Effect.fnUntraced(function* (
  reader,
  { listingId, slug },
  checkEveryDay,
  stamp,
) {
  if (slug === undefined) {
    const [listing, incident] = yield* reader.get(listings.doc(listingId), catalogIncidents.doc(listingId))
    const known = { listing, incident }
    return isUnlisted(known) ? passOver(known, stamp) : refuse(known, refusal("record_undecodable"), stamp)
  }
  const [records] = yield* readCatalog(reader, { listingId, slug })
  if (isUnlisted(records)) return passOver(records, stamp)

  const projection = yield* project(reader, type, records, { now: stamp.at, checkEveryDay })
  if (projection.outcome === "REFUSED") return refuse(records, projection, stamp)
  // With no event to vouch for it, an experience in another shape may be the host's own, so it is not withdrawn.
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

export const refresh: (
  target: RefreshTarget,
  checkEveryDay: boolean,
) => Effect.Effect<RefreshOutcome, StoreUnavailable, Firestore> = Effect.fn("refreshListing")(
  function* (target: RefreshTarget, checkEveryDay: boolean) {
    const store = yield* Firestore
    const transaction = transact((reader, stamp) => planRefresh(reader, target, checkEveryDay, stamp))
    return yield* target.slug === undefined ? transaction : store.inTurn(experiences.doc(target.slug))(transaction)
  },
  withinAttempt,
  (refreshing, { listingId }) =>
    Effect.tapError(refreshing, ({ code }) => log("Error", "refresh_failed", { listingId, code })),
)
