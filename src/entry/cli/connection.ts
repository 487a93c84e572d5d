/** The live layers as the commands use them. It is loaded on demand, so that `demo` and `--help` need no SDK. */
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import * as References from "effect/References"
import { applicationDefault, initializeApp } from "firebase-admin/app"
import { Refused } from "../../domain/errors.ts"
import { firestoreLayer } from "../../layers/live/firestore.ts"
import { projectId } from "../../layers/live/settings.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { printable } from "./text.ts"

export interface Target {
  readonly project: Option.Option<string>
  readonly database: Option.Option<string>
  readonly collection: Option.Option<Record<string, string>>
}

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
export const connect = (target: Target): Layer.Layer<Firestore, Refused | Config.ConfigError> =>
  Layer.unwrap(
    Effect.gen(function* () {
      // Most likely a shell variable that is not set. To carry on would be to pick another project.
      for (const flag of ["project", "database"] as const) {
        if (Option.contains(target[flag], "")) return yield* missing(`--${flag}`, "It is blank")
      }
      const project =
        Option.getOrUndefined(target.project) ??
        (yield* Effect.mapError(projectId, () => missing("--project", "Name the project, or set GOOGLE_CLOUD_PROJECT")))
      if (Option.isNone(yield* Config.option(Config.NonEmptyString("FIRESTORE_EMULATOR_HOST"))))
        yield* requireCredentials
      const store = firestoreLayer({
        app: initializeApp({ projectId: project }),
        database: Option.getOrUndefined(target.database),
        collections: Option.getOrUndefined(target.collection),
      })
      return Layer.merge(store, Logger.layer([troubleLogger]))
    }),
  )
