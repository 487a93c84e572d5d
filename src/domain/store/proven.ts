/**
 * Some stored values, such as the status that means "paid", must never be written on a guess. A collection marks them
 * as needing proof, and a write then accepts them only inside this wrapper. Its private fields keep an object literal
 * or a spread from passing for one.
 */
class Proven<out Value> {
  readonly #value: Value
  readonly #subjectId: string

  constructor(value: Value, subjectId: string) {
    this.#value = value
    this.#subjectId = subjectId
  }

  /** Types cannot tell one document's proof from another's, so that mistake is stopped here, as a defect. */
  valueFor(ids: ReadonlyArray<unknown>): Value {
    if (!ids.includes(this.#subjectId)) throw new RangeError("A proof was used on a document that it is not about")
    return this.#value
  }
}
export type { Proven }

/** Vouches that `value` may be stored on the documents about `subjectId`. The linter limits who may import this. */
export const prove = <const Value>(value: Value, subjectId: string): Proven<Value> => new Proven(value, subjectId)

export const isProven = (value: unknown): value is Proven<unknown> => value instanceof Proven
