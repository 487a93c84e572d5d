import type * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { type App, getApps, initializeApp } from "firebase-admin/app"
import { type Firestore as Database, getFirestore } from "firebase-admin/firestore"
import { decodeInput, type InvalidInput } from "../../domain/base/input.ts"
import { expecting } from "../../domain/base/values.ts"
import { type CollectionNames, collectionNames } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"
import { projectId } from "../settings.ts"
import { makeAdminDriver } from "./admin-driver.ts"
import { makeFirestore } from "./make.ts"

/** Where a deployment keeps its documents. */
export interface StoreOptions {
  /** The default app unless given. If the host has not initialised that by the first run, it gets the defaults. */
  readonly app?: App | undefined
  /** The database id, if it is not `(default)`. */
  readonly database?: string | undefined
  /** Other names for the collections. Firestore's rules and indexes must use them too. */
  readonly collections?: CollectionNames | undefined
  /** Part of every checkout's id, so it must never change. See the reference for the default. */
  readonly namespace?: string | undefined
}

export const defaultDatabase: string = "(default)"

const Name = Schema.String.check(
  expecting("a collection name of letters, digits, _ and -", (name: string) => /^(?!__.*__$)[\w-]{1,100}$/.test(name)),
)

const Names = Schema.Struct(Record.fromIterableWith(collectionNames, (name) => [name, Schema.optionalKey(Name)])).check(
  expecting(
    "a different name for each collection",
    (names: CollectionNames) =>
      new Set(collectionNames.map((name) => names[name] ?? name)).size === collectionNames.length,
  ),
)

const anything = Schema.optional(Schema.Unknown)

/**
 * A host passes one set of options to the functions and to every layer, so the options of all of them are known here.
 */
const Options = Schema.Struct({
  app: anything,
  policy: anything,
  layer: anything,
  region: anything,
  runtime: anything,
  database: Schema.optional(Schema.NonEmptyString),
  namespace: Schema.optional(Schema.String),
  collections: Schema.optional(Names),
})

/** The renamed collections. A misspelt option is refused, since ignoring it would use the wrong names or no policy. */
export const checkedNames = (options: StoreOptions): Result.Result<CollectionNames, InvalidInput> =>
  Result.map(decodeInput(Options, options), ({ collections = {} }) => collections)

const defaultApp = (): App => getApps().find(({ name }) => name === "[DEFAULT]") ?? initializeApp()

export const databaseOf = ({ app = defaultApp(), database = defaultDatabase }: StoreOptions): Database =>
  getFirestore(app, database)

/**
 * Two deployments in one project may share a Stripe account, where a checkout's id is an idempotency key. Their ids
 * must therefore differ, so the namespace is made from whatever keeps their data apart.
 */
const namespaceOf = ({
  app = defaultApp(),
  database = defaultDatabase,
  collections = {},
}: StoreOptions): Effect.Effect<string, Config.ConfigError> =>
  Effect.map(app.options.projectId === undefined ? projectId : Effect.succeed(app.options.projectId), (project) => {
    const { paymentSagas = "paymentSagas" } = collections
    return database === defaultDatabase && paymentSagas === "paymentSagas"
      ? project
      : `${project}/${database}/${paymentSagas}`
  })

/** Firestore through firebase-admin, or Google's emulator where `FIRESTORE_EMULATOR_HOST` is set. */
export const firestoreLayer = (options: StoreOptions = {}): Layer.Layer<Firestore, InvalidInput | Config.ConfigError> =>
  Layer.effect(
    Firestore,
    Effect.gen(function* () {
      const names = yield* Effect.fromResult(checkedNames(options))
      const namespace = options.namespace ?? (yield* namespaceOf(options))
      return makeFirestore(makeAdminDriver(databaseOf(options), names), { namespace, collections: names })
    }),
  )
