/** Release 0.2.0 stored one total of what was waived. After the upgrade it must still excuse only what was unreversed. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { derivedId } from "../../src/domain/base/ids.ts"
import { acceptPayment } from "../../src/index.ts"
import { atStripe, books, findings, problemsOn, runByKey, sweeps } from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"
import { openSample, storedSample } from "../support/stored.ts"

const sagaId = "304fd1748c1418d77cf6385ea47cf76913a30609"
const intent = "pi_fake16"
const [reversedRefund, waivedRefund] = [`re_${intent}_0`, `re_${intent}_1`]

/**
 * The sample's payment "waived" has a refund of 1000, whose reversal an operator waived. This gives it a refund of 500,
 * ten seconds before or after that one, which was reversed at once.
 */
const sampleWithReversedRefund = (gapSeconds: number, id = "other") => {
  const { at, documents, intents } = storedSample("2-money")
  const saga = documents[`paymentSagas/${sagaId}`]
  const waived = documents[`paymentRefunds/${saga.moneyBack.refundIds[0]}`]
  const atFake = intents.find(({ id }) => id === intent)
  const created = atFake.refunds[0].created + gapSeconds
  documents[`paymentRefunds/${id}`] = {
    ...waived,
    amountMinor: 500,
    stripeRefundId: reversedRefund,
    createdAt: new Date(created * 1000),
  }
  saga.moneyBack.refundIds.push(id)
  saga.moneyBack.reversalCount += 1
  saga.refundedMinor = documents[`bookings/${sagaId}`].refundedMinor = 1500
  Object.assign(saga.transfer, { reversedMinor: 500, feeRefundedMinor: 50 })

  atFake.refunds = [
    { ...atFake.refunds[0], id: reversedRefund, amount: 500, created, metadata: { refundId: id } },
    atFake.refunds[0],
  ].toSorted((a, b) => a.created - b.created)
  const reversal = {
    id: `trr_${intent}_1`,
    amount: 500,
    created,
    metadata: { reversalId: "first" },
    sourceRefund: null,
  }
  Object.assign(atFake.transfer, { reversed: 500, reversals: [reversal] })
  Object.assign(atFake, { refunded: 1500, feeRefunded: 50 })
  return { at, documents, intents, saga, waived, atFake }
}

const open = Effect.fnUntraced(function* (world, { at, documents, intents }) {
  yield* TestClock.setTime(at.getTime())
  openSample(world, { documents, intents })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ reversed: 500 })
})

/** The refund fails and is given up, and any overcharge is paid back. It gives what the organization has then borne. */
const borneAfterGivingUp = Effect.fnUntraced(function* (world, gapSeconds: number, refundId: string) {
  yield* open(world, sampleWithReversedRefund(gapSeconds))
  expect(yield* problemsOn(sagaId)).toEqual([])
  yield* atStripe((stripe) => stripe.failRefund(intent, refundId))
  yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
  yield* sweeps(world)
  const [, paidBackMinor = 0] = (yield* problemsOn(sagaId)).find(([why]) => why === "organization_overcharged") ?? []
  if (paidBackMinor > 0) yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
  yield* sweeps(world)
  expect(yield* problemsOn(sagaId)).toEqual([])
  expect((yield* findings).filter(({ path }) => path.includes(sagaId))).toEqual([])
  return books(world, intent).reversed - paidBackMinor
})

describe.each([-10, 10])("a waiver from format 2 does not pass to a refund that was reversed, %i s from it", (gap) => {
  scenario("so the organization bears nothing once that refund is given up", function* (world) {
    expect(yield* borneAfterGivingUp(world, gap, reversedRefund)).toBe(0)
  })

  scenario("so the organization still bears that refund once the waived one is given up", function* (world) {
    expect(yield* borneAfterGivingUp(world, gap, waivedRefund)).toBe(500)
  })
})

scenario("a waiver from format 2 does not stay with a Dashboard refund that waits to be explained", function* (world) {
  const sample = sampleWithReversedRefund(10, derivedId(sagaId, "stripe", reversedRefund))
  const { documents, saga, waived, atFake } = sample
  // The waived refund had failed before someone made the other one in the Dashboard.
  Object.assign(waived, { state: "FAILED", refundedSinceMinor: 500, resolution: null })
  atFake.refunds[0].status = "failed"
  atFake.refunds[1].metadata = {}
  atFake.refunded = saga.refundedMinor = documents[`bookings/${sagaId}`].refundedMinor = 500
  yield* open(world, sample)

  // It pays half of a promise that was waived in full, so the organization gets its 500 back.
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  expect(yield* problemsOn(sagaId)).toEqual([
    ["refund_failed", 500],
    ["organization_overcharged", 500],
  ])
})

scenario("a debt from format 2 is all signalled, though a later refund came with its own reversal", function* (world) {
  const sample = sampleWithReversedRefund(10, derivedId(sagaId, "stripe", reversedRefund))
  const { at, saga, atFake } = sample
  const recovery = { owedMinor: 1000, owedSince: at, nextAttemptAt: at, lastErrorCode: null, reversal: null }
  Object.assign(saga.moneyBack, { waivedMinor: 0, recovery })
  saga.nextCheckAt = at
  atFake.refunds[1].metadata = {}
  Object.assign(atFake.transfer.reversals[0], { metadata: {}, sourceRefund: reversedRefund })
  world.stripe.shortAccounts.add(saga.stripeAccountId)
  yield* open(world, sample)
  yield* sweepAfter(world, "2 days")
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
})
