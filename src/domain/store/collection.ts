import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { Refused } from "../errors.ts"
import { isDocumentId } from "../ids.ts"
import type { Codec } from "../values.ts"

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
  "paymentIncidents",
  "catalogIncidents",
  "checkoutRejections",
  "sweepCursors",
] as const

/** The collection that records the other collections' names cannot itself be renamed. */
export type CollectionName = (typeof collectionNames)[number] | "effectBookingsDeployments"

/** The names under which a deployment stores collections, where they are not the usual ones. */
export type CollectionNames = { readonly [Name in (typeof collectionNames)[number]]?: string }

/** A document's fields as Firestore holds them. */
export type Data = Readonly<Record<string, unknown>>

/** Identifies one state of a document. Only the store that issued it can interpret it. */
export type Version = object | number

/** Where a collection is. Only `availability` has a parent, which is a listing. */
export interface Location {
  readonly name: CollectionName
  readonly listingId?: string
}

export interface Collection<A> extends Location {
  readonly schema: Codec<A>
  /** Throws on an id that is not one path segment. Ids are checked where they enter, so that is a defect. */
  doc(id: string): Ref<A>
  encode(fields: Data): Data
  decode(id: string, version: Version, data: Data): Existing<A>
}

export interface Ref<A> {
  readonly collection: Collection<A>
  readonly id: string
}

export interface Address {
  readonly collection: Location
  readonly id: string
}

export interface Missing<A> {
  readonly _tag: "Missing"
  readonly ref: Ref<A>
}

interface Stored<A> {
  readonly ref: Ref<A>
  readonly version: Version
  readonly data: Data
}

export interface Found<A> extends Stored<A> {
  readonly _tag: "Found"
  readonly value: A
}

/** A document that is there but has the wrong shape. It is a value, so that one bad row fails nothing else. */
export interface Undecodable<A> extends Stored<A> {
  readonly _tag: "Undecodable"
  /** The fields that do decode. */
  readonly salvaged: Partial<A>
}

export type Existing<A> = Found<A> | Undecodable<A>
export type Snapshot<A> = Missing<A> | Existing<A>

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

export const pathOf = ({ collection, id }: Address, names?: CollectionNames): string =>
  `${collectionPath(collection, names)}/${id}`

/** The refusal for a document that had to be there and in shape. */
export const undecodable = (snapshot: { readonly ref: Address }): Refused =>
  new Refused({ reason: "record_undecodable", field: pathOf(snapshot.ref) })

const checked = (id: string): string => {
  if (!isDocumentId(id)) throw new RangeError("An unchecked id reached a document path")
  return id
}

/** Describes a collection by its fields. The compiler holds them to `A`, one for one. */
export const collection = <A>(
  name: CollectionName,
  fields: { readonly [K in keyof A]-?: Codec<A[K]> },
): Collection<A> => {
  const codecs = fields as Readonly<Record<string, Codec<unknown>>>
  const schema = Schema.Struct(codecs) as Codec<unknown> as Codec<A>
  const decode = Schema.decodeUnknownOption(schema)
  const encoders = Record.map(codecs, (codec) => Schema.encodeUnknownSync(codec))
  const salvage = (data: Data): Partial<A> =>
    Record.getSomes(Record.map(codecs, (codec, field) => Schema.decodeUnknownOption(codec)(data[field]))) as Partial<A>
  return {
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
        ? { _tag: "Found", ref, version, data, value: value.value }
        : { _tag: "Undecodable", ref, version, data, salvaged: salvage(data) }
    },
  }
}

export const underListing = <A>(listingId: string, child: Collection<A>): Collection<A> => ({
  ...child,
  listingId: checked(listingId),
})
