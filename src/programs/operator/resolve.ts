/** The commands that end a checkout: `cancel`, `accept` and `release`. */
import * as Effect from "effect/Effect"
import type { ProviderUnavailable, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { acceptWrites, cancelCheck, releaseWrites } from "../../domain/payments/commands.ts"
import { releasedSeatWrites, seatMoveTo } from "../../domain/payments/seats.ts"
import { bookingStatusOf, soundRecords } from "../../domain/payments/settlement.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { Stripe } from "../../services/Stripe.ts"
import { requireCheckout, withInventory } from "../settlement/records.ts"
import { cancelAndSettle, settlePayment } from "../settlement/settle.ts"
import { newStamp, optimistically } from "../shared/commit.ts"
import { type CommandInput, type CommandResult, commitCommand, decodeCommand, resultOf } from "./command.ts"

type StripeCommand = (
  input: CommandInput,
) => Effect.Effect<CommandResult, ProviderUnavailable | Refused | StoreUnavailable, Firestore | Stripe>

const recordCancel = Effect.fnUntraced(function* (command: CommandInput) {
  const records = yield* requireCheckout(command.sagaId)
  const writes = yield* Effect.fromResult(cancelCheck(records))
  return yield* commitCommand("operatorCancel", command, records, writes, yield* newStamp)
}, optimistically)

/** Cancels at Stripe, then settles on what Stripe says. The audit row comes first, so no cancel is without one. */
export const cancelPayment: StripeCommand = Effect.fn("cancelPayment")(function* (input) {
  const command = yield* decodeCommand(input)
  const changes = yield* recordCancel(command)
  if (command.dryRun !== true) yield* cancelAndSettle(command.sagaId)
  return yield* resultOf(command, changes)
}, withinAttempt)

const recordAcceptance = Effect.fnUntraced(function* (command: CommandInput) {
  const stripe = yield* Stripe
  const records = yield* Effect.fromResult(soundRecords(yield* requireCheckout(command.sagaId)))
  const { paymentIntentId } = records.saga.value
  const intent =
    paymentIntentId === null || bookingStatusOf(records) !== "PENDING" ? null : yield* stripe.retrieve(paymentIntentId)
  const writes = yield* Effect.fromResult(acceptWrites(records, intent))
  const changes = yield* commitCommand("operatorAccept", command, records, writes, yield* newStamp)
  return { changes, isPending: intent !== null }
}, optimistically)

/**
 * Confirms a PENDING booking at what Stripe kept of an irregular payment, if a fresh read still shows that amount.
 * On any other booking it closes the open incident, such as a dispute, and leaves the booking and the money as they are.
 */
export const acceptPayment: StripeCommand = Effect.fn("acceptPayment")(function* (input) {
  const command = yield* decodeCommand(input)
  const { changes, isPending } = yield* recordAcceptance(command)
  if (isPending && command.dryRun !== true) yield* settlePayment(command.sagaId)
  return yield* resultOf(command, changes)
}, withinAttempt)

const recordRelease = Effect.fnUntraced(function* (command: CommandInput) {
  const records = yield* requireCheckout(command.sagaId)
  const stamp = yield* newStamp
  const writes = yield* Effect.fromResult(releaseWrites(records, stamp, yield* Policy))
  const move = seatMoveTo(records, "free")
  if (move === null) return yield* commitCommand("operatorRelease", command, records, writes, stamp)
  return yield* withInventory(records, move, (inventory) =>
    Effect.flatMap(Effect.fromResult(releasedSeatWrites(inventory, move, stamp)), (seats) =>
      commitCommand("operatorRelease", command, records, [...writes, ...seats], stamp),
    ),
  )
}, optimistically)

/** The last resort: cancels the booking and frees its seats without asking Stripe. It refunds nothing. */
export const releaseBooking: (
  input: CommandInput,
) => Effect.Effect<CommandResult, Refused | StoreUnavailable, Firestore> = Effect.fn("releaseBooking")(function* (
  input,
) {
  const command = yield* decodeCommand(input)
  return yield* resultOf(command, yield* recordRelease(command))
}, withinAttempt)
