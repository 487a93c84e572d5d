import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Refused } from "../../domain/base/errors.ts"
import { parseInput } from "../../domain/base/input.ts"
import { AcceptInput } from "../../domain/booking/input.ts"
import { rebuildCatalog } from "../../programs/catalog/rebuild-catalog.ts"
import { type CheckProgress, checkRecords, checkRecordsAndStripe } from "../../programs/operator/check.ts"
import { inspectCheckout } from "../../programs/operator/inspect-checkout.ts"
import { listIncidents, listPaymentIncidents } from "../../programs/operator/list-incidents.ts"
import { acceptPayment, cancelPayment, releaseBooking } from "../../programs/operator/resolve.ts"
import { retryAllPayments, retryPayment } from "../../programs/operator/retry.ts"
import { demo } from "./demo.ts"
import { devCommand } from "./dev.ts"
import { doctor } from "./doctor/command.ts"
import { fakeStripeCommand } from "./fake-stripe.ts"
import {
  changingFlags,
  commonFlags,
  described,
  idArgument,
  optionsOf,
  problemFlag,
  runConnected,
  runOnCheckout,
  setting,
  toggle,
  withStripe,
} from "./flags.ts"
import { initCommand } from "./init.ts"
import { moneyCommands } from "./money-commands.ts"
import { requireAllFound } from "./names.ts"
import { makeProgress, report } from "./report.ts"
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

const status = Command.make("status", commonFlags, (flags) =>
  runConnected(flags, listIncidents, {
    view: incidentsView,
    isClean: hasNoIncidents,
  }),
).pipe(
  described("List open incidents, nearest deadline first. Exits 1 if there are any.", [
    "status --project my-project",
    "See what needs an operator",
  ]),
)

const inspect = Command.make(
  "inspect",
  {
    ...commonFlags,
    id: Argument.String("id").pipe(
      Argument.withDescription("The checkout's id, its booking's reference, or its intent's id"),
    ),
  },
  (flags) =>
    runConnected(flags, withStripe(inspectCheckout({ sagaId: flags.id })), {
      view: inspectionView,
      isClean: () => true,
    }),
).pipe(
  described("Show one checkout beside Stripe's live view, and what to do next.", [
    "inspect ID",
    "Find out whether money moved",
  ]),
)

const retry = Command.make(
  "retry",
  {
    ...changingFlags,
    id: Argument.optional(idArgument),
    problem: problemFlag,
    all: toggle("all", "Every stalled or frozen refund, and every such capture whose departure is still ahead"),
  },
  Effect.fnUntraced(function* (flags) {
    if (Option.isSome(flags.id) === flags.all || (flags.all && Option.isSome(flags.problem))) {
      const detail = "Give either an id or --all. Only an id takes --problem"
      const refusal = new Refused({ reason: "invalid_input", field: "id", detail })
      return yield* report(Effect.fail(refusal), { asJson: flags.json, view: String, isClean: () => false })
    }
    if (Option.isSome(flags.id)) {
      const one = retryPayment({
        ...optionsOf(flags),
        sagaId: flags.id.value,
        problem: Option.getOrUndefined(flags.problem),
      })
      return yield* runOnCheckout({ ...flags, id: flags.id.value }, withStripe(one), {
        view: commandView("run the capture or the refund, then settle"),
        isClean: isResolved,
      })
    }
    const progress = yield* makeProgress
    const all = retryAllPayments({
      ...optionsOf(flags),
      onProgress: (done, total) => progress(`Retried ${done} of ${total}`),
    })
    const checkNames = Effect.flatMap(
      listPaymentIncidents,
      Effect.forEach(({ sagaId }) => requireAllFound(sagaId)),
    )
    return yield* runConnected(flags, Effect.andThen(checkNames, withStripe(all)), {
      view: retryAllView(flags.dryRun),
      isClean: ({ retried, departed, failed }) => departed.length + failed.length === 0 && retried.every(isResolved),
    })
  }),
).pipe(
  described(
    "Try a stalled or frozen capture or refund again. With an id, it also captures after the departure, repeats a failed refund, and catches up with Stripe.",
    ["retry ID", "Try one payment again"],
    ['retry --all --reason "Stripe outage"', "Recover everything that an outage stalled"],
  ),
)

const cancel = Command.make("cancel", { ...changingFlags, id: idArgument }, (flags) =>
  runOnCheckout(flags, withStripe(cancelPayment({ ...optionsOf(flags), sagaId: flags.id })), {
    view: commandView("cancel the intent at Stripe, then settle on what Stripe says"),
    isClean: isResolved,
  }),
).pipe(
  described("Cancel a payment at Stripe, then settle. Money already taken confirms instead.", [
    'cancel ID --reason "Card refused"',
    "Give the seats back, uncharged",
  ]),
)

const accept = Command.make(
  "accept",
  {
    ...changingFlags,
    id: idArgument,
    problem: problemFlag,
    as: setting("as", "Where the problem has two answers: paid_elsewhere or given_up; pays_what_is_owed or separate"),
  },
  (flags) => {
    const [problem, as] = [Option.getOrUndefined(flags.problem), Option.getOrUndefined(flags.as)]
    const input = parseInput(AcceptInput, { ...optionsOf(flags), sagaId: flags.id, problem, as })
    return runOnCheckout(flags, withStripe(Effect.flatMap(input, acceptPayment)), {
      view: commandView("record this one decision, and then send whatever it leaves owed"),
      isClean: isResolved,
    })
  },
).pipe(
  described(
    "Record one decision about one problem. Where there is a choice of problem or of answer, it lists the choices.",
    ['accept ID --reason "Agreed discount"', "Confirm a part capture"],
    ["accept ID --problem refund_failed --as paid_elsewhere", "Say that the customer was paid in another way"],
  ),
)

const release = Command.make("release", { ...changingFlags, id: idArgument }, (flags) =>
  runOnCheckout(flags, releaseBooking({ ...optionsOf(flags), sagaId: flags.id }), {
    view: commandView("cancel the booking and free its seats, without asking Stripe"),
    isClean: isResolved,
  }),
).pipe(
  described("Last resort: cancel a booking and free its seats without Stripe's word. It refunds nothing.", [
    'release ID --reason "Stripe has no such intent" --dry-run',
    "See what it would change",
  ]),
)

const rebuild = Command.make(
  "rebuild",
  {
    ...commonFlags,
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
    yield* runConnected(flags, program, {
      view: rebuildView,
      isClean: (counts) => !("REFUSED" in counts || "FAILED" in counts),
    })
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
  {
    ...commonFlags,
    stripe: toggle("stripe", "Also compare each booking with its intent at Stripe"),
    since: setting("since", "Only the bookings that depart on this date or later, as 2027-06-01"),
  },
  Effect.fnUntraced(function* (flags) {
    const progress = yield* makeProgress
    const options = {
      since: Option.getOrUndefined(flags.since),
      onProgress: ({ listings, bookings }: CheckProgress) =>
        progress(`Checked ${listings} listings and ${bookings} bookings`),
    }
    const program = flags.stripe ? withStripe(checkRecordsAndStripe(options)) : checkRecords(options)
    yield* runConnected(flags, program, { view: checkView, isClean: ({ total }) => total === 0 })
  }),
).pipe(
  described("Check counters, fee rows and the catalogue. It only reads. Exits 1 if anything is wrong.", [
    "check --stripe --since 2027-06-01",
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
  Command.withSubcommands([
    status,
    inspect,
    retry,
    cancel,
    accept,
    release,
    ...moneyCommands,
    rebuild,
    check,
    doctor,
    story,
    initCommand,
    devCommand,
    fakeStripeCommand,
  ]),
)
