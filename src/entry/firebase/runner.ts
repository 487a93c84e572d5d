import type * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import type { Refused } from "../../domain/base/errors.ts"
import { cloudLoggerLayer } from "../../layers/logger.ts"
import { log, logDefect } from "../../support/log.ts"

/** Runs only a program that cannot fail, so a new error does not compile until it has been given an outcome. */
export type Runner<R> = <A>(program: Effect.Effect<A, never, R>) => Promise<A>

const logSetting = ({ message }: Refused | Config.ConfigError): Effect.Effect<void> =>
  Effect.provide(log("Error", "configuration_invalid", { detail: message }), cloudLoggerLayer)

/** Firebase logs whatever a function throws, so a defect is logged our way and replaced. */
const withheld = (defect: unknown): Effect.Effect<never> =>
  Effect.andThen(logDefect(defect), Effect.die(new Error("effect-bookings met a defect; see the log line before this")))

/** Builds `layer` once, on the first run. With a wrong setting, every run logs its name and rejects. */
export const runnerOn = <R>(layer: Layer.Layer<R, Refused | Config.ConfigError>): Runner<R> => {
  const runtime = ManagedRuntime.make(Layer.tapError(layer, logSetting))
  return (program) => runtime.runPromise(Effect.catchDefect(program, withheld))
}
