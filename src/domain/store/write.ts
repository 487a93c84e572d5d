/** The writes that a decision can ask for. They are values: nothing happens until a program commits them. */
import { isDeepStrictEqual } from "node:util"
import * as Record from "effect/Record"
import {
  type Address,
  type DocumentData,
  documentPath,
  readable,
  type Ref,
  type Snapshot,
  type Version,
} from "./collection.ts"
import { isProven, type Proven } from "./proven.ts"

/** A write as a store's driver sees it. All but `Replace` and `Remove` apply only if the document is as it was read. */
export type RawWrite =
  | { readonly _tag: "Create"; readonly ref: Address; readonly data: DocumentData; readonly commitTimeField?: string }
  | { readonly _tag: "Update"; readonly ref: Address; readonly data: DocumentData; readonly version: Version }
  | { readonly _tag: "Guard"; readonly ref: Address; readonly version: Version | null }
  | { readonly _tag: "Replace"; readonly ref: Address; readonly data: DocumentData }
  | { readonly _tag: "Remove"; readonly ref: Address }

declare class Issued {
  protected readonly issued: never
}

/** A write that one of the functions below has made. A literal is not one, so nothing can go around their rules. */
export type Write = RawWrite & Issued

const issue = (write: RawWrite): Write => write as Write

/** The outcome of a decision: an answer for the caller, and the writes that make it true. */
export interface Plan<A> {
  readonly result: A
  readonly writes: ReadonlyArray<Write>
}

declare const restrictions: unique symbol

/**
 * Marks a document's type with limits on how it is written. `NeedsProof` maps a field to the values that may be stored
 * only as a `Proven`. `Fenced` names the fields that only the lease's own functions may change.
 */
export interface Restricted<NeedsProof, Fenced extends string = never> {
  readonly [restrictions]?: { readonly needsProof: NeedsProof; readonly fenced: Fenced }
}

type RestrictionsOf<A> = typeof restrictions extends keyof A
  ? NonNullable<A[typeof restrictions]>
  : { readonly needsProof: unknown; readonly fenced: never }
type NeedsProof<A> = RestrictionsOf<A> extends { readonly needsProof: infer Fields } ? Fields : never
type Fenced<A> = RestrictionsOf<A> extends { readonly fenced: infer Field extends string } ? Field : never

/** A document as it may be written: a value that needs proof cannot be spelled out. */
type Writable<A> = {
  readonly [K in keyof A]: K extends keyof NeedsProof<A>
    ? Exclude<A[K], NeedsProof<A>[K]> | Proven<NeedsProof<A>[K]>
    : A[K]
}

/** The fields that `update` may change. */
export type Patch<A> = Partial<Omit<Writable<A>, Fenced<A>>> & { readonly [K in Fenced<A>]?: never }

/** A write with no condition could undo a proof or a lease, so a restricted document does not take one. */
type Unconditional<A> = typeof restrictions extends keyof A
  ? "A restricted document needs a conditional write"
  : unknown

const withProofsOpened = <A>({ collection, id }: Ref<A>, fields: object, current: DocumentData): DocumentData => {
  const subjects = [id, collection.subjectField === undefined ? id : current[collection.subjectField]]
  return Record.map(fields as DocumentData, (value) => (isProven(value) ? value.valueFor(subjects) : value))
}

/** The commit fails if the document exists. The store sets `commitTimeField`, if one is named, to the commit's time. */
export const create = <A>(ref: Ref<A>, value: Writable<NoInfer<A>>, commitTimeField?: keyof A & string): Write =>
  issue({
    _tag: "Create",
    ref,
    data: ref.collection.encode(withProofsOpened(ref, value, value)),
    ...(commitTimeField === undefined ? {} : { commitTimeField }),
  })

/** Drops any field that is not in `value`, so it is only for documents to which the host adds nothing. */
export const replace = <A extends object>(ref: Ref<A> & Unconditional<NoInfer<A>>, value: NoInfer<A>): Write =>
  issue({ _tag: "Replace", ref, data: ref.collection.encode(value as DocumentData) })

export const remove = <A>(ref: Ref<A> & Unconditional<NoInfer<A>>): Write => issue({ _tag: "Remove", ref })

/** `update` that may also change the fenced fields. The linter lets only the lease's module import it. */
export const updateUnfenced = <A>(
  snapshot: Snapshot<A>,
  patch: Partial<Writable<NoInfer<A>>>,
): ReadonlyArray<Write> => {
  if (snapshot._tag === "Missing") return []
  const { ref, version, data } = snapshot
  const current: DocumentData = readable(snapshot)
  const isTheHosts = (field: string): boolean =>
    ref.collection.descriptiveFields?.includes(field) === true &&
    (data[field] ?? null) !== null &&
    current[field] === undefined
  const fields = Record.filter(withProofsOpened(ref, patch, data), (_, field) => !isTheHosts(field))
  // An absent field already means null. A field that is present but does not decode always counts as different.
  const isStored = (value: unknown, field: string): boolean =>
    data[field] === undefined ? value === null : isDeepStrictEqual(current[field], value)
  if (Record.every(fields, isStored)) return []
  const changed = Record.filter(fields, (value, field) => data[field] === undefined || !isStored(value, field))
  return [issue({ _tag: "Update", ref, version, data: ref.collection.encode(changed) })]
}

/**
 * Sets the given fields and leaves the rest, including any that the host has added. There is no write if the document
 * is missing or already has those values. That is what makes a decision idempotent: applied again, it writes nothing.
 */
export const update = <A>(snapshot: Snapshot<A>, patch: Patch<NoInfer<A>>): ReadonlyArray<Write> =>
  updateUnfenced(snapshot, patch as unknown as Partial<Writable<A>>)

export const createOrUpdate = <A>(
  snapshot: Snapshot<A>,
  value: Writable<NoInfer<A>> & Patch<NoInfer<A>>,
): ReadonlyArray<Write> => (snapshot._tag === "Missing" ? [create(snapshot.ref, value)] : update(snapshot, value))

/** Makes a commit fail if this document has changed. Put it before any `replace` or `remove` of the same document. */
export const guard = ({ ref, version }: { readonly ref: Address; readonly version?: Version }): Write =>
  issue({ _tag: "Guard", ref, version: version ?? null })

/**
 * Makes a commit also fail if any of these documents has changed. Use it for those that a decision read but does not
 * write.
 */
export const guarded = (
  writes: ReadonlyArray<Write>,
  ...snapshots: ReadonlyArray<{ readonly ref: Address; readonly version?: Version }>
): ReadonlyArray<Write> => {
  const written = new Set(writes.map((write) => documentPath(write.ref)))
  const guards = snapshots.filter(({ ref }) => !written.has(documentPath(ref))).map(guard)
  return [...writes, ...guards]
}

/** What a commit has written, and the version that each write has given its document. */
export interface Landed {
  readonly writes: ReadonlyArray<Write>
  readonly versions: ReadonlyArray<Version>
}

/** A document as a successful commit has left it. This saves the round trip of reading it back. */
export const afterCommit = <A>(snapshot: Snapshot<A>, { writes, versions }: Landed): Snapshot<A> => {
  const { ref } = snapshot
  const index = writes.findIndex(
    (write) => write._tag !== "Guard" && write.ref.id === ref.id && documentPath(write.ref) === documentPath(ref),
  )
  const [write, version] = [writes[index], versions[index]]
  if (version === undefined || (write?._tag !== "Update" && write?._tag !== "Create")) return snapshot
  const data = { ...(snapshot._tag === "Missing" ? {} : snapshot.data), ...write.data }
  return ref.collection.decode(ref.id, version, data)
}

/** Whether a write's condition holds of its document as that has just been read. */
export const canApply = (write: Write, current: Snapshot<unknown>): boolean => {
  const version = current._tag === "Missing" ? null : current.version
  switch (write._tag) {
    case "Create":
      return version === null
    case "Update":
    case "Guard":
      return isDeepStrictEqual(write.version, version)
    case "Replace":
    case "Remove":
      return true
  }
}
