/** Fills in what the caller of `addIntent` has left out, so that the intent is one that Stripe could have. */
import { dayMs, secondMs } from "../../../domain/base/time.ts"
import type { FakeDispute, FakeIntent, FakeRefund, FakeReversal, FakeTransfer } from "./objects.ts"

/** Only these fields must be given. */
type Given<A, Needed extends keyof A> = Pick<A, Needed> & Partial<A>

type NewDispute = Given<FakeDispute, "id" | "amount" | "status">

type NewTransfer = Given<Omit<FakeTransfer, "reversals">, "id" | "amount" | "currency" | "reversed"> & {
  readonly reversals: ReadonlyArray<Given<FakeReversal, "id" | "amount" | "metadata">>
}

export type NewFakeIntent = Given<Omit<FakeIntent, "disputes" | "transfer">, "amount" | "currency"> & {
  readonly disputes?: ReadonlyArray<NewDispute>
  readonly transfer?: NewTransfer | null
}

/** How long the platform has to answer a dispute, in seconds. */
export const secondsToAnswer: number = (10 * dayMs) / secondMs

const movementsOf = ({ status, amount }: NewDispute): Array<number> => {
  if (status === "won") return [-amount, amount]
  return status === "needs_response" || status === "under_review" || status === "lost" ? [-amount] : []
}

const wholeDispute = (dispute: NewDispute, captured: number): FakeDispute => ({
  created: captured,
  dueBy: (dispute.created ?? captured) + secondsToAnswer,
  movements: movementsOf(dispute).map((amount) => ({ amount, created: dispute.created ?? captured })),
  exchange: null,
  ...dispute,
})

/** A reversal with no time of its own is as old as its refund, or else as the latest refund. */
const wholeTransfer = (transfer: NewTransfer, refunds: ReadonlyArray<FakeRefund>, captured: number): FakeTransfer => ({
  created: captured,
  ...transfer,
  reversals: transfer.reversals.map((reversal) => {
    const source = refunds.find(({ reversalId }) => reversalId === reversal.id)
    return { created: (source ?? refunds.at(-1))?.created ?? captured, sourceRefund: source?.id ?? null, ...reversal }
  }),
})

export const withDefaults = ({
  refunds = [],
  disputes = [],
  transfer = null,
  ...fields
}: NewFakeIntent & Pick<FakeIntent, "id" | "captured" | "feeExchange">): FakeIntent => ({
  status: "requires_payment_method",
  fee: null,
  destination: null,
  metadata: {},
  received: 0,
  refunded: 0,
  disputed: false,
  feeRefunded: 0,
  review: null,
  fate: null,
  showsRestAsRefund: false,
  captureBefore: null,
  ...fields,
  refunds,
  disputes: disputes.map((dispute) => wholeDispute(dispute, fields.captured)),
  transfer: transfer === null ? null : wholeTransfer(transfer, refunds, fields.captured),
})
