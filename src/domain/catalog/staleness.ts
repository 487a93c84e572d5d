/**
 * The catalogue shows one departure, so most changes of seats need no refresh. That is safe until the catalogue moves on
 * to another departure. A change that leaves its refresh out is therefore conditional on the experience, and a refresh
 * that moves the catalogue on asks for one more. Each change thus either sees the move, or is seen by that next refresh.
 */
import type { Instant } from "../base/time.ts"
import { earliestBookable, isConsistent, type LedgerDay, type NextDeparture } from "../inventory/ledger.ts"
import type { Snapshot } from "../store/collection.ts"
import type { Stamp } from "../store/journal.ts"
import { guard, type Write } from "../store/write.ts"
import type { Experience, Listing } from "./documents.ts"
import { refreshWrites } from "./events.ts"
import { saleRulesOf } from "./offer.ts"
import { type CatalogRecords, isLiveAt, type Projection } from "./projection.ts"

const isSameView = (a: NextDeparture | undefined, b: NextDeparture | Experience | undefined): boolean =>
  a?.startsAt === b?.startsAt && a?.remainingCapacity === b?.remainingCapacity && a?.availability === b?.availability

/**
 * True if the experience is right about this day, and the day has the same to show before and after the change. Otherwise
 * a refresh that is already running could write older counts after this commit.
 */
const leavesCatalogAlone = (
  listing: Snapshot<Listing>,
  experience: Snapshot<Experience>,
  before: LedgerDay,
  after: LedgerDay,
  now: Instant,
): boolean => {
  if (listing._tag !== "Found" || experience._tag !== "Found" || !isLiveAt(experience, listing.value.version))
    return false
  const shown = experience.value
  if (shown.listingId !== listing.ref.id) return false
  // A refresh may have been refused because of this day, and the change may be what has repaired it.
  if (before._tag !== "Found" || !before.value.departures.every(isConsistent)) return false
  if (shown.serviceDate !== null && shown.serviceDate < after.ref.id) return true
  const rules = saleRulesOf(listing.value)
  const view = earliestBookable(after, rules, now)
  const isRight = shown.serviceDate === after.ref.id ? isSameView(view, shown) : view === undefined
  return isRight && isSameView(view, earliestBookable(before, rules, now))
}

const seatsTakenOn = (day: LedgerDay): string =>
  day._tag === "Found" ? day.value.departures.map(({ held, booked }) => held + booked).join() : ""

interface ChangeOfSeats {
  readonly listing: Snapshot<Listing>
  /** Null if it was not read. */
  readonly experience: Snapshot<Experience> | null
  readonly before: LedgerDay
  readonly after: LedgerDay
  /** Whether an earlier commit of this change has met a conflict. */
  readonly isRetry: boolean
}

/** What must be committed with a change of seats, so that the catalogue stays right. */
export const catalogWrites = (
  { listing, experience, before, after, isRetry }: ChangeOfSeats,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const refresh = refreshWrites(listing, stamp)
  if (experience === null || !leavesCatalogAlone(listing, experience, before, after, stamp.at)) return refresh
  // Seats that only go from held to booked change nothing that the catalogue could show.
  if (seatsTakenOn(before) === seatsTakenOn(after)) return []
  // A busy experience could make the condition fail again and again, so after a conflict the refresh is sent.
  return isRetry ? refresh : [guard(experience)]
}

/** What must be committed with a refresh, in case it moves the catalogue on. */
export const followUpWrites = (
  { listing, experience }: CatalogRecords,
  projection: Projection,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const movesOn =
    projection.outcome === "PROJECTED" &&
    experience._tag === "Found" &&
    isLiveAt(experience, projection.listing.version) &&
    experience.value.startsAt !== projection.next.startsAt
  return movesOn ? refreshWrites(listing, stamp) : []
}
