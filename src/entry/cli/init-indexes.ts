/** Adds the indexes that the host's file lacks. What it has already stays as it is, with its comments. */
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { InvalidInput } from "../../domain/base/input.ts"
import { type Change, type JsonEdit, readJson, type Step, withJson } from "./init-files.ts"
import type { Project } from "./init-project.ts"
import { plural } from "./text.ts"
import ours from "../../../firestore.indexes.json" with { type: "json" }

const word = Schema.optional(Schema.String)

/** `mode` is the old name for both `order` and `arrayConfig`. */
const Field = Schema.Struct({ fieldPath: Schema.String, order: word, arrayConfig: word, mode: word })
const Index = Schema.Struct({ collectionGroup: word, queryScope: word, fields: Schema.Array(Field) })
const Override = Schema.Struct({ collectionGroup: Schema.String, fieldPath: Schema.String })

const IndexFile = Schema.Struct({
  indexes: Schema.optional(Schema.Array(Index)),
  fieldOverrides: Schema.optional(Schema.Array(Override)),
})

/** A file that was downloaded from the console ends each index with the `__name__` that Firestore adds by itself. */
const indexKey = ({ collectionGroup, queryScope = "COLLECTION", fields }: typeof Index.Type): string => {
  const parts = fields.map(({ fieldPath, order, arrayConfig, mode }) => [
    fieldPath,
    order ?? arrayConfig ?? mode?.replace("ARRAY_", ""),
  ])
  const impliedOrder = parts.at(-2)?.[1] === "DESCENDING" ? "DESCENDING" : "ASCENDING"
  const isImplied = parts.at(-1)?.join() === `__name__,${impliedOrder}`
  return JSON.stringify([collectionGroup, queryScope, isImplied ? parts.slice(0, -1) : parts])
}

/** A field can have only one override, so the host's own wins, whatever it says. */
const overrideKey = ({ collectionGroup, fieldPath }: typeof Override.Type): string => `${collectionGroup}/${fieldPath}`

const lacking = <A>(wanted: ReadonlyArray<A>, present: ReadonlyArray<A> | undefined, keyOf: (each: A) => string) =>
  wanted.filter((each) => !present?.some((other) => keyOf(other) === keyOf(each)))

/** They go in at the front, because an entry that is added at the end would part the last one from its comment. */
const insertions = (list: string, entries: ReadonlyArray<unknown>): ReadonlyArray<JsonEdit> =>
  entries.toReversed().map((entry) => [[list, 0], entry])

export const planIndexes = Effect.fnUntraced(function* ({
  root,
  config,
  firestore,
  firestorePath,
}: Project): Effect.fn.Return<Step, InvalidInput> {
  const name = firestore.indexes ?? "firestore.indexes.json"
  const file = yield* readJson(resolve(root, name), IndexFile)
  const indexes = lacking<typeof Index.Type>(ours.indexes, file.value.indexes, indexKey)
  const overrides = lacking<typeof Override.Type>(ours.fieldOverrides, file.value.fieldOverrides, overrideKey)

  const merged: Change = {
    file,
    text: withJson(file, [...insertions("indexes", indexes), ...insertions("fieldOverrides", overrides)]),
    gains: `${indexes.length} composite ${indexes.length === 1 ? "index" : "indexes"} and ${plural(overrides.length, "field override")}`,
  }
  const entry: JsonEdit =
    config.value.firestore === undefined
      ? [firestorePath.slice(), { ...firestore, indexes: name }]
      : [[...firestorePath, "indexes"], name]
  const named: ReadonlyArray<Change> =
    firestore.indexes === undefined
      ? [{ file: config, text: withJson(config, [entry]), gains: "the index file's name" }]
      : []

  const collections = [...new Set(overrides.map(({ collectionGroup }) => collectionGroup))].join(", ")
  const review = `The new field overrides turn off single-field indexes in ${collections}. If you query one of those fields yourself, list the indexes that you need in its override.`
  return {
    changes: [merged, ...named],
    left: [
      ...(overrides.length > 0 ? [review] : []),
      "Run firebase deploy --only firestore:indexes, and wait until they are built.",
    ],
  }
})
