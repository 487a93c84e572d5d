/**
 * What the package assumes of Stripe, through the real SDK. It runs on the fake in `npm test`, and in your own sandbox
 * with `npm run test:sandbox`. Each test makes its own payments, so it needs nothing but a connected account.
 */
import { randomUUID } from "node:crypto"
import { expect, it, vi } from "@effect/vitest"
import { ConfigProvider, Effect, Layer, Redacted } from "effect"
import Sdk from "stripe"
import { stripeLayer } from "../../src/firebase.ts"
import { useStripe } from "../../src/services/Stripe.ts"

/**
 * `settings` gives the key, the connected account and the API's address. Stripe does some things minutes later, within
 * `patienceMs`.
 */
export const stripeContract = (settings: () => { key: string; account: string; url: URL }, patienceMs: number) => {
  const run = (call) => {
    const env = { STRIPE_SECRET_KEY: settings().key, STRIPE_API_URL: settings().url.href }
    return Effect.runPromise(
      Effect.provide(
        Effect.flatMap(useStripe, call),
        Layer.provide(stripeLayer, ConfigProvider.layer(ConfigProvider.fromEnv({ env }))),
      ),
    )
  }
  const refusalOf = (call) => run((stripe) => Effect.flip(call(stripe)))
  const sdk = () => {
    const { key, url } = settings()
    return new Sdk(key, {
      host: url.hostname,
      port: url.port || 443,
      protocol: url.protocol.slice(0, -1),
      telemetry: false,
    })
  }
  const read = (id: string) => run((stripe) => stripe.retrieve(id, "disputes"))
  const eventually = (check) => vi.waitFor(check, { timeout: patienceMs, interval: patienceMs / 100 })
  const readUntil = (id: string, expected) =>
    eventually(async () => {
      const intent = await read(id)
      expect(intent).toMatchObject(expected)
      return intent
    })

  const terms = () => ({
    sagaId: "contract",
    amountMinor: 4000,
    currency: "usd",
    feeMinor: 400,
    stripeAccountId: settings().account,
    allowedPaymentMethodTypes: ["card"],
  })
  const create = () => run((stripe) => stripe.create(terms(), randomUUID()))
  const authorised = async (payment_method = "pm_card_visa") =>
    (await sdk().paymentIntents.confirm((await create()).id, { payment_method })).id
  // This card's money is available at once, so that refunds and reversals are not held up by a balance.
  const paid = async (method = "pm_card_bypassPending") => {
    const id = await authorised(method)
    await run((stripe) => stripe.capture(id, randomUUID()))
    return readUntil(id, { books: { transfer: { reversedMinor: 0 } } })
  }
  const refund =
    (intentId: string, amountMinor: number, id = randomUUID(), keyVersion = 0) =>
    (stripe) =>
      stripe.refund(intentId, { id, promiseId: "promise", amountMinor }, `${id}:REFUND:${keyVersion}`)

  it("a key replays its create, and is refused with other parameters", async () => {
    const key = randomUUID()
    const first = await run((stripe) => stripe.create(terms(), key))
    expect(first).toMatchObject({ status: "requires_payment_method", amountMinor: 4000, receivedMinor: 0 })
    expect(Redacted.value(first.clientSecret)).toContain(`${first.id}_secret_`)
    expect((await run((stripe) => stripe.create(terms(), key))).id).toBe(first.id)
    expect(await refusalOf((stripe) => stripe.create({ ...terms(), amountMinor: 4001 }, key))).toMatchObject({
      reason: "request_rejected",
      detail: "idempotency_error",
    })
  })

  it("an amount that is too small and an intent that does not exist are definite refusals", async () => {
    expect(
      await refusalOf((stripe) => stripe.create({ ...terms(), amountMinor: 10, feeMinor: 1 }, randomUUID())),
    ).toMatchObject({ detail: "amount_too_small" })
    expect(await refusalOf((stripe) => stripe.retrieve("pi_doesnotexist"))).toMatchObject({ reason: "intent_missing" })
  })

  it("after a decline the same intent takes another card, and says when that authorisation lapses", async () => {
    const { id } = await create()
    await expect(
      sdk().paymentIntents.confirm(id, { payment_method: "pm_card_visa_chargeDeclined" }),
    ).rejects.toMatchObject({ code: "card_declined" })
    expect((await read(id)).status).toBe("requires_payment_method")
    await sdk().paymentIntents.confirm(id, { payment_method: "pm_card_visa" })
    const intent = await read(id)
    expect(intent).toMatchObject({
      status: "requires_capture",
      capturableMinor: 4000,
      receivedMinor: 0,
      underReview: false,
    })
    expect(intent.captureBefore).toBeGreaterThan(Date.now() + 86_400_000)
  })

  it("a key replays its capture, and another capture or a cancel is refused", async () => {
    const [id, key] = [await authorised(), randomUUID()]
    for (let times = 0; times < 2; times++)
      expect(await run((stripe) => stripe.capture(id, key))).toMatchObject({
        status: "succeeded",
        receivedMinor: 4000,
        feeMinor: 400,
      })
    expect(await refusalOf((stripe) => stripe.capture(id, randomUUID()))).toMatchObject({ reason: "unexpected_state" })
    expect(await refusalOf((stripe) => stripe.cancel(id))).toMatchObject({ reason: "unexpected_state" })
  })

  it("a canceled intent cannot be captured or canceled again", async () => {
    const id = await authorised()
    expect((await run((stripe) => stripe.cancel(id))).status).toBe("canceled")
    expect(await refusalOf((stripe) => stripe.capture(id, randomUUID()))).toMatchObject({ reason: "unexpected_state" })
    expect(await refusalOf((stripe) => stripe.cancel(id))).toMatchObject({ reason: "unexpected_state" })
  })

  it("a refund keeps our id and leaves the transfer, and under a new key it is paid again", async () => {
    const [{ id }, refundId] = [await paid(), randomUUID()]
    const first = await run(refund(id, 1000, refundId))
    expect(first).toMatchObject({ amountMinor: 1000, refundId, reversedTransfer: false })
    expect(Math.abs(first.createdAt - Date.now())).toBeLessThan(60_000)
    expect((await sdk().refunds.list({ payment_intent: id })).data[0].metadata).toEqual({
      refundId,
      promiseId: "promise",
    })
    expect((await run(refund(id, 1000, refundId))).id).toBe(first.id)
    await run(refund(id, 1000, refundId, 1))
    expect(await read(id)).toMatchObject({
      refundedMinor: 2000,
      books: { refunds: [{ id: first.id }, { refundId }], transfer: { reversedMinor: 0, feeRefundedMinor: 0 } },
    })
  })

  it("a refund of too much is a definite refusal, and so is one after everything", async () => {
    const { id } = await paid()
    expect(await refusalOf(refund(id, 4001))).toMatchObject({ reason: "request_rejected" })
    await run(refund(id, 4000))
    expect(await refusalOf(refund(id, 1))).toMatchObject({
      reason: "request_rejected",
      detail: "charge_already_refunded",
    })
  })

  it("refunds beyond the ten that a charge shows are found, oldest first", async () => {
    const { id } = await paid()
    const amounts = Array.from({ length: 12 }, (_, index) => 100 + index)
    for (const amount of amounts) await run(refund(id, amount))
    expect((await read(id)).books.refunds.map(({ amountMinor }) => amountMinor)).toEqual(amounts)
  })

  it("a reversal keeps our id, returns its share of the fee, is replayed under its key, and is listed as an event", async () => {
    const startedAt = Date.now() - 60_000
    const { id, books } = await paid()
    const { amountMinor: whole, feeMinor } = books.transfer
    const reversal = {
      id: randomUUID(),
      transferId: books.transfer.id,
      amountMinor: Math.floor(whole / 4),
      refundsFee: true,
    }
    for (let times = 0; times < 2; times++) await run((stripe) => stripe.reverse(reversal, reversal.id))
    const { transfer } = (await read(id)).books
    expect(transfer).toMatchObject({
      reversedMinor: reversal.amountMinor,
      reversals: [{ reversalId: reversal.id, sourceRefundId: null }],
    })
    expect(Math.abs(transfer.feeRefundedMinor - feeMinor / 4)).toBeLessThanOrEqual(1)
    expect(
      await refusalOf((stripe) => stripe.reverse({ ...reversal, id: randomUUID(), amountMinor: whole }, randomUUID())),
    ).toMatchObject({ reason: "request_rejected" })
    await eventually(async () =>
      expect((await run((stripe) => stripe.listEvents(startedAt, Date.now() + 60_000, null))).hints).toContainEqual(
        expect.objectContaining({ intentId: id }),
      ),
    )
  })

  it("a reversal names the refund that it came with, and one by hand names nothing", async () => {
    const { id, books } = await paid()
    await sdk().refunds.create({ payment_intent: id, amount: 1000, reverse_transfer: true })
    await sdk().transfers.createReversal(books.transfer.id, { amount: 500 })
    const { refunds, transfer } = (await read(id)).books
    expect(refunds).toMatchObject([{ refundId: null, reversedTransfer: true }])
    expect(transfer.reversals).toMatchObject([
      { reversalId: null, sourceRefundId: refunds[0].id },
      { reversalId: null, sourceRefundId: null, amountMinor: 500 },
    ])
    expect(Math.abs(transfer.reversals[1].createdAt - Date.now())).toBeLessThan(60_000)
  })

  it("a refund can fail after it has succeeded, and the refunded amount then falls", async () => {
    const { id } = await paid("pm_card_refundFail")
    expect((await run(refund(id, 1000))).state).not.toBe("FAILED")
    await readUntil(id, { refundedMinor: 0, books: { refunds: [{ state: "FAILED", code: expect.any(String) }] } })
  })

  it("an open dispute stops refunds, and an inquiry does not", async () => {
    const [disputed, inquired] = [await paid("pm_card_createDispute"), await paid("pm_card_createDisputeInquiry")]
    await readUntil(disputed.id, {
      disputed: true,
      books: {
        disputes: [
          {
            state: "OPEN",
            amountMinor: 4000,
            lostMinor: 0,
            isInquiry: false,
            needsAnswer: true,
            isChargeRefundable: false,
          },
        ],
      },
    })
    expect(await refusalOf(refund(disputed.id, 1000))).toMatchObject({ detail: "charge_disputed" })
    await readUntil(inquired.id, {
      books: { disputes: [{ state: "OPEN", isInquiry: true, isChargeRefundable: true }] },
    })
  })

  it("a dispute says when its evidence is due, and one that is conceded has lost what was withdrawn", async () => {
    const { id } = await paid("pm_card_createDispute")
    const [dispute] = (await readUntil(id, { books: { disputes: [{ state: "OPEN" }] } })).books.disputes
    expect(dispute.evidenceDueAt).toBeGreaterThan(Date.now())
    await sdk().disputes.close(dispute.id)
    await readUntil(id, { books: { disputes: [{ state: "LOST", lostMinor: 4000, needsAnswer: false }] } })
  })

  it("an intent shows Radar's review until it is approved", async () => {
    const id = await authorised("pm_card_riskLevelElevated")
    await readUntil(id, { status: "requires_capture", underReview: true })
    await sdk().reviews.approve((await sdk().paymentIntents.retrieve(id)).review)
    expect((await read(id)).underReview).toBe(false)
  })
}
