/**
 * Every sale and every settlement that moves seats writes its day's document, so in a rush they would all conflict.
 * Each process therefore commits all of its waiting changes to a day at once. One read answers every buyer who is
 * waiting, whether with seats or with "sold out".
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import {
  experiences,
  type Listing,
  listings,
  type Organization,
  organizations,
} from "../../domain/catalog/documents.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { leavesCatalogAlone } from "../../domain/catalog/staleness.ts"
import { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf, type Departure } from "../../domain/inventory/documents.ts"
import { type LedgerDay, roomAfter, roomOn, withDepartures } from "../../domain/inventory/ledger.ts"
import type { Stamp } from "../../domain/journal.ts"
import { documentPath, isSameVersion, type Ref, type Snapshot, type Version } from "../../domain/store/collection.ts"
import { canApply, guarded, type Plan, update, type Write } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { adoptIfLanded, commit, newStamp } from "./commit.ts"

/** What a change is planned on. `day` includes the changes that are ahead of it in the same commit. */
interface DayState {
  readonly listing: Snapshot<Listing>
  readonly day: LedgerDay
  /** The organization, if the change asked for it. */
  readonly organization: Snapshot<Organization> | null
  readonly stamp: Stamp
}

interface DayChange<A, E> {
  readonly listingId: string
  readonly date: string
  /** The checkout that it is about. Two changes to one checkout never share a commit. */
  readonly sagaId: string
  /** The listing's slug if it is known, so that the experience can be read along with the day. */
  readonly slug: string | null
  /** Given by a sale. Its commit also fails if the listing that set the price has changed. */
  readonly organizationId: string | null
  /** The documents that the change was decided on. If any of them has changed, the caller gets `Conflict`. */
  readonly premises: ReadonlyArray<Snapshot<unknown>>
  /**
   * It runs again for each try, with a new stamp, from which any audit row must be made. Later tries carry more
   * changes, so a row that two tries shared could vouch for changes that never landed.
   */
  readonly plan: (
    state: DayState,
  ) => Result.Result<Plan<A> & { readonly departures: ReadonlyArray<Departure> | null }, E>
}

export interface Committed<A> {
  readonly result: A
  /** All of the commit's writes with their new versions, for `afterCommit`. */
  readonly writes: ReadonlyArray<Write>
  readonly versions: ReadonlyArray<Version>
}

interface Job {
  readonly change: DayChange<unknown, unknown>
  /**
   * It starts as `Conflict`, and is replaced once a commit has included this job. A job that was left out keeps
   * `Conflict`, so its caller reads again.
   */
  answer: Exit.Exit<Committed<unknown>, unknown>
  /** Its caller has run out of time, so a later try leaves it out. */
  isAbandoned: boolean
  /**
   * What it added to the last try. If that try failed, these are checked, so that one stale job cannot fail all the
   * others.
   */
  lastWrites: ReadonlyArray<Write>
  /** Its part of a commit whose sender has not yet said how that commit ended. */
  inDoubt: Plan<unknown> | null
}

/** Reads the day and everything that the jobs depend on, in one round trip. */
const readFor = Effect.fnUntraced(function* (
  { listingId, date }: DayChange<unknown, unknown>,
  jobs: ReadonlyArray<Job>,
) {
  const changes = jobs.map(({ change }) => change)
  const slug = changes.find((change) => change.slug !== null)?.slug ?? null
  const organizationId = changes.find((change) => change.organizationId !== null)?.organizationId ?? null
  const [listingRef, dayRef] = [listings.doc(listingId), availabilityOf(listingId).doc(date)]
  const [experienceRef, organizationRef] = [
    slug === null ? null : experiences.doc(slug),
    organizationId === null ? null : organizations.doc(organizationId),
  ]
  const refs = [
    listingRef,
    dayRef,
    experienceRef,
    organizationRef,
    ...changes.flatMap(({ premises }) => premises.map(({ ref }) => ref)),
    ...jobs.flatMap(({ lastWrites }) => lastWrites.map(({ ref }) => ref)),
  ]
  const distinct = new Map(refs.filter(Predicate.isNotNull).map((ref) => [documentPath(ref), ref as Ref<unknown>]))
  const snapshots = yield* (yield* Firestore).get(...distinct.values())
  const byPath = new Map(snapshots.map((snapshot) => [documentPath(snapshot.ref), snapshot]))
  const fresh = <A>(ref: Ref<A>) => byPath.get(documentPath(ref)) as Snapshot<A>
  return {
    listing: fresh(listingRef),
    day: fresh(dayRef),
    experience: experienceRef && fresh(experienceRef),
    organization: organizationRef && fresh(organizationRef),
    stillHolds: ({ change, lastWrites }: Job) =>
      change.premises.every((premise) => isSameVersion(premise, fresh(premise.ref))) &&
      lastWrites.every((write) => canApply(write, fresh(write.ref as Ref<unknown>))),
  }
})

const countsOn = (day: LedgerDay): string =>
  day._tag === "Found" ? day.value.departures.map(({ held, booked }) => held + booked).join() : ""

/**
 * One try at committing the jobs. Even a refusal is answered only after the commit, since it may depend on the jobs
 * before it.
 */
const commitJobs = Effect.fnUntraced(function* (
  first: DayChange<unknown, unknown>,
  jobs: ReadonlyArray<Job>,
  isRetry: boolean,
) {
  const { listing, day: stored, experience, organization, stillHolds } = yield* readFor(first, jobs)
  const planned = new Map<Job, Exit.Exit<unknown, unknown>>()
  const [writes, subjects] = [new Array<Write>(), new Set<string>()]
  let [day, isPriced]: [LedgerDay, boolean] = [stored, false]
  let room = roomOn(stored)

  for (const job of jobs) {
    const { change } = job
    if (job.isAbandoned || !stillHolds(job) || subjects.has(change.sagaId)) continue
    const state = { listing, day, organization, stamp: yield* newStamp }
    // A plan can run the host's own code. If that throws, it must fail its own caller and nobody else.
    const exit = yield* Effect.exit(Effect.suspend(() => Effect.fromResult(change.plan(state))))
    const departures = Exit.isSuccess(exit) ? exit.value.departures : null
    const next = departures === null ? day : withDepartures(day, departures)
    // A seat that this commit frees is left for the next one. If this commit were delayed, whoever had taken the seat
    // could ask again, be told "sold out", and then get it after all.
    const rest = roomAfter(room, day, next)
    if (rest === null) continue
    planned.set(
      job,
      Exit.map(exit, ({ result }) => result),
    )
    if (Exit.isFailure(exit)) continue
    subjects.add(change.sagaId)
    job.lastWrites = exit.value.writes
    job.inDoubt = exit.value
    writes.push(...job.lastWrites)
    isPriced ||= change.organizationId !== null
    day = next
    room = rest
  }

  const stamp = yield* newStamp
  const dayWrites = day._tag === "Found" ? update(stored, { departures: day.value.departures }) : []
  // Leaving out the refresh is safe only while the catalogue shows the same departure, so the commit then depends on
  // the experience. A busy experience could make that fail again and again, so after a conflict the refresh is always
  // sent.
  const changesCounts = countsOn(day) !== countsOn(stored)
  const skipsRefresh =
    experience !== null && !(isRetry && changesCounts) && leavesCatalogAlone(listing, experience, stored, day, stamp.at)
  const refresh = dayWrites.length === 0 || skipsRefresh ? [] : refreshWrites(listing, stamp)
  const guards = [
    // A release and a sale can cancel out, and the day is then not written. The sale still depends on it being open.
    ...(day === stored ? [] : [stored]),
    ...(isPriced ? [listing] : []),
    ...(skipsRefresh && changesCounts ? [experience] : []),
  ]
  const all = guarded([...writes, ...dayWrites, ...refresh], ...guards)
  const versions = yield* commit(all)
  // Changes that cancel out leave the day's version as it was. A refusal between them would then not stop an earlier,
  // delayed commit of the same request from landing, so its caller reads again.
  const cancelsOut = day !== stored && dayWrites.length === 0
  for (const [job, exit] of planned) {
    if (cancelsOut && Exit.isFailure(exit)) continue
    job.answer = Exit.map(exit, (result) => ({ result, writes: all, versions }))
  }
})

/** Tries until a commit lands or the store fails. Each try takes in the jobs that have arrived since the last one. */
const commitWaiting = Effect.fnUntraced(function* (
  first: DayChange<unknown, unknown>,
  takeWaiting: () => ReadonlyArray<Job>,
) {
  const jobs: Array<Job> = []
  let tries = 0
  const tryAll = Effect.suspend(() => {
    jobs.push(...takeWaiting())
    return commitJobs(first, jobs, tries++ > 0)
  })
  const ended = yield* Effect.result(retryOnConflict(tryAll))
  for (const job of jobs) {
    job.inDoubt = null
    if (Result.isFailure(ended)) job.answer = Exit.fail(ended.failure)
  }
})

/** Commits a change together with whatever else this process has waiting for the same day. */
export const commitOnDay = Effect.fnUntraced(function* <A, E>(
  change: DayChange<A, E>,
): Effect.fn.Return<Committed<A>, E | Conflict | StoreUnavailable, Firestore> {
  const store = yield* Firestore
  const own: Job = { change, answer: Exit.fail(new Conflict()), isAbandoned: false, lastWrites: [], inDoubt: null }
  const joinCommit = store
    .together(availabilityOf(change.listingId).doc(change.date), own, (take) => commitWaiting(change, take))
    .pipe(Effect.onInterrupt(() => Effect.sync(() => void (own.isAbandoned = true))))
  const answer = Effect.suspend(() => own.answer as Exit.Exit<Committed<A>, E | Conflict | StoreUnavailable>)

  yield* joinCommit
  if (own.inDoubt === null) return yield* answer

  // The caller who was sending this change has gone, and its commit has landed or still may. Sending the change again
  // is safe, since only one of the two can land.
  const unanswered: Array<Plan<A>> = []
  while (own.inDoubt !== null) {
    unanswered.push(own.inDoubt as Plan<A>)
    yield* joinCommit
  }
  if (Exit.isSuccess(own.answer)) return yield* answer
  for (const { result, writes } of unanswered) {
    if (yield* adoptIfLanded(writes)) return { result, writes, versions: [] }
  }
  // A refusal would promise that nothing has happened, which nobody knows.
  return yield* Effect.mapError(answer, (error) =>
    error instanceof Refused ? new StoreUnavailable({ code: "timeout" }) : error,
  )
})
