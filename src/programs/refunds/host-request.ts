/** What `refundBooking`, `cancelBooking` and `changeBooking` have in common. Start with `carryOut`. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { operations } from "../../domain/booking/documents.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { HostRequest, RequestRefusal } from "../../domain/booking/on-request.ts"
import type { Damage, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { derivedId } from "../../domain/ids.ts"
import { type Bearer, ofKind } from "../../domain/money/decisions.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { workDueAt } from "../../domain/money/next-action.ts"
import { standingsOf } from "../../domain/money/promises.ts"
import { hasBounced, isSent } from "../../domain/money/refund.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { isSameVersion } from "../../domain/store/collection.ts"
import type { Instant } from "../../domain/time.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { tryToAdvance } from "../settlement/advance.ts"
import { statusAfter } from "../settlement/follow-stripe.ts"
import { lookFirst, noLook } from "../settlement/look-first.ts"
import { readCheckout, requireCheckout } from "../settlement/read-checkout.ts"
import { requireSound, settle } from "../settlement/settle.ts"

/** The reasons for which any of them can be refused. */
export type HostRefusal = RequestRefusal | Damage | "checkout_not_found"

interface Arguments extends CommandInput {
  readonly action: string
  /** False if nothing that Stripe could say would change the decision. */
  readonly followsStripe: boolean
  /** A cancellation has no key, since a booking can be canceled only once. */
  readonly key?: string
  readonly refundMinor: number | "all"
  readonly borneBy?: Bearer | undefined
  /** Whatever else the program was given that decides its effect. */
  readonly rest: ReadonlyArray<string>
}

/** Reads whether this request has been made before. */
const readRequest = Effect.fnUntraced(function* (
  { sagaId, stored }: CheckoutState,
  { key, refundMinor, borneBy = "organization", rest }: Arguments,
): Effect.fn.Return<HostRequest, Conflict | StoreUnavailable, Firestore> {
  const id = key === undefined ? derivedId(sagaId, "cancel") : derivedId(sagaId, "key", key)
  const [earlier, saga, hold] = yield* (yield* useStore).get(operations.doc(id), stored.saga.ref, stored.hold.ref)
  // The first of two clicks may have landed since the checkout was read. The second would then report how things were
  // before it.
  if (!isSameVersion(saga, stored.saga) || !isSameVersion(hold, stored.hold)) return yield* new Conflict()
  return { id, earlier, fingerprint: derivedId(refundMinor, borneBy, ...rest), refundMinor, borneBy }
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

/** One request, from its input to its result. `decide` says what it changes, and what it promises. */
export const carryOut = Effect.fnUntraced(function* <E, R>(
  args: Arguments,
  decide: (checkout: SoundCheckout, request: HostRequest, now: Instant) => Effect.Effect<Changes, E, R>,
): Effect.fn.Return<
  BookingUpdate,
  Exclude<E, Conflict> | Refused<Damage | "checkout_not_found"> | StoreUnavailable,
  R | Firestore | Stripe
> {
  const { sagaId, dryRun = false } = args

  // 1. The records catch up with Stripe, so that a refund made in the Dashboard a moment ago is taken into account.
  const found = yield* requireCheckout(sagaId)
  const look = args.followsStripe ? yield* lookFirst(found, args, "intent") : noLook

  // 2. One commit has the promise, any change to the booking, and the record that makes a repeat do nothing.
  const settled = yield* settle(
    args,
    Effect.fnUntraced(function* (state, moment) {
      const checkout = yield* requireSound(look.view(state, moment))
      const request = yield* readRequest(checkout, args)
      return { ...(yield* decide(checkout, request, moment.now)), asked: request }
    }),
  )
  const { asked, moneyBack: recorded } = settled.changes

  // 3. The request has now succeeded. The reversal and the refund are sent at once, or else by reconciliation.
  const hasWork = !dryRun && recorded !== undefined && workDueAt(recorded) !== null
  if (hasWork) yield* tryToAdvance(sagaId)

  // 4. The result says how far that got. If the checkout cannot be read again, it describes what was recorded.
  const read = readCheckout(sagaId).pipe(Effect.timeout((yield* Policy).storeCallMs / 2), Effect.option)
  const after = hasWork ? Option.getOrNull(Option.filter(yield* read, isByCard)) : null
  const moneyBack = after?.moneyBack ?? recorded
  return {
    sagaId,
    booking: after?.bookingStatus ?? statusAfter(settled),
    refund: moneyBack === undefined ? null : refundOf(moneyBack, asked.id),
    repeated: asked.earlier._tag !== "Missing",
    dryRun,
  }
})
