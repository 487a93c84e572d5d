/** One try at committing several changes to a day together. Start with `commitBatch`. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Iterable from "effect/Iterable"
import * as Predicate from "effect/Predicate"
import type * as Result from "effect/Result"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import {
  experiences,
  type Listing,
  listings,
  type Organization,
  organizations,
} from "../../domain/catalog/documents.ts"
import { catalogWrites } from "../../domain/catalog/staleness.ts"
import { availabilityOf, type Departure } from "../../domain/inventory/documents.ts"
import { type LedgerDay, freesAndTakes, withDepartures } from "../../domain/inventory/ledger.ts"
import { documentPath, isSameVersion, type Ref, type Snapshot } from "../../domain/store/collection.ts"
import type { Stamp } from "../../domain/store/journal.ts"
import { canApply, guarded, type Landed, type Plan, update, type Write } from "../../domain/store/write.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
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

/** A change's own result, with the whole commit that carried it. */
export interface Committed<A> extends Landed {
  readonly result: A
}

export interface Job {
  readonly change: DayChange<unknown, unknown>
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
    current: jobs.filter(isCurrent),
  }
})

type Answer = Exit.Exit<Committed<unknown>, unknown>

/**
 * Plans each job on the day as those before it have left it. A job is left for a later commit if it depends on a
 * document that this commit writes, or if this commit would then both free and take a departure's seats.
 *
 * A seat is thus sold only once it is free in the store. A commit with no answer may land later. If it carried both a
 * release and the sale of that seat, its buyer could ask again, be told "sold out", and then get the seat after all.
 */
const planInOrder = Effect.fnUntraced(function* (jobs: ReadonlyArray<Job>, stored: Omit<DayState, "stamp">) {
  const accepted = new Map<Job, Plan<unknown>>()
  const refused = new Map<Job, Answer>()
  const written = new Set<string>()
  let day = stored.day

  for (const [index, job] of jobs.entries()) {
    const { premises, plan } = job.change
    if (premises.some(({ ref }) => written.has(documentPath(ref)))) continue

    // A plan can run the host's own code. If that throws, it must fail its own caller and nobody else.
    const state = { ...stored, day, stamp: yield* newStamp }
    const planned = yield* Effect.exit(Effect.suspend(() => Effect.fromResult(plan(state))))
    if (Exit.isFailure(planned)) {
      // If a job ahead of it has been left for later, that may yet free a seat, so this one is left too.
      const isNextInLine = accepted.size + refused.size === index
      if (isNextInLine) refused.set(job, Exit.failCause(planned.cause))
      continue
    }

    const { departures, writes } = planned.value
    const next = departures === null ? day : withDepartures(day, departures)
    if (freesAndTakes(stored.day, day, next)) continue
    accepted.set(job, planned.value)
    for (const { _tag, ref } of writes) if (_tag !== "Guard") written.add(documentPath(ref))
    day = next
  }
  return { accepted, refused, day }
})

const isSale = ({ change }: Job): boolean => change.organizationId !== null

/** Gives what each job is to be told. A job that has no answer is left for the next commit. */
export const commitBatch = Effect.fnUntraced(function* (
  jobs: Batch,
  isWaiting: (job: Job) => boolean,
): Effect.fn.Return<ReadonlyMap<Job, Answer>, Conflict | StoreUnavailable, Firestore> {
  const isRetry = jobs.some(({ lastWrites }) => lastWrites.length > 0)

  // 1. One read serves every job, and each is planned on what the jobs before it have done. No seat is taken for a
  // caller who has gone.
  const { listing, day: stored, experience, organization, current } = yield* readBatch(jobs)
  const { accepted, refused, day } = yield* planInOrder(current.filter(isWaiting), {
    listing,
    day: stored,
    organization,
  })
  for (const [job, { writes }] of accepted) job.lastWrites = writes

  // 2. One commit has the jobs' own writes, the day's new counts, and whatever keeps the catalogue right.
  const ownWrites = [...accepted.values()].flatMap(({ writes }) => writes)
  const dayWrites = day._tag === "Found" ? update(stored, { departures: day.value.departures }) : []
  const refresh =
    dayWrites.length === 0
      ? []
      : catalogWrites({ listing, experience, before: stored, after: day, isRetry }, yield* newStamp)
  const premises = Iterable.some(accepted.keys(), isSale) ? [listing] : []
  const landed = yield* commit(guarded([...ownWrites, ...dayWrites, ...refresh], ...premises))

  // 3. Even a refusal is answered only now, since it may depend on the jobs before it. A stale job's caller reads again.
  return new Map<Job, Answer>([
    ...jobs.filter((job) => !current.includes(job)).map((job) => [job, Exit.fail(new Conflict())] as const),
    ...refused,
    ...[...accepted].map(([job, { result }]) => [job, Exit.succeed({ result, ...landed })] as const),
  ])
})
