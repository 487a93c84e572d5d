/** What can happen at the fake Stripe to money that has been captured: refunds, reversals and disputes. */
import * as Result from "effect/Result"
import { secondMs } from "../../../domain/time.ts"
import { type NewFakeIntent, StripeAccount } from "./account.ts"
import {
  blocksRefunds,
  chargeJson,
  disputeJson,
  type FakeDispute,
  type FakeIntent,
  type FakeRefund,
  type FakeReversal,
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

export class StripeBooks extends StripeAccount {
  /** Connected accounts whose balance is too short for a reversal. */
  readonly shortAccounts: Set<string> = new Set()
  /** While it is true, new refunds stay pending until `completeRefunds`. */
  isPlatformShort: boolean = false

  /** An intent that is given as refunded or disputed gets the refund or the dispute to match. */
  override addIntent({ refunded = 0, disputed = false, ...fields }: NewFakeIntent): Readonly<FakeIntent> {
    const intent = super.addIntent(fields)
    if (refunded > 0 && intent.refunds.length === 0) this.refund(intent.id, refunded)
    if (disputed && intent.disputes.length === 0) this.dispute(intent.id)
    return Object.assign(intent, { refunded, disputed })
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
    refund.status = "failed"
    intent.refunded -= refund.amount
    this.emit("refund.failed", refundJson(intent, refund))
    return true
  }

  /** The platform's balance is enough again, and every pending refund succeeds. */
  completeRefunds(): void {
    this.isPlatformShort = false
    for (const intent of this.intents()) {
      for (const refund of intent.refunds.filter(({ status }) => status === "pending")) {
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

  /** The customer disputes the charge, for all of it unless an amount is given. An inquiry moves no money. */
  dispute(
    id: string,
    { amount, inquiry = false }: { readonly amount?: number; readonly inquiry?: boolean } = {},
  ): boolean {
    const intent: FakeIntent | undefined = this.intent(id)
    if (intent?.status !== "succeeded") return false
    const status = inquiry ? "warning_needs_response" : "needs_response"
    const dispute: FakeDispute = {
      id: `dp_${id}_${intent.disputes.length + 1}`,
      amount: amount ?? intent.received,
      status,
    }
    intent.disputes.push(dispute)
    intent.disputed = true
    this.emit("charge.dispute.created", disputeJson(intent, dispute))
    return true
  }

  /** The bank decides the oldest open dispute. An inquiry only closes, whatever the outcome. */
  closeDispute(id: string, outcome: "won" | "lost"): boolean {
    const intent = this.intent(id)
    const dispute = intent?.disputes.find(({ status }) => status.endsWith("needs_response"))
    if (intent === undefined || dispute === undefined) return false
    dispute.status = dispute.status === "needs_response" ? outcome : "warning_closed"
    this.emit("charge.dispute.closed", disputeJson(intent, dispute))
    return true
  }

  protected override captureUnder(key: string | null, id: string, part?: number, showsRestAsRefund?: boolean): boolean {
    const isCaptured = super.captureUnder(key, id, part, showsRestAsRefund)
    const fate = this.intent(id)?.fate
    if (isCaptured && (fate === "dispute" || fate === "inquiry")) this.dispute(id, { inquiry: fate === "inquiry" })
    return isCaptured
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
      )
      // As at Stripe, a reversal that cannot be made stops the refund too.
      if (Result.isFailure(reversal)) return Result.fail(reversal.failure)
      reversalId = reversal.success.id
    }
    const status = this.isPlatformShort ? "pending" : "succeeded"
    const refund: FakeRefund = {
      id: `re_${intent.id}_${intent.refunds.length + 1}`,
      amount,
      created: Math.floor(this.now() / secondMs),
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
  ): Result.Result<FakeReversal, Denial> {
    const { transfer, destination } = intent
    if (transfer === null || destination === null) return deny("resource_missing")
    const amount = part ?? transfer.amount - transfer.reversed
    const feeLeft = feeTaken(intent) - intent.feeRefunded
    if (!Number.isInteger(amount) || amount < 1 || transfer.reversed + amount > transfer.amount) return deny()
    if (refundsFee && feeLeft === 0) return deny()
    if (this.shortAccounts.has(destination)) return deny("balance_insufficient")

    const reversal = { id: `trr_${intent.id}_${transfer.reversals.length + 1}`, amount, metadata }
    transfer.reversals.push(reversal)
    transfer.reversed += amount
    if (refundsFee)
      intent.feeRefunded +=
        transfer.reversed === transfer.amount ? feeLeft : share(feeTaken(intent), amount, transfer.amount)
    this.emit("transfer.reversed", transferJson(intent, transfer))
    return Result.succeed(reversal)
  }
}
