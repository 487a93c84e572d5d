/** What can happen at the fake Stripe to money that has been captured: refunds and reversals. */
import * as Result from "effect/Result"
import { dayMs, secondMs } from "../../../domain/base/time.ts"
import type { NewFakeIntent } from "./defaults.ts"
import { StripeDisputes } from "./disputes.ts"
import {
  blocksRefunds,
  chargeJson,
  type FakeIntent,
  type FakeRefund,
  type FakeReversal,
  feeJson,
  feeTaken,
  refundJson,
  transferJson,
} from "./objects.ts"

/** Stripe's code for saying no. One of its refusals has none. */
export interface Denial {
  readonly code: string | undefined
}

const deny = (code?: string): Result.Result<never, Denial> => Result.fail({ code })

/** Stripe does not say how it rounds a share. This rounds down, which leaves the most for the package to get wrong. */
const share = (amount: number, part: number, whole: number): number => Math.floor((amount * part) / whole)

/** Stripe gives up on a refund that has waited for this long. */
const longestWaitMs = 45 * dayMs

const isWaiting = ({ status }: FakeRefund): boolean => status === "pending" || status === "requires_action"

export class StripeBooks extends StripeDisputes {
  /** Connected accounts whose balance is too short for a reversal. */
  readonly shortAccounts: Set<string> = new Set()
  /** While it is true, new refunds stay pending for lack of funds, until `completeRefunds` or for 45 days. */
  isPlatformShort: boolean = false
  /** While it is true, new refunds wait for the customer to act, until `completeRefunds` or for 45 days. */
  refundsNeedAction: boolean = false

  /** An intent that is given as refunded or disputed gets the refund or the dispute to match. */
  override addIntent({ refunded = 0, disputed = false, ...fields }: NewFakeIntent): Readonly<FakeIntent> {
    const intent = super.addIntent(fields)
    if (refunded > 0 && intent.refunds.length === 0) this.refund(intent.id, refunded)
    if (disputed && intent.disputes.length === 0) this.dispute(intent.id)
    return Object.assign(intent, { refunded, disputed })
  }

  /** The intent as it is now. A refund that has waited for 45 days fails. */
  override intent(id: string): Readonly<FakeIntent> | undefined {
    const intent = super.intent(id)
    if (intent === undefined) return undefined
    for (const refund of intent.refunds) {
      if (isWaiting(refund) && refund.created * secondMs + longestWaitMs <= this.now()) this.#fail(intent, refund)
    }
    return intent
  }

  /**
   * Refunds in the Dashboard: all that is left, unless a part is given. It reverses the transfer unless it is told not
   * to.
   */
  refund(
    id: string,
    amount?: number,
    { reverseTransfer = true }: { readonly reverseTransfer?: boolean } = {},
  ): boolean {
    const intent = this.intent(id)
    return intent !== undefined && Result.isSuccess(this.createRefund(intent, amount, {}, reverseTransfer))
  }

  /** The customer's bank sends a refund back: the latest one, unless another is named. The transfer stays as it is. */
  failRefund(id: string, refundId?: string): boolean {
    const intent: FakeIntent | undefined = this.intent(id)
    const refund = intent?.refunds.findLast((each) => each.status !== "failed" && (refundId ?? each.id) === each.id)
    if (intent === undefined || refund === undefined) return false
    this.#fail(intent, refund)
    return true
  }

  #fail(intent: FakeIntent, refund: FakeRefund): void {
    refund.status = "failed"
    intent.refunded -= refund.amount
    this.emit("refund.failed", refundJson(intent, refund))
  }

  /** The platform's balance is enough again and the customers have acted, so every waiting refund succeeds. */
  completeRefunds(): void {
    this.isPlatformShort = false
    this.refundsNeedAction = false
    for (const intent of this.intents()) {
      for (const refund of intent.refunds.filter(isWaiting)) {
        refund.status = "succeeded"
        this.emit("refund.updated", refundJson(intent, refund))
      }
    }
  }

  /** Reverses the transfer in the Dashboard, with its share of the fee: all that is left, unless a part is given. */
  reverseTransfer(id: string, amount?: number): boolean {
    const intent = this.intent(id)
    return (
      intent !== undefined &&
      Result.isSuccess(this.createReversal(intent, amount, {}, feeTaken(intent) > intent.feeRefunded))
    )
  }

  /** Returns the application fee in the Dashboard, with no reversal: all that is left, unless a part is given. */
  refundFee(id: string, part?: number): boolean {
    const intent: FakeIntent | undefined = this.intent(id)
    if (intent === undefined) return false
    const left = feeTaken(intent) - intent.feeRefunded
    const amount = part ?? left
    if (!Number.isInteger(amount) || amount < 1 || amount > left) return false
    intent.feeRefunded += amount
    this.emit("application_fee.refunded", feeJson(intent))
    return true
  }

  protected createRefund(
    intent: FakeIntent,
    part: number | undefined,
    metadata: FakeRefund["metadata"],
    reversesTransfer: boolean,
  ): Result.Result<FakeRefund, Denial> {
    const left = intent.received - intent.refunded
    const amount = part ?? left
    if (intent.status !== "succeeded") return deny()
    if (intent.disputes.some(blocksRefunds)) return deny("charge_disputed")
    if (left === 0) return deny("charge_already_refunded")
    if (!Number.isInteger(amount) || amount < 1 || amount > left) return deny()

    const id = `re_${intent.id}_${intent.refunds.length + 1}`
    let reversalId = null
    const { transfer } = intent
    if (reversesTransfer && transfer !== null && transfer.reversed < transfer.amount) {
      const due =
        amount === left && intent.refunded === 0 ? transfer.amount : share(transfer.amount, amount, intent.received)
      const reversal = this.createReversal(
        intent,
        Math.min(due, transfer.amount - transfer.reversed),
        {},
        feeTaken(intent) > intent.feeRefunded,
        id,
      )
      // As at Stripe, a reversal that cannot be made stops the refund too.
      if (Result.isFailure(reversal)) return Result.fail(reversal.failure)
      reversalId = reversal.success.id
    }
    const status = this.refundsNeedAction ? "requires_action" : this.isPlatformShort ? "pending" : "succeeded"
    const refund: FakeRefund = {
      id,
      amount,
      created: this.seconds(),
      status,
      metadata,
      reversalId,
    }
    intent.refunds.push(refund)
    intent.refunded += amount
    this.emit("refund.created", refundJson(intent, refund))
    this.emit("charge.refunded", chargeJson(intent))
    const asCreated = { ...refund }
    if (intent.fate === "refund_fails") this.failRefund(intent.id, refund.id)
    return Result.succeed(asCreated)
  }

  protected createReversal(
    intent: FakeIntent,
    part: number | undefined,
    metadata: FakeReversal["metadata"],
    refundsFee: boolean,
    sourceRefund: string | null = null,
  ): Result.Result<FakeReversal, Denial> {
    const { transfer, destination } = intent
    if (transfer === null || destination === null) return deny("resource_missing")
    const amount = part ?? transfer.amount - transfer.reversed
    const feeLeft = feeTaken(intent) - intent.feeRefunded
    if (!Number.isInteger(amount) || amount < 1 || transfer.reversed + amount > transfer.amount) return deny()
    if (refundsFee && feeLeft === 0) return deny()
    if (this.shortAccounts.has(destination)) return deny("balance_insufficient")

    const id = `trr_${intent.id}_${transfer.reversals.length + 1}`
    const reversal = { id, amount, created: this.seconds(), metadata, sourceRefund }
    transfer.reversals.push(reversal)
    transfer.reversed += amount
    if (refundsFee)
      intent.feeRefunded +=
        transfer.reversed === transfer.amount
          ? feeLeft
          : Math.min(feeLeft, share(feeTaken(intent), amount, transfer.amount))
    this.emit("transfer.reversed", transferJson(intent, transfer))
    return Result.succeed(reversal)
  }
}
