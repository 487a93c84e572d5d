import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { startCheckout } from "effect-bookings"
import { publishedTour, testLayer, TestWorld } from "effect-bookings/testing"
import { TestClock } from "effect/testing"

it.effect("a capture that never reaches Stripe is made by the next sweep", () =>
  Effect.gen(function* () {
    const world = yield* TestWorld
    const checkout = yield* startCheckout({ ...(yield* publishedTour()), key: "k", customerId: "c", quantity: 2 })
    const booking = () => world.read(`bookings/${checkout.sagaId}`)

    world.inject("stripe.capture", "request_lost")
    world.stripe.authorize(checkout.paymentIntentId)
    yield* world.deliver
    expect(booking()).toMatchObject({ status: "PENDING" })

    yield* TestClock.adjust("5 minutes")
    yield* world.sweep
    expect(booking()).toMatchObject({ status: "CONFIRMED" })
    expect(world.stripe.captures).toHaveLength(1)
  }).pipe(Effect.provide(testLayer())),
)
