/** The live layers as the commands use them. It is loaded on demand, so that `demo` and `--help` need no SDK. */
import * as Config from "effect/Config"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as References from "effect/References"
import { applicationDefault, initializeApp } from "firebase-admin/app"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { isSetting } from "../../domain/base/policy.ts"
import { printable } from "../../domain/base/printable.ts"
import type { Deployment } from "../../domain/operator/deployment.ts"
import { firestoreLayer, type StoreOptions } from "../../layers/firestore/admin.ts"
import { projectId } from "../../layers/settings.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { policyLayer } from "../../services/Policy.ts"
import { chooseDeployment, hasAnyDocuments, readDeployments } from "./deployment.ts"
import { NamesConfirmed } from "./names.ts"

export interface Target {
  readonly project: Option.Option<string>
  readonly database: Option.Option<string>
  readonly collection: Option.Option<Record<string, string>>
  /** A database with nothing of ours in it is refused as a mistyped one, unless this is set. */
  readonly mayBeEmpty?: boolean
}

type Connection = Layer.Layer<Firestore, Refused | StoreUnavailable | Config.ConfigError>

const missing = (field: string, detail: string): Refused => new Refused({ reason: "invalid_input", field, detail })

/** Asked for up front: left to the first read, missing credentials end the process with a stack trace. */
const requireCredentials = Effect.tryPromise({
  try: () => applicationDefault().getAccessToken(),
  catch: () =>
    missing(
      "credentials",
      "Run gcloud auth application-default login, or set FIRESTORE_EMULATOR_HOST for the emulator",
    ),
})

/** Signals and failures go to standard error. A capture's own line is left out, since the result shows it. */
const troubleLogger = Logger.make(({ fiber, logLevel, message }) => {
  const name = String(message)
  if ((logLevel !== "Warn" && logLevel !== "Error") || name === "capture_attempt") return
  const note =
    name === "rebuild_resumed" ? "Taking up a rebuild that was cut short; --restart does every listing." : name
  process.stderr.write(`${printable(`${note} ${JSON.stringify(fiber.getRef(References.CurrentLogAnnotations))}`)}\n`)
})

/** The project is never guessed, since a command may change its payments. */
const projectOf = Effect.fnUntraced(function* (target: Target) {
  // Most likely a shell variable that is not set. To carry on would be to pick another project.
  for (const flag of ["project", "database"] as const) {
    if (Option.contains(target[flag], "")) return yield* missing(`--${flag}`, "It is blank")
  }
  return (
    Option.getOrUndefined(target.project) ??
    (yield* Effect.mapError(projectId, () => missing("--project", "Name the project, or set GOOGLE_CLOUD_PROJECT")))
  )
})

const asRecorded = (options: StoreOptions, { namespace, collections, policy }: Deployment): Connection =>
  Layer.merge(
    firestoreLayer({ ...options, namespace, collections }),
    // The record may be from another release, which has settings that this one does not.
    policyLayer(Record.filter(policy, (_, name) => isSetting(name))),
  )

const unrecorded = Effect.fnUntraced(function* (project: string, options: StoreOptions, mayBeEmpty: boolean) {
  if (!mayBeEmpty && !(yield* Effect.provide(hasAnyDocuments, firestoreLayer(options)))) {
    const detail = "Check --project and --database. A new deployment records itself at its first sweep"
    return yield* new Refused({ reason: "deployment_not_found", field: project, detail })
  }
  yield* Console.error(
    "No deployment has recorded itself here yet, so this uses the default policy and only the names that you gave.",
  )
  return Layer.merge(firestoreLayer(options), Layer.succeed(NamesConfirmed, false))
})

/** Connects under the names, namespace and policy that the deployed functions have recorded. */
export const connect = (target: Target): Connection =>
  Effect.gen(function* () {
    const project = yield* projectOf(target)
    if (Option.isNone(yield* Config.option(Config.NonEmptyString("FIRESTORE_EMULATOR_HOST")))) yield* requireCredentials
    const flags = Option.getOrElse(target.collection, () => ({}))
    const options = {
      app: initializeApp({ projectId: project }),
      database: Option.getOrUndefined(target.database),
      collections: flags,
    }
    const recorded = yield* Effect.provide(readDeployments, firestoreLayer(options))
    return recorded.length === 0
      ? yield* unrecorded(project, options, target.mayBeEmpty ?? false)
      : asRecorded(options, yield* Effect.fromResult(chooseDeployment(recorded, flags)))
  }).pipe(Layer.unwrap, Layer.merge(Logger.layer([troubleLogger])))
