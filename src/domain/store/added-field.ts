import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Codec } from "../base/values.ts"

/**
 * A field that documents in format 1 lack. Hosts were told that their own fields survive, so one of theirs may already
 * have this name. A value of another shape is therefore read as absent, and does not make the document damaged.
 */
export const added = <A>(schema: Codec<A>): Schema.optionalKey<Codec<A | null>> =>
  Schema.optionalKey(Schema.NullOr(schema).pipe(Schema.catchDecoding(() => Effect.succeedNone)))
