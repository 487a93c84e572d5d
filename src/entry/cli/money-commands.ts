/** The commands that send money back. Each amount is in minor units, or is `all`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { parseInput } from "../../domain/base/input.ts"
import { CancelBookingInput, RefundBookingInput } from "../../domain/booking/input.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { recoverPayment } from "../../programs/operator/resolve.ts"
import { cancelBooking } from "../../programs/refunds/cancel-booking.ts"
import { cancelDeparture } from "../../programs/refunds/cancel-departure.ts"
import { refundBooking } from "../../programs/refunds/refund-booking.ts"
import {
  changingFlags,
  described,
  idArgument,
  optionsOf,
  problemFlag,
  runConnected,
  runOnCheckout,
  setting,
  withStripe,
} from "./flags.ts"
import { departureView, updateView } from "./money-views.ts"
import { makeProgress } from "./report.ts"
import { commandView, isResolved } from "./views.ts"

const borneBy = setting("borne-by", "Who bears the refund: organization (the default) or platform")

const override = Flag.Boolean("override").pipe(
  Flag.withDefault(false),
  Flag.withDescription("Go ahead although the departure has left"),
)

const isUpdateDone = ({ refund, dryRun }: BookingUpdate): boolean => dryRun || refund === null || refund.sent

const refund = Command.make(
  "refund",
  {
    ...changingFlags,
    id: idArgument,
    amount: Argument.String("amount").pipe(Argument.withDescription("In minor units, such as cents; or all")),
    borneBy,
    key: setting("key", "Names this refund. Without it the amount does, so running the command twice refunds once"),
  },
  (flags) => {
    const program = Effect.gen(function* () {
      const typed = {
        ...optionsOf(flags),
        sagaId: flags.id,
        amountMinor: flags.amount,
        borneBy: Option.getOrUndefined(flags.borneBy),
      }
      const input = yield* parseInput(RefundBookingInput, {
        ...typed,
        key: Option.getOrElse(flags.key, () => "operator"),
      })
      return yield* refundBooking(Option.isSome(flags.key) ? input : { ...input, key: `operator ${input.amountMinor}` })
    })
    return runOnCheckout(flags, withStripe(program), { view: updateView, isClean: isUpdateDone })
  },
).pipe(
  described(
    "Return money to a customer. The booking keeps its seats unless all of the money goes back.",
    ['refund ID 1000 --reason "Late start"', "Refund 1000 minor units, at the organization's cost"],
    ["refund ID all --borne-by platform", "Refund the rest, at the platform's cost"],
  ),
)

const cancelOneBooking = Command.make(
  "cancel-booking",
  {
    ...changingFlags,
    id: idArgument,
    cause: Flag.String("cause").pipe(Flag.withDescription("Who decided: customer, organization or platform")),
    refund: Flag.String("refund").pipe(Flag.withDescription("How much goes back, in minor units; or 0, or all")),
    borneBy,
    override,
  },
  (flags) => {
    const typed = {
      ...optionsOf(flags),
      sagaId: flags.id,
      cause: flags.cause,
      override: flags.override,
      refundMinor: flags.refund,
      borneBy: Option.getOrUndefined(flags.borneBy),
    }
    const program = Effect.flatMap(parseInput(CancelBookingInput, typed), cancelBooking)
    return runOnCheckout(flags, withStripe(program), { view: updateView, isClean: isUpdateDone })
  },
).pipe(
  described("Cancel a booking, free its seats, and refund the amount that you give.", [
    "cancel-booking ID --cause customer --refund 2000",
    "Cancel, and return 2000 minor units",
  ]),
)

const cancelOneDeparture = Command.make(
  "cancel-departure",
  {
    ...changingFlags,
    listing: Argument.String("listing").pipe(Argument.withDescription("The listing's id")),
    date: Argument.String("date").pipe(Argument.withDescription("The local date, as 2027-06-12")),
    time: Argument.String("time").pipe(Argument.withDescription("The local start time, as 18:30")),
    override,
  },
  Effect.fnUntraced(function* (flags) {
    const progress = yield* makeProgress
    const once = cancelDeparture({
      ...optionsOf(flags),
      listingId: flags.listing,
      date: flags.date,
      startTime: flags.time,
      override: flags.override,
    })
    // One call works for a limited time, so it is repeated for as long as each one gets further.
    const program = Effect.gen(function* () {
      for (let left = Infinity; ;) {
        const result = yield* once
        if (result.dryRun || result.unfinished === 0 || result.unfinished >= left) return result
        left = result.unfinished
        yield* progress(`Finished ${result.checkouts - left} of ${result.checkouts} checkouts`)
      }
    })
    yield* runConnected(flags, withStripe(program), {
      view: departureView,
      isClean: ({ unfinished, dryRun }) => dryRun || unfinished === 0,
    })
  }),
).pipe(
  described("Take a departure off sale for good, and refund everyone who has paid for it.", [
    'cancel-departure harbour 2027-06-12 18:30 --reason "Storm"',
    "Cancel every checkout on it",
  ]),
)

const recover = Command.make("recover", { ...changingFlags, id: idArgument, problem: problemFlag }, (flags) =>
  runOnCheckout(
    flags,
    withStripe(
      recoverPayment({ ...optionsOf(flags), sagaId: flags.id, problem: Option.getOrUndefined(flags.problem) }),
    ),
    {
      view: commandView("reverse the organization's share of its transfer"),
      isClean: isResolved,
    },
  ),
).pipe(
  described("Take back from the organization what it owes for a refund or a lost dispute.", [
    'recover ID --reason "Refunded in the Dashboard"',
    "Reverse its share of the transfer",
  ]),
)

export const moneyCommands = [refund, cancelOneBooking, cancelOneDeparture, recover] as const
