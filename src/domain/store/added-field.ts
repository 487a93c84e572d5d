import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import type { Codec } from "../base/values.ts"
import { type DocumentData, readable, type Snapshot } from "./collection.ts"

/**
 * A field that documents in format 1 lack. Hosts were told that their own fields survive, so one of theirs may already
 * have this name. A value of another shape is therefore read as absent, and does not make the document damaged.
 */
export const added = <A>(schema: Codec<A>): Schema.optionalKey<Codec<A | null>> =>
  Schema.optionalKey(Schema.NullOr(schema).pipe(Schema.catchDecoding(() => Effect.succeedNone)))

/**
 * Leaves out of `fields` each one whose name the host has already used on this document for a value of another shape.
 */
export const withoutHostsFields = <A, Fields extends Partial<A>>(
  snapshot: Snapshot<A>,
  fields: Fields,
): Partial<Fields> => {
  if (snapshot._tag === "Missing") return fields
  const decoded: DocumentData = readable(snapshot)
  const isTheHosts = (field: string): boolean => (snapshot.data[field] ?? null) !== null && decoded[field] === undefined
  return Record.filter(fields as DocumentData, (_, field) => !isTheHosts(field)) as Partial<Fields>
}
