/** The guard for a command that could not learn the deployment's collection names. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { availabilityOf, listings } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { type CheckoutRecords, isFromCheckout, isPaymentOnly, isStuck } from "../../domain/payments/documents.ts"
import { seatsOf } from "../../domain/payments/seats.ts"
import { pathOf, readable, type Snapshot } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"

/** A host's own code knows its names. Only the command line can be in doubt, when the deployment has no record yet. */
export const NamesConfirmed: Context.Reference<boolean> = Context.Reference<boolean>("effect-bookings/NamesConfirmed", {
  defaultValue: () => true,
})

/** The documents that a payment must have, given how far it has come. */
const expectedOf = (records: CheckoutRecords): ReadonlyArray<Snapshot<unknown>> => {
  const { saga, request, hold, booking, fee, incident } = records
  const { status } = readable(saga)
  const payment = status === "AUTHORIZED" || status === "RUNNING" ? [saga, request] : [saga]
  if (isPaymentOnly(records) && !isFromCheckout(readable(saga))) return payment
  return [
    ...payment,
    hold,
    booking,
    ...(readable(booking).status === "CONFIRMED" ? [fee] : []),
    ...(isStuck(readable(request).state) ? [incident] : []),
  ]
}

/**
 * While the names are in doubt, a document that is not found may only be under another name. Changing the rest would
 * then free a seat whose booking stays confirmed, so the command is refused.
 */
export const requireAllFound: (records: CheckoutRecords) => Effect.Effect<void, Refused | StoreUnavailable, Firestore> =
  Effect.fnUntraced(function* (records) {
    if (yield* NamesConfirmed) return
    const store = yield* Firestore
    const seats = seatsOf(records)
    const inventory =
      seats === null
        ? []
        : yield* store.get(listings.doc(seats.listingId), availabilityOf(seats.listingId).doc(seats.date))
    const missing = [...expectedOf(records), ...inventory].find(({ _tag }) => _tag === "Missing")
    if (missing === undefined) return
    return yield* new Refused({
      reason: "record_undecodable",
      field: pathOf(missing.ref, store.collections),
      detail: "It may be under another name. Give --collection, or wait for a sweep to record the deployment",
    })
  })
