/** Finds the Firebase project around a folder, and the functions and the database that a command is to work on. */
import { existsSync } from "node:fs"
import { dirname, join, resolve, sep } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { InvalidInput } from "../../domain/base/input.ts"
import { faultIn, type JsonFile, readJson } from "./init-files.ts"

const word = Schema.optional(Schema.String)
const words = Schema.optional(Schema.Record(Schema.String, Schema.String))
const oneOrMore = <S extends Schema.Top>(one: S) => Schema.optional(Schema.Union([Schema.Array(one), one]))

const Database = Schema.Struct({ database: word, location: word, rules: word, indexes: word })

const FirebaseJson = Schema.Struct({
  functions: oneOrMore(Schema.Struct({ source: word })),
  firestore: oneOrMore(Database),
  emulators: Schema.optional(Schema.Record(Schema.String, Schema.Unknown)),
})

const PackageJson = Schema.Struct({
  main: word,
  type: word,
  scripts: words,
  dependencies: words,
  devDependencies: words,
})

export interface Project {
  readonly config: JsonFile<typeof FirebaseJson.Type>
  /** The folder that has firebase.json. */
  readonly root: string
  /** The functions' folder, and its package.json. */
  readonly folder: string
  readonly manifest: JsonFile<typeof PackageJson.Type>
  /** What firebase.json says of the database, and where in that file it says so. */
  readonly firestore: typeof Database.Type
  readonly firestorePath: ReadonlyArray<string | number>
  /** The database's id, unless it is the default one. */
  readonly database: string | undefined
}

const rootAbove = (folder: string): string | undefined => {
  if (existsSync(join(folder, "firebase.json"))) return folder
  return dirname(folder) === folder ? undefined : rootAbove(dirname(folder))
}

const idOf = ({ database = "(default)" }: typeof Database.Type): string => database

/** Among several codebases, it takes the one that `here` is in. Among several databases, `asked` or the default one. */
export const findProject = Effect.fnUntraced(function* (
  here: string,
  asked: string | undefined,
): Effect.fn.Return<Project, InvalidInput> {
  const root = rootAbove(here)
  if (root === undefined)
    return yield* faultIn(
      "firebase.json",
      "There is none here or above. Run firebase init, with Firestore and Functions",
    )
  const config = yield* readJson(join(root, "firebase.json"), FirebaseJson)

  const folders = Arr.ensure(config.value.functions ?? []).map(({ source = "functions" }) => resolve(root, source))
  if (folders.length === 0) return yield* faultIn(config.path, "It has no functions. Run firebase init functions")
  const around = folders.filter((each) => `${here}${sep}`.startsWith(`${each}${sep}`))
  const folder = new Set(folders).size === 1 ? folders[0] : around.toSorted().at(-1)
  if (folder === undefined)
    return yield* faultIn(config.path, "It has several codebases. Run this in the folder of one")
  const manifest = yield* readJson(join(folder, "package.json"), PackageJson)
  if (manifest.text === undefined) return yield* faultIn(folder, "It has no package.json, and the functions need Node")

  const listed = config.value.firestore ?? { database: asked }
  const databases = Arr.ensure(listed)
  const index =
    asked === undefined && databases.length === 1
      ? 0
      : databases.findIndex((each) => idOf(each) === idOf({ database: asked }))
  const firestore = databases[index]
  if (firestore === undefined) return yield* faultIn("--database", `Expected one of ${databases.map(idOf).join(", ")}`)

  const firestorePath = Array.isArray(listed) ? ["firestore", index] : ["firestore"]
  const database = idOf(firestore) === idOf({}) ? undefined : firestore.database
  return { config, root, folder, manifest, firestore, firestorePath, database }
})
