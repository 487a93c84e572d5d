/** What callers hand to the programs, as people really type it, and the limits on it. */
import { Buffer } from "node:buffer"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { Refused } from "./errors.ts"
import { type Codec, DocumentId, expecting, tidied } from "./values.ts"

const describe = SchemaIssue.makeFormatterStandardSchemaV1()

/** Fails with the first field at fault. An unknown field is a fault: it is a typo, or a price from a client. */
export const decodeInput = <A>(schema: Codec<A>, input: unknown): Result.Result<A, Refused> =>
  Result.mapError(Schema.decodeUnknownResult(schema)(input, { onExcessProperty: "error" }), ({ issue }) => {
    const [first] = describe(issue).issues
    const path = (first?.path ?? []).map((key) => String(typeof key === "object" ? key.key : key)).join(".")
    return new Refused({ reason: "invalid_input", field: path.slice(0, 100) || "input", detail: first?.message ?? "" })
  })

export const TypedId: Codec<string> = Schema.Trim.pipe(Schema.decodeTo(DocumentId as Schema.Codec<string>))

/** An optional function among a program's options. Only its being a function can be checked. */
export const callback = <F>(): Schema.optional<Schema.declare<F>> =>
  Schema.optional(Schema.declare((value): value is F => typeof value === "function", { expected: "a function" }))

/** The input of whatever takes nothing but a checkout's id. */
export const SagaIdInput: Codec<{ readonly sagaId: string }> = Schema.Struct({ sagaId: TypedId })

/** The longest emoji takes 35 bytes, so text reaches this many for each character only by piling up marks. */
const bytesPerCharacter = 40

/**
 * Counts what a person sees as one character, such as a letter with its accents or a family emoji. Node 20 copies the
 * whole text for each character that it finds, so the text is counted in short pieces.
 */
const countCharacters = (whole: string): number => {
  const segmenter = new Intl.Segmenter("und", { granularity: "grapheme" })
  let count = 0
  let unfinished = ""
  for (const [piece] of whole.matchAll(/.{1,256}/gsu)) {
    const characters = Array.from(segmenter.segment(unfinished + piece), ({ segment }) => segment)
    // The last character may go on in the next piece, so it is counted with that piece.
    unfinished = characters.pop() ?? ""
    count += characters.length
  }
  return unfinished === "" ? count : count + 1
}

/**
 * Whether `typed` is well-formed Unicode of at most that many characters and bytes. One character can carry any number
 * of marks, so only the bytes bound its size. They are checked first, which makes huge input quick to refuse.
 */
export const fitsIn = (typed: string, characters: number, bytes: number = characters * bytesPerCharacter): boolean =>
  typed.length <= bytes &&
  Buffer.byteLength(typed) <= bytes &&
  typed.isWellFormed() &&
  (typed.length <= characters || countCharacters(typed) <= characters)

export const text = (least: 0 | 1, most: number, bytes: number = most * bytesPerCharacter): Codec<string> =>
  tidied(
    `text of ${least} to ${most} characters, in at most ${bytes} bytes`,
    (typed) => typed,
    (typed) => typed.length >= least && fitsIn(typed, most, bytes),
  )

/** Takes plain digits too, as a form sends them. "1,000" and "20.00" are refused: they can be read two ways. */
export const wholeNumber = (least: number, most: number): Codec<number> =>
  Schema.Unknown.pipe(
    Schema.decodeTo(
      Schema.Number.check(
        expecting(
          `a whole number from ${least} to ${most}`,
          (value: number) => Number.isInteger(value) && value >= least && value <= most,
        ),
      ),
      SchemaTransformation.transform<number, unknown>({
        decode: (typed) =>
          typeof typed === "number" || (typeof typed === "string" && /^\s*\d+\s*$/.test(typed))
            ? Number(typed)
            : Number.NaN,
        encode: (value) => value,
      }),
    ),
  )
