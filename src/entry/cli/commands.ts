import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Refused } from "../../domain/errors.ts"
import { stripeLayer } from "../../layers/stripe/sdk.ts"
import { rebuildCatalog } from "../../programs/catalog/rebuild-catalog.ts"
import { type CheckProgress, checkRecords, checkRecordsAndStripe } from "../../programs/operator/check.ts"
import { inspectCheckout } from "../../programs/operator/inspect-checkout.ts"
import { listIncidents } from "../../programs/operator/list-incidents.ts"
import { acceptPayment, cancelPayment, releaseBooking } from "../../programs/operator/resolve.ts"
import { retryAllPayments, retryPayment } from "../../programs/operator/retry.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Target } from "./connection.ts"
import { demo } from "./demo.ts"
import { type Failure, makeProgress, type Presentation, report } from "./report.ts"
import {
  checkView,
  commandView,
  hasNoIncidents,
  incidentsView,
  inspectionView,
  isResolved,
  rebuildView,
  retryAllView,
} from "./views.ts"

const toggle = (name: string, description: string) =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))

const setting = (name: string, description: string) =>
  Flag.String(name).pipe(
    Flag.map((value) => value.trim()),
    Flag.withDescription(description),
    Flag.optional,
  )

const common = {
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

const changing = {
  ...common,
  reason: setting("reason", "Why, for the audit row"),
  dryRun: toggle("dry-run", "Say what would change, and change nothing"),
}

const id = Argument.String("id").pipe(Argument.withDescription("The checkout's id, as status or a signal gives it"))

const run = <A>(
  flags: Target & { readonly json: boolean },
  program: Effect.Effect<A, Failure, Firestore>,
  presentation: Omit<Presentation<A>, "asJson">,
) =>
  report(
    Effect.flatMap(
      Effect.promise(() => import("./connection.ts")),
      ({ connect }) => Effect.provide(program, connect(flags)),
    ),
    { ...presentation, asJson: flags.json },
  )

const withStripe = Effect.provide(stripeLayer)

const optionsOf = ({ reason, dryRun }: { readonly reason: Option.Option<string>; readonly dryRun: boolean }) => ({
  reason: Option.getOrUndefined(reason),
  dryRun,
})

const described =
  (description: string, ...examples: ReadonlyArray<readonly [command: string, description: string]>) =>
  <Name extends string, Input, Context, E, R>(command: Command.Command<Name, Input, Context, E, R>) =>
    command.pipe(
      Command.withDescription(description),
      Command.withExamples(
        examples.map(([words, what]) => ({ command: `effect-bookings ${words}`, description: what })),
      ),
    )

const status = Command.make("status", common, (flags) =>
  run(flags, listIncidents, {
    view: incidentsView,
    isClean: hasNoIncidents,
  }),
).pipe(
  described("List open incidents, nearest deadline first. Exits 1 if there are any.", [
    "status --project my-project",
    "See what needs an operator",
  ]),
)

const inspect = Command.make("inspect", { ...common, id }, (flags) =>
  run(flags, withStripe(inspectCheckout({ sagaId: flags.id })), { view: inspectionView, isClean: () => true }),
).pipe(
  described("Show one checkout beside Stripe's live view, and what to do next.", [
    "inspect ID",
    "Find out whether money moved",
  ]),
)

const retry = Command.make(
  "retry",
  {
    ...changing,
    id: Argument.optional(id),
    all: toggle("all", "Every stalled or frozen request whose departure is still ahead"),
  },
  Effect.fnUntraced(function* (flags) {
    if (Option.isSome(flags.id) === flags.all) {
      const refusal = new Refused({ reason: "invalid_input", field: "id", detail: "Give either an id or --all" })
      return yield* report(Effect.fail(refusal), { asJson: flags.json, view: String, isClean: () => false })
    }
    if (Option.isSome(flags.id)) {
      const one = retryPayment({ ...optionsOf(flags), sagaId: flags.id.value })
      return yield* run(flags, withStripe(one), {
        view: commandView("run the capture, then settle"),
        isClean: isResolved,
      })
    }
    const progress = yield* makeProgress
    const all = retryAllPayments({
      ...optionsOf(flags),
      onProgress: (done, total) => progress(`Retried ${done} of ${total}`),
    })
    return yield* run(flags, withStripe(all), {
      view: retryAllView(flags.dryRun),
      isClean: ({ retried, departed, failed }) => departed.length + failed.length === 0 && retried.every(isResolved),
    })
  }),
).pipe(
  described(
    "Reopen a stalled or frozen payment and capture it now. With an id, it does so even after the departure.",
    ["retry ID", "Try one payment again"],
    ['retry --all --reason "Stripe outage"', "Recover everything that an outage stalled"],
  ),
)

const cancel = Command.make("cancel", { ...changing, id }, (flags) =>
  run(flags, withStripe(cancelPayment({ ...optionsOf(flags), sagaId: flags.id })), {
    view: commandView("cancel the intent at Stripe, then settle on what Stripe says"),
    isClean: isResolved,
  }),
).pipe(
  described("Cancel a payment at Stripe, then settle. Money already taken confirms instead.", [
    'cancel ID --reason "Card refused"',
    "Give the seats back, uncharged",
  ]),
)

const accept = Command.make("accept", { ...changing, id }, (flags) =>
  run(flags, withStripe(acceptPayment({ ...optionsOf(flags), sagaId: flags.id })), {
    view: commandView("confirm a PENDING booking at what Stripe has, or else only close the incident"),
    isClean: isResolved,
  }),
).pipe(
  described(
    "Confirm an irregular payment at what Stripe has. If the booking is past PENDING, only close its incident.",
    ['accept ID --reason "Agreed discount"', "Confirm a part capture"],
  ),
)

const release = Command.make("release", { ...changing, id }, (flags) =>
  run(flags, releaseBooking({ ...optionsOf(flags), sagaId: flags.id }), {
    view: commandView("cancel the booking and free its seats, without asking Stripe"),
    isClean: isResolved,
  }),
).pipe(
  described("Last resort: cancel a booking and free its seats without Stripe's word. It refunds nothing.", [
    'release ID --reason "Dispute lost" --dry-run',
    "See what it would change",
  ]),
)

const rebuild = Command.make(
  "rebuild",
  {
    ...common,
    listing: Argument.String("listing").pipe(Argument.withDescription("Only this listing's id"), Argument.optional),
    restart: toggle("restart", "Begin again, instead of taking up a run that was cut short in the last hour"),
  },
  Effect.fnUntraced(function* (flags) {
    const progress = yield* makeProgress
    const program = rebuildCatalog({
      listingId: Option.getOrUndefined(flags.listing),
      restart: flags.restart,
      onProgress: (counts) =>
        progress(`Rebuilt ${Object.values(counts).reduce((sum, count) => sum + count, 0)} listings`),
    })
    yield* run(flags, program, { view: rebuildView, isClean: (counts) => !("REFUSED" in counts || "FAILED" in counts) })
  }),
).pipe(
  described(
    "Bring the public catalogue in line with the listings.",
    ["rebuild", "Backfill or repair everything"],
    ["rebuild LISTING", "After putting one listing right"],
  ),
)

const check = Command.make(
  "check",
  { ...common, stripe: toggle("stripe", "Also compare each booking with its intent at Stripe") },
  Effect.fnUntraced(function* (flags) {
    const progress = yield* makeProgress
    const options = {
      onProgress: ({ listings, bookings }: CheckProgress) =>
        progress(`Checked ${listings} listings and ${bookings} bookings`),
    }
    const program = flags.stripe ? withStripe(checkRecordsAndStripe(options)) : checkRecords(options)
    yield* run(flags, program, { view: checkView, isClean: ({ total }) => total === 0 })
  }),
).pipe(
  described("Check counters, fee rows and the catalogue. It only reads. Exits 1 if anything is wrong.", [
    "check --stripe",
    "Compare with Stripe as well",
  ]),
)

const story = Command.make("demo", {}, () => demo).pipe(
  described("Run the real programs on an in-memory Firestore and Stripe, and show what they store.", [
    "demo",
    "Needs no account, key or network",
  ]),
)

export const cli: Command.Command<"effect-bookings", object, object> = Command.make("effect-bookings").pipe(
  Command.withDescription(
    "Operate a deployment, on Application Default Credentials or FIRESTORE_EMULATOR_HOST. Commands that ask Stripe read STRIPE_SECRET_KEY.\n" +
      "  Exit codes: 0 done, 1 something needs attention, 2 refused or wrongly called, 3 Firestore or Stripe unavailable.",
  ),
  Command.withSubcommands([status, inspect, retry, cancel, accept, release, rebuild, check, story]),
)
