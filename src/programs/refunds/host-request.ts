/** What `refundBooking`, `cancelBooking` and `changeBooking` have in common. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { operations } from "../../domain/booking/documents.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { HostRequest, RequestRefusal } from "../../domain/booking/on-request.ts"
import type { Damage, RefusalReason, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { derivedId } from "../../domain/ids.ts"
import { type Bearer, ofKind } from "../../domain/money/decisions.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { workDueAt } from "../../domain/money/next-action.ts"
import { standingsOf } from "../../domain/money/promises.ts"
import { hasBounced, isSent } from "../../domain/money/refund.ts"
import type { Moment } from "../../domain/policy.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { isSameVersion } from "../../domain/store/collection.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { tryToAdvance } from "../settlement/advance.ts"
import { statusAfter } from "../settlement/follow-stripe.ts"
import { type Look, lookFirst, noLook } from "../settlement/look-first.ts"
import { readCheckout, requireCheckout } from "../settlement/read-checkout.ts"
import { type Decide, requireSound, type Settled } from "../settlement/settle.ts"

export type RequestError<Reason extends RefusalReason = never> =
  | Refused<RequestRefusal | Damage | "invalid_input" | "checkout_not_found" | Reason>
  | StoreUnavailable

export interface Arguments extends CommandInput {
  /** A cancellation has no key, since a booking can be canceled only once. */
  readonly key?: string
  readonly refundMinor: number | "all"
  readonly borneBy?: Bearer | undefined
  /** Whatever else the program was given that decides its effect. */
  readonly rest: ReadonlyArray<string>
}

export const beginRequest = Effect.fnUntraced(function* (
  command: CommandInput,
  needsStripe: boolean,
): Effect.fn.Return<Look, Refused<"checkout_not_found"> | StoreUnavailable, Firestore | Stripe> {
  const checkout = yield* requireCheckout(command.sagaId)
  return needsStripe ? yield* lookFirst(checkout, command, "intent") : noLook
})

/** Reads whether this request has been made before. */
const readRequest = Effect.fnUntraced(function* (
  { sagaId, stored }: CheckoutState,
  { key, refundMinor, borneBy = "organization", rest }: Arguments,
): Effect.fn.Return<HostRequest, Conflict | StoreUnavailable, Firestore> {
  const id = key === undefined ? derivedId(sagaId, "cancel") : derivedId(sagaId, "key", key)
  const [earlier, saga, hold] = yield* (yield* Firestore).get(operations.doc(id), stored.saga.ref, stored.hold.ref)
  // The first of two clicks may have landed since the checkout was read. The second would then report how things were
  // before it.
  if (!isSameVersion(saga, stored.saga) || !isSameVersion(hold, stored.hold)) return yield* new Conflict()
  return { id, earlier, fingerprint: derivedId(refundMinor, borneBy, ...rest), refundMinor, borneBy }
})

export interface Requested extends Changes {
  readonly hostRequest: HostRequest
}

/** Makes a decision about a request into one that `settle` can run. */
export const decideRequest = <E, R>(
  args: Arguments,
  look: Look,
  decide: (checkout: SoundCheckout, request: HostRequest, moment: Moment) => Effect.Effect<Changes, E, R>,
): Decide<Requested, E | Conflict | Refused<"record_undecodable"> | StoreUnavailable, R | Firestore> =>
  Effect.fnUntraced(function* (state, moment) {
    const checkout = yield* requireSound(look.view(state, moment))
    const hostRequest = yield* readRequest(checkout, args)
    return { ...(yield* decide(checkout, hostRequest, moment)), hostRequest }
  })

/**
 * How the request's promise stands. If it asked for "all" and nothing was left, the refund to report is the failed one
 * that it sends again.
 */
const refundOf = (moneyBack: MoneyBack, id: string): BookingUpdate["refund"] => {
  const resent = ofKind(moneyBack.decisions, "Resent").flatMap((each) => (each.id === id ? each.promiseId : []))
  const standing = standingsOf(moneyBack).findLast(
    ({ promise, sizeMinor }) => sizeMinor > 0 && (promise.id === id || resent.includes(promise.id)),
  )
  if (standing === undefined) return null
  const { promise, sizeMinor, owedMinor, attempt, failures, refunds } = standing
  const latest =
    owedMinor > 0 ? (attempt ?? failures.at(-1)) : (refunds.findLast(isSent) ?? refunds.findLast(hasBounced))
  return {
    refundId: latest?.id ?? promise.id,
    amountMinor: sizeMinor,
    currency: moneyBack.owner.currency,
    state: latest?.state ?? (owedMinor > 0 ? "REQUESTED" : "FAILED"),
    sent: latest !== undefined && isSent(latest),
  }
}

/** Sends the refund that a request has promised, and says where the booking and that refund then stand. */
export const finishRequest = Effect.fnUntraced(function* (
  settled: Settled<Requested>,
  { dryRun = false }: CommandInput,
): Effect.fn.Return<BookingUpdate, never, Firestore | Stripe> {
  const { sagaId } = settled.checkout
  const { hostRequest, moneyBack: recorded } = settled.changes
  const hasWork = !dryRun && recorded !== undefined && workDueAt(recorded) !== null
  if (hasWork) yield* tryToAdvance(sagaId)

  // The request has succeeded, so if this last read fails, the result describes what was recorded.
  const read = readCheckout(sagaId).pipe(Effect.timeout((yield* Policy).storeCallMs / 2), Effect.option)
  const after = hasWork ? Option.getOrNull(Option.filter(yield* read, isByCard)) : null
  const moneyBack = after?.moneyBack ?? recorded
  return {
    sagaId,
    booking: after?.bookingStatus ?? statusAfter(settled),
    refund: moneyBack === undefined ? null : refundOf(moneyBack, hostRequest.id),
    repeated: hostRequest.earlier._tag !== "Missing",
    dryRun,
  }
})
