import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { startCheckout } from "effect-bookings"
import { publishedTour, testLayer, TestWorld } from "effect-bookings/testing"
import { TestClock } from "effect/testing"

it.effect("a capture whose reply is lost is charged once", () =>
  Effect.gen(function* () {
    const world = yield* TestWorld
    const checkout = yield* startCheckout({ ...(yield* publishedTour()), key: "k", customerId: "c", quantity: 2 })
    world.inject("stripe.capture", "reply_lost")
    world.stripe.authorize(checkout.paymentIntentId)
    yield* world.deliver
    yield* TestClock.adjust("5 minutes")
    yield* world.sweep
    expect(world.read(`bookings/${checkout.sagaId}`)).toMatchObject({ status: "CONFIRMED" })
    expect(world.stripe.captures).toHaveLength(1)
  }).pipe(Effect.provide(testLayer())),
)
