import { isDeepStrictEqual } from "node:util"
import * as Record from "effect/Record"
import { isProven, type Proven } from "../payments/proof.ts"
import {
  type Address,
  type Data,
  type Existing,
  pathOf,
  readable,
  type Ref,
  type Snapshot,
  type Version,
} from "./collection.ts"

/** One part of an atomic commit. All but `Replace` and `Remove` hold only if the document is as it was read. */
export type Write =
  | { readonly _tag: "Create"; readonly ref: Address; readonly data: Data; readonly commitTimeField?: string }
  | { readonly _tag: "Update"; readonly ref: Address; readonly data: Data; readonly version: Version }
  | { readonly _tag: "Guard"; readonly ref: Address; readonly version: Version | null }
  | { readonly _tag: "Replace"; readonly ref: Address; readonly data: Data }
  | { readonly _tag: "Remove"; readonly ref: Address }

/** What a decision comes to: an answer, and the writes that make it true. */
export interface Plan<A> {
  readonly result: A
  readonly writes: ReadonlyArray<Write>
}

type Success = "CAPTURED" | "CONFIRMED"

/** A document as it may be written: CAPTURED and CONFIRMED cannot be spelled out, only taken from a proof. */
export type Writable<A> = {
  readonly [K in keyof A]: K extends "status" | "state" ? Exclude<A[K], Success> | Proven<Extract<A[K], Success>> : A[K]
}

type Fenced = "status" | "lease" | "fencingToken"

/** The fields that `update` may change. A saga's status, lease and token change only through `lease.ts`. */
export type Patch<A> = "fencingToken" extends keyof A
  ? Partial<Omit<A, Fenced>> & { readonly [K in Fenced]?: never }
  : Partial<Writable<A>>

const plain = (fields: object): Data => Record.map(fields as Data, (value) => (isProven(value) ? value.status : value))

export const create = <A>(ref: Ref<A>, value: Writable<NoInfer<A>>): Extract<Write, { _tag: "Create" }> => ({
  _tag: "Create",
  ref,
  data: ref.collection.encode(plain(value)),
})

/** Drops any field that is not in `value`, so it is only for documents that are ours alone. */
export const replace = <A>(ref: Ref<A>, value: Writable<NoInfer<A>>): Write => ({
  _tag: "Replace",
  ref,
  data: ref.collection.encode(plain(value)),
})

export const remove = (ref: Address): Write => ({ _tag: "Remove", ref })

/** `update` without the fence. Only `lease.ts` may import it. */
export const updateUnfenced = <A>(
  snapshot: Snapshot<A>,
  patch: Partial<Writable<NoInfer<A>>>,
): ReadonlyArray<Write> => {
  if (snapshot._tag === "Missing") return []
  const current: Data = readable(snapshot)
  const fields = plain(patch)
  // An absent field means null, but one that is there and does not decode is overwritten.
  const holds = (value: unknown, field: string): boolean =>
    snapshot.data[field] === undefined ? value === null : isDeepStrictEqual(current[field], value)
  if (Record.every(fields, holds)) return []
  const { ref, version } = snapshot
  return [{ _tag: "Update", ref, version, data: ref.collection.encode(fields) }]
}

/**
 * Sets the given fields and leaves the rest, the host's included. There is no write if the document is missing or
 * already says so, which is what makes a decision that is applied twice have its effect once.
 */
export const update = <A>(snapshot: Snapshot<A>, patch: Patch<NoInfer<A>>): ReadonlyArray<Write> =>
  updateUnfenced(snapshot, patch as Partial<Writable<A>>)

export const createOrUpdate = <A>(
  snapshot: Snapshot<A>,
  value: Writable<NoInfer<A>> & Patch<NoInfer<A>>,
): ReadonlyArray<Write> => (snapshot._tag === "Missing" ? [create(snapshot.ref, value)] : update(snapshot, value))

/** Makes a commit also depend on documents that the decision rested on but does not change. */
export const guarded = (
  writes: ReadonlyArray<Write>,
  ...snapshots: ReadonlyArray<{ readonly ref: Address; readonly version?: Version }>
): ReadonlyArray<Write> => {
  const written = new Set(writes.map((write) => pathOf(write.ref)))
  const guards = snapshots
    .filter(({ ref }) => !written.has(pathOf(ref)))
    .map(({ ref, version }): Write => ({ _tag: "Guard", ref, version: version ?? null }))
  return [...writes, ...guards]
}

/** A document as a successful commit left it, which saves reading it back. */
export const afterCommit = <A>(
  snapshot: Existing<A>,
  writes: ReadonlyArray<Write>,
  versions: ReadonlyArray<Version>,
): Existing<A> => {
  const index = writes.findIndex((write) => write.ref === snapshot.ref)
  const [write, version] = [writes[index], versions[index]]
  return write?._tag === "Update" && version !== undefined
    ? snapshot.ref.collection.decode(snapshot.ref.id, version, { ...snapshot.data, ...write.data })
    : snapshot
}
