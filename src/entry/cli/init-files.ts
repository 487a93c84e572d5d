/** A host's files as `init` reads them, and the changes that it plans for them. Nothing here writes. */
import { existsSync, readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { applyEdits, type JSONPath, modify, parse, type ParseError, printParseErrorCode } from "jsonc-parser"
import { Refused } from "../../domain/base/errors.ts"
import type { InvalidInput } from "../../domain/base/input.ts"
import type { Codec } from "../../domain/base/values.ts"

export interface HostFile {
  readonly path: string
  /** Undefined if there is no such file. */
  readonly text: string | undefined
}

export interface JsonFile<A> extends HostFile {
  readonly value: A
}

export interface Change {
  readonly file: HostFile
  /** All that the file is to hold. */
  readonly text: string
  /** What it gains, in words. */
  readonly gains: string
}

/** What one part of `init` would change, and what it leaves to the host. */
export interface Step {
  readonly changes: ReadonlyArray<Change>
  readonly left: ReadonlyArray<string>
}

export const faultIn = (field: string, detail: string): InvalidInput =>
  new Refused({ reason: "invalid_input", field, detail })

/** Touches the file system, and names the path if that fails. */
export const onDisk = <A>(path: string, act: () => A): Effect.Effect<A, InvalidInput> =>
  Effect.try({ try: act, catch: (error) => faultIn(path, error instanceof Error ? error.message : String(error)) })

export const readFile = (path: string): Effect.Effect<HostFile, InvalidInput> =>
  onDisk(path, () => ({ path, text: existsSync(path) ? readFileSync(path, "utf8") : undefined }))

/** Reads JSON that may have comments, as Firebase's own files do. A file that is missing or blank reads as `{}`. */
export const readJson = Effect.fnUntraced(function* <A>(
  path: string,
  shape: Codec<A>,
): Effect.fn.Return<JsonFile<A>, InvalidInput> {
  const file = yield* readFile(path)
  const text = file.text?.replace(/^\uFEFF/, "") ?? ""
  const errors: Array<ParseError> = []
  const parsed: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (first !== undefined) {
    const line = text.slice(0, first.offset).split("\n").length
    return yield* faultIn(path, `Line ${line} is not JSON (${printParseErrorCode(first.error)})`)
  }
  const value = yield* Effect.mapError(Schema.decodeUnknownEffect(shape)(parsed ?? {}), ({ message }) =>
    faultIn(path, message.replace(/\s+/g, " ")),
  )
  return { ...file, value }
})

export type JsonEdit = readonly [path: JSONPath, value: unknown]

/** Sets each property, or inserts at each position of an array. Comments, indentation and line endings stay. */
export const withJson = ({ text = "" }: HostFile, edits: ReadonlyArray<JsonEdit>): string => {
  const [indent = "  "] = /^[ \t]+(?=")/m.exec(text) ?? []
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length }
  return edits.reduce(
    (edited, [path, value]) =>
      applyEdits(edited, modify(edited, path, value, { formattingOptions, isArrayInsertion: true })),
    text,
  )
}

/** The file with these lines at its end, after an empty one. */
export const withLines = ({ text = "" }: HostFile, lines: ReadonlyArray<string>): string => {
  const before = text === "" ? [] : [text.replace(/\r?\n$/, ""), ""]
  return [...before, ...lines, ""].join(text.includes("\r\n") ? "\r\n" : "\n")
}
