import { isDeepStrictEqual } from "node:util"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type ProviderUnavailable, Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { type Booking, isPaymentOnly } from "../../domain/payments/documents.ts"
import { isOpen, raiseOnce } from "../../domain/payments/incident.ts"
import type { Intent } from "../../domain/payments/intent.ts"
import { departsAt, hasDeparted, type Inventory, seatMoveTo, seatWrites } from "../../domain/payments/seats.ts"
import {
  bookingStatusOf,
  canceled,
  endsBooking,
  isPaidWithoutSeats,
  isUnwanted,
  type Rule,
  ruleFor,
  type SettlementChange,
  soundRecords,
  type SoundRecords,
} from "../../domain/payments/settlement.ts"
import { pathOf, readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { Stripe } from "../../services/Stripe.ts"
import { newStamp, optimistically } from "../shared/commit.ts"
import { readDeparture } from "../shared/departure.ts"
import { commitChange, readCheckout, withInventory } from "./records.ts"

export interface Settlement {
  readonly sagaId: string
  /** What this call changed. RECORDED is a part refund or a signal; NONE is anything that had had its effect. */
  readonly change: SettlementChange
  /** DUPLICATE when Stripe reports money that the saga already showed as captured. The rest still runs. */
  readonly saga: "DUPLICATE" | "UPDATED" | "UNCHANGED"
  /** The booking's status afterwards. */
  readonly booking: Booking["status"]
  /** Stripe's status for the intent, or null if the checkout has none. */
  readonly intentStatus: string | null
}

export type Settling<A = Settlement> = Effect.Effect<
  A,
  ProviderUnavailable | Refused | StoreUnavailable,
  Firestore | Stripe
>

const describe = (records: SoundRecords, change: SettlementChange, intent: Intent | null): Settlement => {
  const isDuplicate = records.saga.value.status === "CAPTURED" && intent?.status === "succeeded"
  return {
    sagaId: records.saga.ref.id,
    change,
    saga: isDuplicate ? "DUPLICATE" : change === "NONE" ? "UNCHANGED" : "UPDATED",
    booking: endsBooking(change) ? change : bookingStatusOf(records),
    intentStatus: intent?.status ?? null,
  }
}

/** Commits a rule's writes and its move of seats as one change. */
const apply = Effect.fnUntraced(function* (records: SoundRecords, rule: Rule, intent: Intent | null) {
  const policy = yield* Policy
  const move = rule.seatsTo === undefined ? null : seatMoveTo(records, rule.seatsTo)
  const commitWith = Effect.fnUntraced(function* (inventory: Inventory | null) {
    const stamp = yield* newStamp
    const seats = move && inventory ? yield* Effect.fromResult(seatWrites(inventory, move, stamp)) : []
    const moment = { stamp, policy, departsAt: move && inventory && departsAt(move, inventory.listing) }
    const writes = [...rule.writes(moment), ...seats]
    if (writes.length === 0) return describe(records, "NONE", intent)
    yield* commitChange(records, writes, stamp, { action: "paymentSettle", outcome: rule.change, reason: null })
    return describe(records, rule.change, intent)
  })
  return yield* move === null ? commitWith(null) : withInventory(records, move, commitWith)
})

const readSound = (sagaId: string): Effect.Effect<SoundRecords, Refused | StoreUnavailable, Firestore> =>
  Effect.flatMap(readCheckout(sagaId), (records) => Effect.fromResult(soundRecords(records)))

/** A PENDING booking that cannot be settled goes overdue. Any other payment has no such clock, so it is signalled at once. */
const signalIfBlocked = Effect.fnUntraced(function* (sagaId: string, { reason }: Refused) {
  if (reason !== "record_undecodable" && reason !== "day_inconsistent" && reason !== "hold_mismatch") return
  const records = yield* readCheckout(sagaId)
  const stamp = yield* newStamp
  const isWatched =
    reason !== "hold_mismatch" && bookingStatusOf(records) === "PENDING" && (!isPaymentOnly(records) || isOpen(records))
  const writes = isWatched ? [] : raiseOnce(records.incident, "settlement_blocked", stamp, reason)
  if (writes.length > 0)
    yield* commitChange(records, writes, stamp, { action: "paymentSettle", outcome: "RECORDED", reason })
}, optimistically)

const cancelAtStripe = (intentId: string): Effect.Effect<unknown, ProviderUnavailable | Refused, Stripe> =>
  Effect.catchIf(
    Stripe.use((stripe) => stripe.cancel(intentId)),
    (error) => error._tag === "Refused" && error.reason === "unexpected_state",
    () => Effect.void,
  )

/**
 * Reads a checkout's intent from Stripe and makes the records agree with it. The webhook, reconciliation and the
 * operator's commands all come through here, in any order and any number of times. It returns the records as it
 * found them too.
 *
 * Stripe is read after the records, and the commit depends on those, so a stale read cannot undo later state.
 */
export const settle: (sagaId: string) => Settling<{ readonly settlement: Settlement; readonly found: SoundRecords }> =
  Effect.fn("settle")(function* (sagaId) {
    yield* Effect.annotateCurrentSpan({ sagaId })
    const stripe = yield* Stripe
    let seen: { readonly basis: unknown; readonly intent: Intent } | undefined
    const attempt = Effect.gen(function* () {
      const found = yield* readSound(sagaId)
      const { paymentIntentId } = found.saga.value
      if (paymentIntentId === null) return { found, settlement: describe(found, "NONE", null) }
      // Losing a race for the day's counters says nothing new about the payment, so it costs no call to Stripe.
      const basis = [found.saga.value, readable(found.request), readable(found.incident)]
      if (seen === undefined || !isDeepStrictEqual(seen.basis, basis))
        seen = { basis, intent: yield* stripe.retrieve(paymentIntentId) }
      const isLate = hasDeparted(yield* readDeparture(found.saga), yield* Clock.currentTimeMillis)
      if (isUnwanted(found, seen.intent, isLate)) {
        yield* cancelAtStripe(paymentIntentId)
        seen = { basis, intent: yield* stripe.retrieve(paymentIntentId) }
      }
      if (isPaidWithoutSeats(found, seen.intent))
        return yield* new Refused({ reason: "hold_mismatch", field: pathOf(found.hold.ref) })
      return { found, settlement: yield* apply(found, ruleFor(found, seen.intent, isLate), seen.intent) }
    })
    return yield* Effect.tapErrorTag(optimistically(attempt), "Refused", (refusal) => signalIfBlocked(sagaId, refusal))
  })

export const settlePayment = (sagaId: string): Settling => Effect.map(settle(sagaId), ({ settlement }) => settlement)

/** Gives back the seats of a checkout that has no intent, in a commit that finds it so. Otherwise returns the intent's id. */
export const releaseIfNoIntent = (
  sagaId: string,
): Effect.Effect<Settlement | string, Refused | StoreUnavailable, Firestore> =>
  optimistically(
    Effect.gen(function* () {
      const records = yield* readSound(sagaId)
      const { paymentIntentId, status } = records.saga.value
      if (paymentIntentId !== null) return paymentIntentId
      return status === "CAPTURED" ? describe(records, "NONE", null) : yield* apply(records, canceled(records), null)
    }),
  )

/** Cancels at Stripe first, and then settles on what Stripe says. If the money was taken meanwhile, that confirms. */
export const cancelIntent: (sagaId: string, intentId: string) => Settling = Effect.fn("cancelIntent")(
  function* (sagaId, intentId) {
    yield* cancelAtStripe(intentId)
    return yield* settlePayment(sagaId)
  },
)

export const cancelAndSettle = (sagaId: string): Settling =>
  Effect.flatMap(releaseIfNoIntent(sagaId), (ended) =>
    typeof ended === "string" ? cancelIntent(sagaId, ended) : Effect.succeed(ended),
  )
