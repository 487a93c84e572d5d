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
import { readable } from "../../domain/store/collection.ts"
import { guarded, type Write } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { commit } from "../shared/commit.ts"

const readUnder = (id: string, requestId: string): Effect.Effect<CheckoutRecords, StoreUnavailable, Firestore> =>
  Effect.map(
    Firestore.use((store) =>
      store.get(
        sagas.doc(id),
        captureRequests.doc(requestId),
        holds.doc(id),
        bookings.doc(id),
        fees.doc(id),
        paymentIncidents.doc(id),
      ),
    ),
    ([saga, request, hold, booking, fee, incident]) => ({ saga, request, hold, booking, fee, incident }),
  )

/** The id may also be that of a host's own capture request, which names its saga. */
export const readCheckout = (id: string): Effect.Effect<CheckoutRecords, StoreUnavailable, Firestore> =>
  Effect.flatMap(readUnder(id, id), (records) => {
    const { sagaId = id } = readable(records.request)
    return sagaId !== id && records.saga._tag === "Missing" ? readUnder(sagaId, id) : Effect.succeed(records)
  })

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

/**
 * Runs `work` on a fresh read of the seats' day, behind this process's other writers of that day. If the hold has
 * changed since `records` were read, that is a conflict: the day would look as if it had never counted these seats.
 */
export const withInventory = <A, E, R>(
  { hold }: CheckoutRecords,
  { listingId, date }: Seats,
  work: (inventory: Inventory) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | Conflict | StoreUnavailable, R | Firestore> =>
  Firestore.use((store) => {
    const dayRef = availabilityOf(listingId).doc(date)
    return store.inTurn(dayRef)(
      Effect.gen(function* () {
        const [listing, day, holdNow] = yield* store.get(listings.doc(listingId), dayRef, hold.ref)
        return readable(holdNow).status === readable(hold).status
          ? yield* work({ listing, day })
          : yield* new Conflict()
      }),
    )
  })

/** Commits with an audit row, if the saga, request and incident are as read. Any other change writes one of the three. */
export const commitChange = (
  { saga, request, incident }: CheckoutRecords,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
  row: Pick<AuditRow, "action" | "outcome" | "reason">,
): Effect.Effect<void, Conflict | StoreUnavailable, Firestore> =>
  commit(guarded([...writes, audited(stamp, { ...row, sagaId: saga.ref.id })], saga, request, incident))
