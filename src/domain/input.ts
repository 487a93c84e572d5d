/** What callers hand to the programs, as people really type it, and the limits on it. */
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

export const text = (least: number, most: number): Codec<string> =>
  tidied(
    `text of ${least} to ${most} characters`,
    (typed) => typed,
    (typed) => typed.length >= least && typed.length <= most && typed.isWellFormed(),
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
