/** How much of a reversal by hand counts. A booking is two seats for 4000. */
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { recoverPayment } from "../../src/index.ts"
import { atStripe, expectRightOrTold, refund, runByKey, twoSeats } from "../support/money.ts"
import { hook, scenario } from "../support/scenario.ts"

scenario("two reversals by hand together count no further than what was undecided", function* () {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  for (const amount of [1200, 800])
    yield* atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer: false }))
  // Only 2000 of these counts, as it does of one reversal of 3000.
  for (const amount of [1000, 2000]) yield* atStripe((stripe) => stripe.reverseTransfer(intent, amount))
  yield* refund(sagaId, 1000)
  yield* expectRightOrTold(booking, { refunded: 3000, reversed: 4000 })
})

scenario("a reversal by hand pays a chargeback that began while the closed inquiry was being read", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
  const escalateUnheard = Effect.gen(function* () {
    yield* TestClock.adjust("2 seconds")
    world.stripe.escalateInquiry(intent)
    world.drop("webhooks")
    yield* TestClock.adjust("2 seconds")
  })
  world.inject("stripe.listDisputes", { after: yield* hook(escalateUnheard) })
  yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
  yield* TestClock.adjust("1 minute")
  world.stripe.reverseTransfer(intent, 1000)
  yield* TestClock.adjust("5 seconds")
  yield* world.deliver
  yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
  // The reversal has paid the loss, so there should be no such problem to recover.
  yield* Effect.ignore(runByKey(recoverPayment, sagaId, "dispute_lost"))
  yield* expectRightOrTold(booking, { refunded: 0, reversed: 1000 })
})
