/** What every command has in common: its flags, and how it connects, runs and reports. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { CommandInput } from "../../domain/booking/input.ts"
import { stripeLayer } from "../../layers/stripe/sdk.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Target } from "./connection.ts"
import { requireAllFound } from "./names.ts"
import { type Failure, type Presentation, report } from "./report.ts"

export const toggle = (name: string, description: string): Flag.Flag<boolean> =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))

export const setting = (name: string, description: string): Flag.Flag<Option.Option<string>> =>
  Flag.String(name).pipe(
    Flag.map((value) => value.trim()),
    Flag.withDescription(description),
    Flag.optional,
  )

export const commonFlags = {
  project: setting("project", "The Google Cloud project. Default: GOOGLE_CLOUD_PROJECT"),
  database: setting("database", "The Firestore database id, if it is not the default one"),
  collection: Flag.KeyValuePair("collection").pipe(
    Flag.withDescription(
      "A renamed collection, as bookings=tourBookings. Needed only until the deployment has recorded its names",
    ),
    Flag.optional,
  ),
  json: toggle("json", "Print the result as JSON"),
}

export const changingFlags = {
  ...commonFlags,
  reason: setting("reason", "Why, for the audit row"),
  dryRun: toggle("dry-run", "Say what would change, and change nothing"),
}

export const problemFlag = setting("problem", "The key of one problem, as inspect shows it, or its reason")

export const idArgument = Argument.String("id").pipe(
  Argument.withDescription("The checkout's id, as status or a signal gives it"),
)

export const runConnected = <A>(
  flags: Target & { readonly json: boolean },
  program: Effect.Effect<A, Failure, Firestore>,
  presentation: Omit<Presentation<A>, "asJson">,
): Effect.Effect<void> =>
  report(
    Effect.flatMap(
      Effect.promise(() => import("./connection.ts")),
      ({ connect }) => Effect.provide(program, connect(flags)),
    ),
    { ...presentation, asJson: flags.json },
  )

/** Runs a command that changes one checkout, once all of its documents are known to be under the names in use. */
export const runOnCheckout = <A>(
  flags: Target & { readonly json: boolean; readonly id: string },
  program: Effect.Effect<A, Failure, Firestore>,
  presentation: Omit<Presentation<A>, "asJson">,
): Effect.Effect<void> => runConnected(flags, Effect.andThen(requireAllFound(flags.id), program), presentation)

export const withStripe = Effect.provide(stripeLayer)

export const optionsOf = ({
  reason,
  dryRun,
}: {
  readonly reason: Option.Option<string>
  readonly dryRun: boolean
}): Omit<CommandInput, "sagaId"> => ({
  reason: Option.getOrUndefined(reason),
  dryRun,
})

export const described =
  (description: string, ...examples: ReadonlyArray<readonly [command: string, description: string]>) =>
  <Name extends string, Input, Context, E, R>(
    command: Command.Command<Name, Input, Context, E, R>,
  ): Command.Command<Name, Input, Context, E, R> =>
    command.pipe(
      Command.withDescription(description),
      Command.withExamples(
        examples.map(([words, what]) => ({ command: `effect-bookings ${words}`, description: what })),
      ),
    )
