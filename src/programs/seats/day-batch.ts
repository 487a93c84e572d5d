/** One try at committing several changes to a day together. Start with `commitBatch`. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Iterable from "effect/Iterable"
import * as Predicate from "effect/Predicate"
import type * as Result from "effect/Result"
import {
  experiences,
  type Listing,
  listings,
  type Organization,
  organizations,
} from "../../domain/catalog/documents.ts"
import { catalogWrites } from "../../domain/catalog/staleness.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf, type Departure } from "../../domain/inventory/documents.ts"
import { type LedgerDay, roomAfter, roomOn, withDepartures } from "../../domain/inventory/ledger.ts"
import type { Stamp } from "../../domain/journal.ts"
import { documentPath, isSameVersion, type Ref, type Snapshot, type Version } from "../../domain/store/collection.ts"
import { canApply, guarded, type Plan, update, type Write } from "../../domain/store/write.ts"
import { type Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { commit, newStamp } from "../shared/commit.ts"

/** What a change is planned on. `day` includes the changes that are ahead of it in the same commit. */
export interface DayState {
  readonly listing: Snapshot<Listing>
  readonly day: LedgerDay
  /** The organization, if the change asked for it. */
  readonly organization: Snapshot<Organization> | null
  readonly stamp: Stamp
}

export interface DayChange<A, E> {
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

export interface Job {
  readonly change: DayChange<unknown, unknown>
  /** False once its caller has run out of time. No seat is to be taken for someone who has gone. */
  readonly isWaiting: () => boolean
  /**
   * What it added to the last try. A conflict does not say which write caused it, so the next try checks these, and
   * one stale job cannot fail all the others again.
   */
  lastWrites: ReadonlyArray<Write>
}

type Batch = Arr.NonEmptyReadonlyArray<Job>

/** Reads the day and all that the jobs depend on, in one round trip. `current` has the jobs that can go ahead. */
const readBatch = Effect.fnUntraced(function* (jobs: Batch) {
  const changes = Arr.map(jobs, ({ change }) => change)
  const [{ listingId, date }] = changes
  const slug = changes.find((change) => change.slug !== null)?.slug ?? null
  const organizationId = changes.find((change) => change.organizationId !== null)?.organizationId ?? null

  const listing = listings.doc(listingId)
  const day = availabilityOf(listingId).doc(date)
  const experience = slug === null ? null : experiences.doc(slug)
  const organization = organizationId === null ? null : organizations.doc(organizationId)
  const ofJobs = jobs.flatMap(({ change, lastWrites }) => [...change.premises, ...lastWrites].map(({ ref }) => ref))
  const refs = [listing, day, experience, organization, ...ofJobs].filter(Predicate.isNotNull)

  const distinct = new Map(refs.map((ref) => [documentPath(ref), ref as Ref<unknown>]))
  const snapshots = yield* (yield* useStore).get(...distinct.values())
  const byPath = new Map(snapshots.map((snapshot) => [documentPath(snapshot.ref), snapshot]))
  const fresh = <A>(ref: Ref<A>) => byPath.get(documentPath(ref)) as Snapshot<A>
  const isCurrent = ({ change, lastWrites }: Job): boolean =>
    change.premises.every((premise) => isSameVersion(premise, fresh(premise.ref))) &&
    lastWrites.every((write) => canApply(write, fresh(write.ref as Ref<unknown>)))

  return {
    listing: fresh(listing),
    day: fresh(day),
    experience: experience && fresh(experience),
    organization: organization && fresh(organization),
    current: jobs.filter((job) => job.isWaiting() && isCurrent(job)),
  }
})

/** Plans each job on the day as those before it have left it. A job that must wait for a later commit is left out. */
const planInOrder = Effect.fnUntraced(function* (jobs: ReadonlyArray<Job>, stored: Omit<DayState, "stamp">) {
  const accepted = new Map<Job, Plan<unknown>>()
  const refused = new Map<Job, Exit.Exit<never, unknown>>()
  let day = stored.day
  let room = roomOn(day)

  for (const job of jobs) {
    const { sagaId, plan } = job.change
    if (Iterable.some(accepted.keys(), ({ change }) => change.sagaId === sagaId)) continue

    // A plan can run the host's own code. If that throws, it must fail its own caller and nobody else.
    const state = { ...stored, day, stamp: yield* newStamp }
    const planned = yield* Effect.exit(Effect.suspend(() => Effect.fromResult(plan(state))))
    if (Exit.isFailure(planned)) {
      refused.set(job, Exit.failCause(planned.cause))
      continue
    }

    // A seat that this commit frees is left for the next one. If this commit were delayed, whoever had taken the seat
    // could ask again, be told "sold out", and then get it after all.
    const { departures } = planned.value
    const next = departures === null ? day : withDepartures(day, departures)
    const rest = roomAfter(room, day, next)
    if (rest === null) continue

    accepted.set(job, planned.value)
    day = next
    room = rest
  }
  return { accepted, refused, day }
})

type Answer = Exit.Exit<Committed<unknown>, unknown>

/** What each job is to be told. A job that has no answer here was left out of the commit. */
type Answers = ReadonlyMap<Job, Answer>

/** Even a refusal is answered only after the commit, since it may depend on the jobs before it. */
export const commitBatch = Effect.fnUntraced(function* (
  jobs: ReadonlyArray<Job>,
): Effect.fn.Return<Answers, Conflict | StoreUnavailable, Firestore> {
  if (!Arr.isReadonlyArrayNonEmpty(jobs)) return new Map()
  const isRetry = jobs.some(({ lastWrites }) => lastWrites.length > 0)

  // 1. One read serves every job, and each is planned on what the jobs before it have done.
  const { listing, day: stored, experience, organization, current } = yield* readBatch(jobs)
  const { accepted, refused, day } = yield* planInOrder(current, { listing, day: stored, organization })
  for (const [job, { writes }] of accepted) job.lastWrites = writes

  // 2. One commit has the jobs' own writes, the day's new counts, and whatever keeps the catalogue right.
  const ownWrites = [...accepted.values()].flatMap(({ writes }) => writes)
  const dayWrites = day._tag === "Found" ? update(stored, { departures: day.value.departures }) : []
  const refresh =
    dayWrites.length === 0
      ? []
      : catalogWrites({ listing, experience, before: stored, after: day, isRetry }, yield* newStamp)
  // A release and a sale can cancel out, and the day is then not written. The sale still depends on it being open.
  const cancelsOut = day !== stored && dayWrites.length === 0
  const hasSale = Iterable.some(accepted.keys(), ({ change }) => change.organizationId !== null)
  const premises = [...(cancelsOut ? [stored] : []), ...(hasSale ? [listing] : [])]
  const writes = guarded([...ownWrites, ...dayWrites, ...refresh], ...premises)
  const versions = yield* commit(writes)

  // 3. Changes that cancel out leave the day's version as it was, so an earlier, delayed commit could still land. A
  // request that was refused between them may be in that commit, so it gets no answer, and its caller reads again.
  const successes = [...accepted].map(([job, { result }]) => [job, Exit.succeed({ result, writes, versions })] as const)
  return new Map<Job, Answer>([...successes, ...(cancelsOut ? [] : refused)])
})
