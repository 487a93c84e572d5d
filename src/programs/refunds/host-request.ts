/** What `refundBooking`, `cancelBooking` and `changeBooking` have in common. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Struct from "effect/Struct"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { operations } from "../../domain/booking/documents.ts"
import type { HostRequest } from "../../domain/booking/fact.ts"
import { changeNames } from "../../domain/booking/history.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { RequestRefusal } from "../../domain/booking/on-request.ts"
import type { RefusalReason, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { derivedId } from "../../domain/ids.ts"
import { workDueAt } from "../../domain/payment/money-back.ts"
import { type Bearer, isSent } from "../../domain/payment/refund.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { isSameVersion } from "../../domain/store/collection.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import type { CommandRefusal } from "../operator/command.ts"
import { statusAfter } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { moneyBackAfter, type Settled } from "../settlement/settle.ts"
import { tryToFinish } from "./finish-payment.ts"

export type RequestError<Reason extends RefusalReason = never> =
  | Refused<RequestRefusal | CommandRefusal | Reason>
  | StoreUnavailable

interface Arguments extends CommandInput {
  /** A cancellation has no key, since a booking can be canceled only once. */
  readonly key?: string
  readonly refundMinor: number | "all"
  readonly borneBy?: Bearer | undefined
}

/**
 * Reads whether this request has been made before. `rest` is whatever else the program was given that decides its
 * effect.
 */
export const readRequest = Effect.fnUntraced(function* (
  { sagaId, stored }: CheckoutState,
  { key, refundMinor, borneBy = "organization", reason }: Arguments,
  ...rest: ReadonlyArray<string | number>
): Effect.fn.Return<HostRequest, Conflict | StoreUnavailable, Firestore> {
  const id = key === undefined ? derivedId(sagaId, "cancel") : derivedId(sagaId, "key", key)
  const [earlier, saga, hold] = yield* (yield* Firestore).get(operations.doc(id), stored.saga.ref, stored.hold.ref)
  // The first of two clicks may have landed since the checkout was read. The second would then report how things were
  // before it.
  if (!isSameVersion(saga, stored.saga) || !isSameVersion(hold, stored.hold)) return yield* new Conflict()
  return {
    id,
    earlier,
    fingerprint: derivedId(refundMinor, borneBy, ...rest),
    refundMinor,
    borneBy,
    note: reason ?? null,
  }
})

type RequestFact = "RefundRequested" | "CancelRequested" | "ChangeRequested"

/** Sends the refund that a request has recorded, and says where the booking and that refund then stand. */
export const finishRequest = Effect.fnUntraced(function* (
  settled: Settled<RequestFact>,
  { dryRun = false }: CommandInput,
): Effect.fn.Return<BookingUpdate, never, Firestore | Stripe> {
  const { checkout, fact, transition } = settled
  const { sagaId } = checkout
  const recorded = {
    moneyBack: moneyBackAfter(settled),
    status: statusAfter(changeNames[transition._tag], checkout.bookingStatus),
  }
  const hasWork = !dryRun && workDueAt(recorded.moneyBack) !== null
  if (hasWork) yield* tryToFinish(sagaId)

  // The request has succeeded, so if this last read fails, the result describes what was recorded.
  const after = hasWork
    ? Option.getOrNull(yield* readCheckout(sagaId).pipe(Effect.timeout((yield* Policy).storeCallMs / 2), Effect.option))
    : null
  const { moneyBack, status } =
    after === null || after._tag === "Damaged" ? recorded : { moneyBack: after.moneyBack, status: after.bookingStatus }
  const refund = moneyBack?.refunds.find(({ id }) => id === fact.id)
  return {
    sagaId,
    booking: status,
    refund:
      refund === undefined
        ? null
        : { refundId: refund.id, ...Struct.pick(refund, ["amountMinor", "currency", "state"]), sent: isSent(refund) },
    repeated: fact.earlier._tag !== "Missing",
    dryRun,
  }
})
