import { isDeepStrictEqual } from "node:util"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { Refused } from "../base/errors.ts"
import { isDocumentId } from "../base/ids.ts"
import type { Codec } from "../base/values.ts"

export const collectionNames = [
  "organizations",
  "listings",
  "availability",
  "slugs",
  "outbox",
  "catalogProjections",
  "experiences",
  "searchProjection",
  "audit",
  "paymentSagas",
  "paymentCaptureRequests",
  "holds",
  "bookings",
  "fees",
  "paymentRefunds",
  "bookingOperations",
  "departureCancellations",
  "paymentIncidents",
  "catalogIncidents",
  "catalogRefreshes",
  "checkoutRejections",
  "checkoutHolders",
  "sweepCursors",
] as const

/** The collection that records the other collections' names cannot itself be renamed. */
type CollectionName = (typeof collectionNames)[number] | "effectBookingsDeployments"

/** The names under which a deployment stores collections, where they are not the usual ones. */
export type CollectionNames = { readonly [Name in (typeof collectionNames)[number]]?: string }

/** A document's fields as Firestore holds them. */
export type DocumentData = Readonly<Record<string, unknown>>

/** Identifies one state of a document. Only the store that issued it can interpret it. */
export type Version = object | number

/** Where a collection is. Only `availability` has a parent, which is a listing. */
export interface Location {
  readonly name: CollectionName
  readonly listingId?: string
}

export interface Collection<A> extends Location {
  readonly schema: Codec<A>
  /** The field that says which other document this one is about, where its own id may not say. */
  readonly subjectField?: string
  /** The `added` fields that we can do without. Where a host has its own field of such a name, `update` leaves it alone. */
  readonly descriptiveFields?: ReadonlyArray<string>
  /** Throws on an id that is not one path segment. Ids are checked where they enter, so a bad one here is a defect. */
  doc(id: string): Ref<A>
  encode(fields: DocumentData): DocumentData
  decode(id: string, version: Version, data: DocumentData): Existing<A>
}

export interface Ref<A> {
  readonly collection: Collection<A>
  readonly id: string
}

export interface Address {
  readonly collection: Location
  readonly id: string
}

interface Missing<A> {
  readonly _tag: "Missing"
  readonly ref: Ref<A>
}

/** A protected member does not survive a spread, so an altered copy of a document cannot pass for one that was read. */
declare class AsRead {
  protected readonly asRead: never
}

interface Stored<A> extends AsRead {
  readonly ref: Ref<A>
  readonly version: Version
  readonly data: DocumentData
}

export interface Found<A> extends Stored<A> {
  readonly _tag: "Found"
  readonly value: A
}

/**
 * A document that exists but has the wrong shape. It is a value and not an error, so that the rest of a read survives.
 */
interface Undecodable<A> extends Stored<A> {
  readonly _tag: "Undecodable"
  /** The fields that do decode. */
  readonly salvaged: Partial<A>
}

export type Existing<A> = Found<A> | Undecodable<A>
export type Snapshot<A> = Missing<A> | Existing<A>

export const missing = <A>(ref: Ref<A>): Snapshot<A> => ({ _tag: "Missing", ref })

/** Whatever can be read of a document: all of it, the fields that decode, or nothing. */
export const readable = <A>(snapshot: Snapshot<A>): Partial<A> => {
  if (snapshot._tag === "Missing") return {}
  return snapshot._tag === "Found" ? snapshot.value : snapshot.salvaged
}

export const collectionPath = (
  { name, listingId }: Location,
  names: { readonly [Name in CollectionName]?: string } = {},
): string =>
  listingId === undefined
    ? (names[name] ?? name)
    : `${names.listings ?? "listings"}/${listingId}/${names[name] ?? name}`

export const documentPath = ({ collection, id }: Address, names?: CollectionNames): string =>
  `${collectionPath(collection, names)}/${id}`

/** The refusal for a document that is needed, and is missing or has the wrong shape. */
export const undecodable = (snapshot: { readonly ref: Address }): Refused<"record_undecodable"> =>
  new Refused({ reason: "record_undecodable", field: documentPath(snapshot.ref) })

const checked = (id: string): string => {
  if (!isDocumentId(id)) throw new RangeError("An unchecked id reached a document path")
  return id
}

/** Describes a collection by the schema of its documents. */
export const collection = <A>(
  name: CollectionName,
  schema: Codec<A> & { readonly fields: Readonly<Record<string, Codec<unknown>>> },
  options: { readonly subjectField?: string; readonly descriptiveFields?: ReadonlyArray<keyof A & string> } = {},
): Collection<A> => {
  const decode = Schema.decodeUnknownOption(schema)
  const encoders = Record.map(schema.fields, (codec) => Schema.encodeUnknownSync(codec))
  const salvage = (data: DocumentData): DocumentData =>
    Record.getSomes(Record.map(schema.fields, (codec, field) => Schema.decodeUnknownOption(codec)(data[field])))
  return {
    ...options,
    name,
    schema,
    doc(id) {
      return { collection: this, id: checked(id) }
    },
    encode: (values) => Record.map(values, (value, field) => encoders[field]?.(value)),
    decode(id, version, data) {
      const ref = { collection: this, id }
      const value = decode(data)
      return Option.isSome(value)
        ? ({ _tag: "Found", ref, version, data, value: value.value } as unknown as Found<A>)
        : ({ _tag: "Undecodable", ref, version, data, salvaged: salvage(data) } as unknown as Undecodable<A>)
    },
  }
}

/** Whether two reads of one document found it in the same state. */
export const isSameVersion = <A>(a: Snapshot<A>, b: Snapshot<A>): boolean =>
  a._tag === "Missing" || b._tag === "Missing" ? a._tag === b._tag : isDeepStrictEqual(a.version, b.version)

export const underListing = <A>(listingId: string, child: Collection<A>): Collection<A> => ({
  ...child,
  listingId: checked(listingId),
})
