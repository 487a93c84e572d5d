/** How a command ends: what it prints, and its exit code. */
import type * as Config from "effect/Config"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Match from "effect/Match"
import type { ProviderUnavailable, Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import { printable } from "../../domain/base/printable.ts"
import { json } from "./text.ts"

export const exitCodes = { ok: 0, needsAttention: 1, refused: 2, unavailable: 3 } as const

export const exitWith = (code: number): Effect.Effect<void> =>
  Effect.sync(() => {
    process.exitCode = code
  })

export type Failure = ProviderUnavailable | Refused | StoreUnavailable | Config.ConfigError

const hints: Readonly<Record<string, string>> = {
  key_rejected: "Check STRIPE_SECRET_KEY.",
  denied: "Check that your credentials may read and write this project's Firestore.",
  index_missing: "Deploy firestore.indexes.json.",
  rejected: "Check --project and --database.",
}

export const hintFor = (code: string): string => hints[code] ?? "It is safe to run the command again."

const unavailable = ({ _tag, code, message }: ProviderUnavailable | StoreUnavailable) => ({
  exitCode: exitCodes.unavailable,
  error: { type: _tag, code, message: `${message}. ${hintFor(code)}` },
})

const explain = Match.typeTags<Failure>()({
  ProviderUnavailable: unavailable,
  StoreUnavailable: unavailable,
  Refused: ({ _tag, reason, message }) => ({
    exitCode: exitCodes.refused,
    error: { type: _tag, code: reason, message },
  }),
  ConfigError: ({ _tag, cause }) => ({
    exitCode: exitCodes.refused,
    error: {
      type: _tag,
      code: "configuration_invalid",
      message: `A setting is missing or wrong: ${cause.message.replace(/\s+/g, " ")}`,
    },
  }),
})

export interface Presentation<A> {
  readonly asJson: boolean
  readonly view: (result: A) => string
  readonly isClean: (result: A) => boolean
  /** For a result that is not clean. It is 1 unless this is given. */
  readonly exitCodeOf?: (result: A) => number
}

/**
 * Results go to standard output. An expected failure is one line on standard error, or JSON where that was asked for.
 */
export const report = <A>(
  program: Effect.Effect<A, Failure>,
  { asJson, view, isClean, exitCodeOf = () => exitCodes.needsAttention }: Presentation<A>,
): Effect.Effect<void> =>
  Effect.matchEffect(program, {
    onSuccess: (result) =>
      Effect.andThen(
        Console.log(asJson ? json(result) : view(result)),
        exitWith(isClean(result) ? exitCodes.ok : exitCodeOf(result)),
      ),
    onFailure: (failure) => {
      const { exitCode, error } = explain(failure)
      return Effect.andThen(
        asJson ? Console.log(json({ error })) : Console.error(printable(error.message)),
        exitWith(exitCode),
      )
    },
  })

/** A line on standard error, at most once a second, so that quick work says nothing. */
export const makeProgress: Effect.Effect<(line: string) => Effect.Effect<void>> = Effect.clockWith((clock) =>
  Effect.sync(() => {
    let shownAt = clock.currentTimeMillisUnsafe()
    return (line) =>
      Effect.suspend(() => {
        if (clock.currentTimeMillisUnsafe() - shownAt < 1000) return Effect.void
        shownAt = clock.currentTimeMillisUnsafe()
        return Console.error(line)
      })
  }),
)
