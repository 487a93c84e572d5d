/** The host's functions, as the running emulators serve them. */
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { InvalidInput } from "../../domain/base/input.ts"
import type { Codec } from "../../domain/base/values.ts"
import { faultIn } from "./init-files.ts"

/** Sends one request to an emulator or to the fake, and reads the answer. */
export const ask = <A>(url: string, Answer: Codec<A>, request: RequestInit = {}): Effect.Effect<A, InvalidInput> =>
  Effect.tryPromise(async (signal) => (await fetch(url, { ...request, signal })).json()).pipe(
    Effect.flatMap(Schema.decodeUnknownEffect(Answer)),
    Effect.timeout("2 minutes"),
    Effect.mapError(() => faultIn(url, "It gave no usable answer. The emulators' log may say why")),
  )

const Hub = Schema.Struct({ functions: Schema.optional(Schema.Struct({ host: Schema.String, port: Schema.Int })) })

const Backends = Schema.Struct({
  backends: Schema.Array(
    Schema.Struct({ functionTriggers: Schema.Array(Schema.Struct({ name: Schema.String, region: Schema.String })) }),
  ),
})

const notInEmulators = faultIn(
  "dev",
  "It runs inside firebase emulators:exec, with the Firestore and Functions emulators. Start it with the script that init adds, npm run dev",
)

/** Gives the URL of a function by its name, also where it is exported in a group, or undefined if there is none. */
export const emulatedFunctions: Effect.Effect<(name: string) => string | undefined, InvalidInput> = Effect.gen(
  function* () {
    const [hub, project] = yield* Effect.mapError(
      Config.all([
        Config.NonEmptyString("FIREBASE_EMULATOR_HUB"),
        Config.NonEmptyString("GCLOUD_PROJECT"),
        Config.NonEmptyString("FIRESTORE_EMULATOR_HOST"),
      ]),
      () => notInEmulators,
    )
    const { functions } = yield* ask(`http://${hub}/emulators`, Hub)
    if (functions === undefined) return yield* notInEmulators
    const origin = `http://${functions.host.includes(":") ? `[${functions.host}]` : functions.host}:${functions.port}`
    const triggers = (yield* ask(`${origin}/backends`, Backends)).backends.flatMap((each) => each.functionTriggers)
    return (wanted) => {
      const found =
        triggers.find(({ name }) => name === wanted) ?? triggers.find(({ name }) => name.endsWith(`-${wanted}`))
      return found && `${origin}/${project}/${found.region}/${found.name}`
    }
  },
)
