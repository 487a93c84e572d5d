/** The check for a command that could not learn the deployment's collection names. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { type CheckoutState, countByBooking, hasReservation, isStored } from "../../domain/booking/checkout-state.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { parseInput, SagaIdInput } from "../../domain/input.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { isFromCheckout, isStuck } from "../../domain/payment/documents.ts"
import { documentPath, readable, type Snapshot } from "../../domain/store/collection.ts"
import { readCheckout } from "../../programs/settlement/read-checkout.ts"
import { Firestore, useStore } from "../../services/Firestore.ts"

/** The names are in doubt only while the deployment has no record. */
export const NamesConfirmed: Context.Reference<boolean> = Context.Reference<boolean>("effect-bookings/NamesConfirmed", {
  defaultValue: () => true,
})

/** The documents that a payment must have, given how far it has come. */
const expectedOf = ({ stored, bookingStatus }: CheckoutState): ReadonlyArray<Snapshot<unknown>> => {
  const { saga, request, hold, booking, fee, incident } = stored
  if (readable(hold).noCard ?? readable(booking).noCard) return [hold, booking]
  const { status } = readable(saga)
  const ofPayment = status === "AUTHORIZED" || status === "RUNNING" ? [saga, request] : [saga]
  if (!hasReservation(stored) && !isFromCheckout(readable(saga))) return ofPayment
  return [
    ...ofPayment,
    hold,
    booking,
    ...(countByBooking[bookingStatus] === "booked" ? [fee] : []),
    ...(isStuck(readable(request).state) ? [incident] : []),
  ]
}

/**
 * While the names are in doubt, a document that is not found may only be under another name. Changing the rest would
 * then free a seat whose booking stays confirmed, so the command is refused.
 */
export const requireAllFound = Effect.fnUntraced(function* (
  sagaId: string,
): Effect.fn.Return<void, Refused<"invalid_input" | "record_undecodable"> | StoreUnavailable, Firestore> {
  if (yield* NamesConfirmed) return
  const checkout = yield* readCheckout((yield* parseInput(SagaIdInput, { sagaId })).sagaId)
  if (!isStored(checkout)) return
  const store = yield* useStore
  const seats = checkout.reservation?.seats ?? null
  const inventory =
    seats === null
      ? []
      : yield* store.get(listings.doc(seats.listingId), availabilityOf(seats.listingId).doc(seats.date))
  const missing = [...expectedOf(checkout), ...inventory].find(({ _tag }) => _tag === "Missing")
  if (missing === undefined) return
  return yield* new Refused({
    reason: "record_undecodable",
    field: documentPath(missing.ref, store.collections),
    detail: "It may be under another name. Give --collection, or wait for a sweep to record the deployment",
  })
})
