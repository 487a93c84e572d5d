import { isDeepStrictEqual } from "node:util"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import {
  type CheckoutDocuments,
  type CheckoutState,
  isStored,
  parseCheckout,
} from "../../domain/booking/checkout-state.ts"
import { bookings, fees, holds, type Operation, operations } from "../../domain/booking/documents.ts"
import { type RefundRow, refunds } from "../../domain/money/refund.ts"
import { rowIdsOn } from "../../domain/money/stored.ts"
import { captureRequests, type Saga, sagas } from "../../domain/payment/documents.ts"
import { paymentIncidents } from "../../domain/payment/incident.ts"
import { missing, readable, type Ref, type Snapshot } from "../../domain/store/collection.ts"
import { afterCommit, type Landed } from "../../domain/store/write.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

const refundsOf = (saga: Snapshot<Saga>): ReadonlyArray<Ref<RefundRow>> =>
  rowIdsOn(readable(saga)).map((id) => refunds.doc(id))

/** The saga says which refunds there are. Those that it had when it was last seen are read along with it. */
const readDocuments = Effect.fnUntraced(function* (
  lastSeen: Snapshot<Saga>,
  requestId: string,
  operationId?: string,
): Effect.fn.Return<CheckoutDocuments, StoreUnavailable, Firestore> {
  const store = yield* useStore
  const { id } = lastSeen.ref
  const [saga, request, hold, booking, fee, incident, ...others] = yield* store.get(
    sagas.doc(id),
    captureRequests.doc(requestId),
    holds.doc(id),
    bookings.doc(id),
    fees.doc(id),
    paymentIncidents.doc(id),
    ...refundsOf(lastSeen),
    ...(operationId === undefined ? [] : [operations.doc(operationId)]),
  )
  const operation = operationId === undefined ? undefined : (others.pop() as Snapshot<Operation>)
  const rows = isDeepStrictEqual(rowIdsOn(readable(saga)), rowIdsOn(readable(lastSeen)))
    ? (others as ReadonlyArray<Snapshot<RefundRow>>)
    : yield* store.get(...refundsOf(saga))
  return { saga, request, hold, booking, fee, incident, operation, refunds: rows }
})

const parse = (stored: CheckoutDocuments): Effect.Effect<CheckoutState> =>
  Effect.map(Clock.currentTimeMillis, (now) => parseCheckout(stored, now))

type Read = Effect.Effect<CheckoutState, StoreUnavailable, Firestore>

/**
 * Reads a checkout in one round trip, or in two if it has refunds. The id may also be that of a host's own capture
 * request, which names its saga. `operationId` is that of the host's request that is being carried out, if one is.
 */
export const readCheckout: (id: string, operationId?: string) => Read = Effect.fnUntraced(function* (id, operationId) {
  const stored = yield* readDocuments(missing(sagas.doc(id)), id, operationId)
  const { sagaId = id } = readable(stored.request)
  const isRequestId = sagaId !== id && stored.saga._tag === "Missing"
  return yield* parse(isRequestId ? yield* readDocuments(missing(sagas.doc(sagaId)), id, operationId) : stored)
})

/** Reads the checkout of a saga that a query has found, in one round trip. */
export const readCheckoutOf = (saga: Snapshot<Saga>): Read => Effect.flatMap(readDocuments(saga, saga.ref.id), parse)

export const readAgain = ({ stored: { saga, request, operation } }: CheckoutState): Read =>
  Effect.flatMap(readDocuments(saga, request.ref.id, operation?.ref.id), parse)

/** For an id that a person typed, which may name nothing at all. */
export const requireCheckout = (
  id: string,
  operationId?: string,
): Effect.Effect<CheckoutState, Refused<"checkout_not_found"> | StoreUnavailable, Firestore> =>
  Effect.filterOrFail(readCheckout(id, operationId), isStored, () => new Refused({ reason: "checkout_not_found" }))

/** The checkout as a commit has left it. That takes no read. */
export const checkoutAfter = (checkout: CheckoutState, landed: Landed): Effect.Effect<CheckoutState> => {
  if (landed.writes.length === 0) return Effect.succeed(checkout)
  const { stored } = checkout
  const after = <A>(snapshot: Snapshot<A>): Snapshot<A> => afterCommit(snapshot, landed)
  const saga = after(stored.saga)
  return parse({
    saga,
    request: after(stored.request),
    hold: after(stored.hold),
    booking: after(stored.booking),
    fee: after(stored.fee),
    incident: after(stored.incident),
    operation: stored.operation && after(stored.operation),
    refunds: refundsOf(saga).map((ref) => after(stored.refunds.find((row) => row.ref.id === ref.id) ?? missing(ref))),
  })
}
