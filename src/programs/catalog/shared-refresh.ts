/**
 * A refresh follows most sales. So it takes no locks, and the refreshes of one listing that are waiting share a commit.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { experiences, receipts } from "../../domain/catalog/documents.ts"
import { catalogEventIn, decodePayload } from "../../domain/catalog/events.ts"
import { type CatalogRecords, receiptWrites } from "../../domain/catalog/projection.ts"
import type { Snapshot } from "../../domain/store/collection.ts"
import { outbox, type OutboxRow } from "../../domain/store/journal.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { sharedCommit } from "../shared/shared-commit.ts"
import { type DeliveredEvent, planProjection, type Projected, readAhead } from "./plan-projection.ts"

const isRefreshOf = (row: Snapshot<OutboxRow>, { listing, experience }: CatalogRecords): boolean => {
  const event = catalogEventIn(row)
  return (
    event?.type === "listing.refresh_requested" &&
    event.listingId === listing.ref.id &&
    event.slug === experience.ref.id
  )
}

/** The oldest is projected. That reads the days after the others' rows were written, so they need only their receipts. */
const joinQueue = sharedCommit<DeliveredEvent, Projected, never>(
  Effect.fnUntraced(function* (events) {
    const [oldest, ...others] = Arr.dedupeWith(events, (a, b) => a.id === b.id)
    const [reader, stamp] = [yield* readAhead(yield* useStore, events), yield* newStamp]
    const { result, writes, refreshed } = yield* planProjection(reader, oldest, stamp)
    const answers = new Map([[oldest, Exit.succeed(result)]])
    if (refreshed === undefined || result.outcome === "SKIPPED_DUPLICATE")
      return yield* Effect.as(commit(writes), answers)

    const shared = [...writes]
    for (const other of others) {
      const [row, receipt] = yield* reader.get(outbox.doc(other.id), receipts.doc(other.id))
      if (receipt._tag !== "Missing" || !isRefreshOf(row, refreshed)) continue
      shared.push(
        ...receiptWrites({ outboxId: other.id, listingId: refreshed.listing.ref.id }, result, yield* newStamp),
      )
      answers.set(other, Exit.succeed(result))
    }
    return yield* Effect.as(commit(shared), answers)
  }),
)

export const shareRefresh = (event: DeliveredEvent): Effect.Effect<Projected, StoreUnavailable, Firestore> => {
  const slug = decodePayload(event.payload)?.slug
  // Each delivery is a job of its own, even if a caller passes the same object twice.
  return joinQueue(slug === undefined ? outbox.doc(event.id) : experiences.doc(slug), { ...event })
}
