/** Reading a checkout's documents, and committing a change to them with the seats that go with it. */
import * as Effect from "effect/Effect"
import { availabilityOf, listings } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { audited, type AuditRow, type Stamp } from "../../domain/journal.ts"
import {
  bookings,
  captureRequests,
  type CheckoutRecords,
  fees,
  holds,
  isPaymentOnly,
  paymentIncidents,
  sagas,
  type Seats,
} from "../../domain/payments/documents.ts"
import type { Inventory } from "../../domain/payments/seats.ts"
import { guarded, type Write } from "../../domain/store/write.ts"
import { type Conflict, Firestore, type Reader } from "../../services/Firestore.ts"
import { commit } from "../shared/commit.ts"

export const readCheckoutWith = (reader: Reader, id: string): Effect.Effect<CheckoutRecords, StoreUnavailable> =>
  Effect.map(
    reader.get(
      sagas.doc(id),
      captureRequests.doc(id),
      holds.doc(id),
      bookings.doc(id),
      fees.doc(id),
      paymentIncidents.doc(id),
    ),
    ([saga, request, hold, booking, fee, incident]) => ({ saga, request, hold, booking, fee, incident }),
  )

export const readCheckout = (id: string): Effect.Effect<CheckoutRecords, StoreUnavailable, Firestore> =>
  Firestore.use((store) => readCheckoutWith(store, id))

/** `readCheckout` for an id that a person typed, which may name nothing at all. */
export const requireCheckout = (id: string): Effect.Effect<CheckoutRecords, Refused | StoreUnavailable, Firestore> =>
  Effect.filterOrFail(
    readCheckout(id),
    (records) =>
      records.saga._tag !== "Missing" ||
      records.request._tag !== "Missing" ||
      records.incident._tag !== "Missing" ||
      !isPaymentOnly(records),
    () => new Refused({ reason: "checkout_not_found" }),
  )

export const readInventory = (reader: Reader, { listingId, date }: Seats): Effect.Effect<Inventory, StoreUnavailable> =>
  Effect.map(reader.get(listings.doc(listingId), availabilityOf(listingId).doc(date)), ([listing, day]) => ({
    listing,
    day,
  }))

/** Runs `work` on a fresh read of the seats' day, behind this process's other writers of that day. */
export const withInventory = <A, E, R>(
  seats: Seats,
  work: (inventory: Inventory) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | StoreUnavailable, R | Firestore> =>
  Firestore.use((store) =>
    store.inTurn(availabilityOf(seats.listingId).doc(seats.date))(Effect.flatMap(readInventory(store, seats), work)),
  )

/** Commits with an audit row, if the saga and the request are as they were read. Every other writer touches one of them. */
export const commitChange = (
  { saga, request }: CheckoutRecords,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
  row: Pick<AuditRow, "action" | "outcome" | "reason">,
): Effect.Effect<void, Conflict | StoreUnavailable, Firestore> =>
  commit(guarded([...writes, audited(stamp, { ...row, sagaId: saga.ref.id })], saga, request))
