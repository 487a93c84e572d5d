/** The schema of a map that is the host's own, such as a listing's `details`. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { fitsIn } from "./input.ts"
import { isFieldKey } from "./values.ts"

const maxDepth = 16
const maxKeyCharacters = 200

interface Limits {
  readonly bytes: number
  /**
   * A small value takes far more room in Firestore and its SDK than in JSON, so a limit on bytes alone is not enough.
   */
  readonly values: number
}

/** Whether it is JSON without what Firestore refuses: an array directly in an array, certain keys, or deep nesting. */
const isStorable = (details: object, limits: Limits): boolean => {
  let values = 0
  const isScalar = (value: unknown): boolean =>
    value === null ||
    Predicate.isBoolean(value) ||
    Number.isFinite(value) ||
    (Predicate.isString(value) && value.length <= limits.bytes && value.isWellFormed())
  const holds = (value: unknown, path: string, depth: number): boolean => {
    if (depth > maxDepth) return false
    if (Array.isArray(value)) {
      values += value.length
      return (
        values <= limits.values &&
        Array.from(value).every((item) => !Array.isArray(item) && holds(item, path, depth + 1))
      )
    }
    if (!Predicate.isObject(value)) return isScalar(value)
    const keys = Object.keys(value)
    values += keys.length
    return (
      values <= limits.values &&
      Object.getPrototypeOf(value) === Object.prototype &&
      keys.every(
        (key) =>
          isFieldKey(key, path) && fitsIn(key, maxKeyCharacters) && holds(value[key], `${path}${key}.`, depth + 1),
      )
    )
  }
  return holds(details, "details.", 1)
}

export type Details = Readonly<Record<string, unknown>>

export const detailsWithin = (limits: Limits): Schema.Codec<Details> =>
  Schema.declare(
    (value): value is Details =>
      Predicate.isObject(value) &&
      isStorable(value, limits) &&
      Buffer.byteLength(JSON.stringify(value)) <= limits.bytes,
    {
      expected: `a JSON object of at most ${limits.bytes} bytes, ${limits.values} values and ${maxDepth} levels, with no array directly inside another, and well-formed keys of 1 to ${maxKeyCharacters} characters (1500 bytes a path) other than __key__`,
      // This tells JSON Schema and `HttpApi` that the value is an object.
      toCodecJson: () =>
        Schema.link<Details>()(
          Schema.Record(Schema.String, Schema.Json),
          SchemaTransformation.passthrough({ strict: false }),
        ),
    },
  )
