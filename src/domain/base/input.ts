/** What callers hand to the programs, as people really type it, and the limits on it. */
import { Buffer } from "node:buffer"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { Refused } from "./errors.ts"
import { printable } from "./printable.ts"
import { type Codec, DocumentId, expecting, tidied } from "./values.ts"

const describe = SchemaIssue.makeFormatterStandardSchemaV1()

export type InvalidInput = Refused<"invalid_input">

/**
 * Fails with the first field at fault. An unknown field is a fault too, since it may be a typo or a client's own price.
 */
export const decodeInput = <A>(schema: Codec<A>, input: unknown): Result.Result<A, InvalidInput> =>
  Result.mapError(Schema.decodeUnknownResult(schema)(input, { onExcessProperty: "error" }), ({ issue }) => {
    const [first] = describe(issue).issues
    const path = (first?.path ?? []).map((key) => String(typeof key === "object" ? key.key : key)).join(".")
    return new Refused({
      reason: "invalid_input",
      field: printable(path.slice(0, 100)) || "input",
      detail: first?.message ?? "",
    })
  })

/**
 * `decodeInput` as an effect. The public programs check their input with it, since JavaScript callers have no compiler.
 */
export const parseInput = <A>(schema: Codec<A>, input: unknown): Effect.Effect<A, InvalidInput> =>
  Effect.fromResult(decodeInput(schema, input))

/** An id as a person may enter it, with spaces around it. */
export const IdInput: Schema.Codec<string> = Schema.Trim.pipe(Schema.decodeTo(DocumentId))

/** An optional function among a program's options. The schema can check only that it is a function. */
export const callback = <F>(): Schema.optional<Schema.declare<F>> =>
  Schema.optional(Schema.declare((value): value is F => typeof value === "function", { expected: "a function" }))

/** For a program whose input may be left out altogether, which is the same as giving no options. */
export const optionally = <A>(Options: Codec<A>): Codec<A> =>
  Options.pipe(Schema.withDecodingDefault(Effect.succeed({})))

/** The input of the programs that take nothing but a checkout's id. */
export const SagaIdInput = Schema.Struct({ sagaId: IdInput })
export type SagaIdInput = typeof SagaIdInput.Type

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

export const text = (least: 0 | 1, most: number, bytes: number = most * bytesPerCharacter): Schema.Codec<string> =>
  tidied(
    `text of ${least} to ${most} characters, in at most ${bytes} bytes`,
    (typed) => typed,
    (typed) => typed.length >= least && fitsIn(typed, most, bytes),
  )

/** Takes plain digits too, as a form sends them. "1,000" and "20.00" are refused, because each can be read two ways. */
export const wholeNumber = (
  least: number,
  most: number,
  message: string = `Expected a whole number from ${least} to ${most}`,
): Schema.Codec<number, number | string> => {
  const inRange = Schema.Number.annotate({ message }).check(
    Schema.isInt({ message }).abort(),
    Schema.isBetween({ minimum: least, maximum: most }, { message }),
  )
  const digits = Schema.String.check(Schema.isPattern(/^\s*\d+\s*$/u, { message }))
  return Schema.Union([inRange, digits.pipe(Schema.decodeTo(inRange, SchemaTransformation.numberFromString))]).annotate(
    { message },
  )
}

/** A list of at most `most` entries, no two of which have the same value in `field`. */
export const distinctBy = <S extends Schema.Top>(
  item: S,
  field: keyof S["Type"] & string,
  most: number,
): Schema.$Array<S> =>
  Schema.Array(item).check(
    Schema.isMaxLength(most, { message: `Expected at most ${most} entries` }),
    expecting(
      `each ${field} once`,
      (items: ReadonlyArray<S["Type"]>) => new Set(items.map((each) => each[field])).size === items.length,
    ),
  )

/** One of a few words, in either case and with any spaces around it. */
export const oneOf = <const Word extends string>(
  words: ReadonlyArray<Word>,
  message: string = `Expected one of ${words.join(", ")}`,
): Schema.Codec<Word, string> =>
  Schema.String.annotate({ description: words.join(" | "), message }).pipe(
    Schema.decodeTo(
      Schema.Literals(words).annotate({ message }),
      SchemaTransformation.transform<Word, string>({
        decode: (typed) => typed.trim().toLowerCase() as Word,
        encode: (word) => word,
      }),
    ),
  )
