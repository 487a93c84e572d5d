import { isDeepStrictEqual } from "node:util"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { digest } from "../../domain/ids.ts"
import { collectionPath, type DocumentData } from "../../domain/store/collection.ts"
import { byId, type Condition, type RawQuery } from "../../domain/store/query.ts"
import type { RawWrite } from "../../domain/store/write.ts"
import type { Instant } from "../../domain/time.ts"
import { isFieldKey } from "../../domain/values.ts"
import type { RawDocument } from "./make.ts"

/** One document's part in a commit. */
export interface Change {
  readonly path: string
  readonly before: DocumentData | undefined
  readonly after: DocumentData | undefined
}

/** A frozen copy. It throws on what the Admin SDK or the server would throw on. */
const stored = (value: unknown, path = ""): unknown => {
  if (value instanceof Date) return new Date(value)
  if (Array.isArray(value)) {
    if (value.some(Array.isArray)) throw new TypeError("Firestore cannot store an array directly inside an array")
    return Object.freeze(value.map((item) => stored(item, path)))
  }
  if (Predicate.isObject(value) && Object.getPrototypeOf(value) === Object.prototype) {
    if (!Object.keys(value).every((key) => isFieldKey(key, path)))
      throw new TypeError(
        "Firestore cannot store a key that is empty, reserved or malformed, or a path over 1,500 bytes",
      )
    return Object.freeze(Record.map(value, (item, key) => stored(item, `${path}${key}.`)))
  }
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return value
  throw new TypeError("Firestore cannot store undefined, or an instance of a class")
}

/** Values of different types give NaN, so that every comparison of them is false, as it is in a Firestore filter. */
const compare = (a: unknown, b: unknown): number => {
  if (a instanceof Date && b instanceof Date) return a.getTime() - b.getTime()
  if (typeof a === "number" && typeof b === "number") return a - b
  if (typeof a === "string" && typeof b === "string" && a !== b) return a < b ? -1 : 1
  return a === b ? 0 : Number.NaN
}

const passes = ({ id, data }: RawDocument, filter: Condition): boolean => {
  const value = filter[0] === byId ? id : data[filter[0]]
  if (filter[1] === "in") return filter[2].some((candidate) => candidate === value)
  const order = compare(value, filter[2])
  return order === 0 ? filter[1] !== "<" : order < 0 ? filter[1].startsWith("<") : order > 0 && filter[1] === ">="
}

const split = (path: string): readonly [collection: string, id: string] => {
  const slash = path.lastIndexOf("/")
  return [path.slice(0, slash), path.slice(slash + 1)]
}

/** Documents in memory, as Firestore would hold them: encoded, versioned, and changed all together or not at all. */
export class MemoryDatabase {
  readonly #collections = new Map<string, Map<string, RawDocument>>()
  readonly #listeners: Array<(changes: ReadonlyArray<Change>) => void> = []
  readonly #now: () => Instant
  #version = 0
  #idCount = 0

  /** `now` dates the outbox rows. Give it your test's clock if that is not the real one. */
  constructor(now: () => Instant = Date.now) {
    this.#now = now
  }

  /** An id is never given twice, and yet a test gets the same ids each time that it runs. */
  newId(): string {
    this.#idCount += 1
    return digest(`${this.#idCount} ${this.#version}`).slice(0, 24)
  }

  /** Tells `listener` of each commit, right after it. */
  onCommit(listener: (changes: ReadonlyArray<Change>) => void): void {
    this.#listeners.push(listener)
  }

  get(path: string): RawDocument | undefined {
    const [collection, id] = split(path)
    return this.#collections.get(collection)?.get(id)
  }

  /** A collection's documents, in the order of their creation. */
  list(collection: string): ReadonlyArray<RawDocument> {
    return [...(this.#collections.get(collection)?.values() ?? [])]
  }

  query({ collection, where = [], orderBy, after, limit }: RawQuery): ReadonlyArray<RawDocument> {
    const keyOf = (document: RawDocument): unknown => (orderBy === undefined ? null : document.data[orderBy])
    const order = (document: RawDocument, value: unknown, id: string): number =>
      compare(keyOf(document), value) || compare(document.id, id)
    return this.list(collectionPath(collection))
      .filter((document) => keyOf(document) !== undefined && where.every((filter) => passes(document, filter)))
      .filter((document) => after === undefined || order(document, after.value ?? null, after.id) > 0)
      .sort((a, b) => order(a, keyOf(b), b.id))
      .slice(0, limit)
  }

  /** Returns each write's version, or null, with nothing changed, if any write's condition fails. */
  commit(writes: ReadonlyArray<RawWrite>): ReadonlyArray<number> | null {
    const changes: Array<Change> = []
    const paths = writes.map(({ ref }) => `${collectionPath(ref.collection)}/${ref.id}`)
    const changed = paths.filter((_, index) => writes[index]?._tag !== "Guard")
    if (new Set(changed).size < changed.length) throw new RangeError("A commit writes one document twice")
    for (const [index, write] of writes.entries()) {
      const path = paths[index] ?? ""
      const current = this.get(path)
      if (write._tag === "Create" && current !== undefined) return null
      if ("version" in write && write.version !== (current?.version ?? null)) return null
      if (write._tag === "Guard") continue
      const dated = "commitTimeField" in write ? { [write.commitTimeField]: new Date(this.#now()) } : {}
      const after =
        write._tag === "Remove"
          ? undefined
          : { ...(write._tag === "Update" ? current?.data : {}), ...(stored(write.data) as DocumentData), ...dated }
      changes.push({ path, before: current?.data, after })
    }
    this.#apply(changes)
    return paths.map((path) => Number(this.get(path)?.version ?? this.#version))
  }

  /** Writes or deletes one document with no condition, as a host or a console would. */
  put(path: string, data: DocumentData | undefined): void {
    this.#apply([{ path, before: this.get(path)?.data, after: data && (stored(data) as DocumentData) }])
  }

  #apply(attempted: ReadonlyArray<Change>): void {
    // As in Firestore, a write that changes nothing keeps the document's version and fires no trigger.
    const changes = attempted.filter(({ before, after }) => !isDeepStrictEqual(before, after))
    if (changes.length === 0) return
    this.#version += 1
    for (const { path, after } of changes) {
      const [name, id] = split(path)
      const collection = this.#collections.get(name) ?? new Map<string, RawDocument>()
      this.#collections.set(name, collection)
      if (after === undefined) collection.delete(id)
      else collection.set(id, { id, version: this.#version, data: Object.freeze(after) })
    }
    for (const listener of this.#listeners) listener(changes)
  }
}
