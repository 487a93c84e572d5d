/** The mistakes that compile, and so are stopped when they run. */
import { expect } from "@effect/vitest"
import { Cause, Effect } from "effect"
import { fenceOf } from "../../src/domain/payment/fence.ts"
import { claim, finish } from "../../src/domain/payment/lease.ts"
import { examine } from "../../src/domain/payment/proof.ts"
import { update } from "../../src/domain/store/write.ts"
import { bookings, Firestore, sagas, Stripe, StripeWebhooks } from "../../src/index.ts"
import { useStore } from "../../src/services/Firestore.ts"
import { useStripe } from "../../src/services/Stripe.ts"
import { paid, queued, scenario, waiting } from "../support/scenario.ts"

scenario("a Stripe call inside a transaction is a defect, and is never sent", function* (world) {
  const { intent } = yield* queued()
  const [store, stripe] = [yield* useStore, yield* useStripe]
  const body = () => Effect.as(Effect.ignore(stripe.capture(intent, "key")), { result: 1, writes: [] })
  const exit = yield* Effect.exit(store.transaction(body))
  expect(Cause.squash(exit.cause).message).toBe("Stripe was called inside a transaction")
  expect(world.stripe.captures).toEqual([])
})

scenario("one payment's proof confirms no other booking", function* () {
  const [first, second] = [yield* paid(), yield* waiting({ slug: "second" })]
  const store = yield* useStore
  const [saga, own, other] = yield* store.get(sagas.doc(first.id), bookings.doc(first.id), bookings.doc(second.id))
  const { confirmed } = examine(yield* (yield* useStripe).retrieve(first.intent), saga)
  expect(update(own, { status: confirmed })).toEqual([])
  expect(() => update(other, { status: confirmed })).toThrow("A proof was used on a document that it is not about")
})

scenario("one payment's fence finishes no other lease, even at the same token", function* () {
  const refs = [sagas.doc((yield* queued()).id), sagas.doc((yield* queued({ slug: "second" })).id)]
  const store = yield* useStore
  for (const saga of yield* store.get(...refs)) yield* store.commit(claim(saga, "worker", 0))
  const [own, other] = yield* store.get(...refs)
  const fence = fenceOf(own, "worker")
  expect(other.value.fencingToken).toBe(own.value.fencingToken)
  expect(finish(fence, own, "FROZEN", 0)).toHaveLength(1)
  expect(() => finish(fence, other, "FROZEN", 0)).toThrow("A fence was used on another payment")
})

scenario("plain JavaScript finds no method on a service either", function* () {
  for (const service of [yield* Firestore, yield* Stripe, yield* StripeWebhooks]) {
    expect(Reflect.ownKeys(service)).toEqual([])
    expect(Reflect.ownKeys(Object.getPrototypeOf(service))).toEqual(["constructor"])
    expect(Reflect.ownKeys(service.constructor)).toEqual(["length", "name", "prototype"])
  }
})
