/** Reading an intent, and with it everything that has happened to its money. */
import * as Effect from "effect/Effect"
import { ProviderUnavailable } from "../../domain/base/errors.ts"
import { withoutUndefined } from "../../domain/base/fields.ts"
import { type Instant, secondMs } from "../../domain/base/time.ts"
import {
  type Depth,
  isByHand,
  type UncapturedRestId,
  type StripeBooks,
  type StripeRefund,
} from "../../domain/payment/intent.ts"
import type { StripeCall, StripeError } from "../../services/Stripe.ts"
import {
  CaptureJson,
  type ChargeJson,
  chargeOf,
  DisputeJson,
  disputeOf,
  IntentJson,
  intentOf,
  type List,
  listOf,
  RefundJson,
  refundOf,
  ReversalJson,
  reversalOf,
  type TransferJson,
} from "./replies.ts"
import type { PageParameters } from "./requests.ts"
import type { Send } from "./send.ts"

const plain = ["latest_charge", "review"]

/** One request with these gives the refunds, the transfer and the fee as of a single moment. It needs a wider key. */
const withBooks = ["latest_charge.refunds", "latest_charge.transfer", "latest_charge.application_fee", "review"]

export const undecodableReply = (): ProviderUnavailable => new ProviderUnavailable({ code: "undecodable_reply" })

/** An intent that is not the one that was asked for is no answer. */
export const intentWithId = (intent: IntentJson, intentId: string): StripeCall<IntentJson> =>
  intent.id === intentId ? Effect.succeed(intent) : Effect.fail(undecodableReply())

const maxPages = 10
const [RefundList, DisputeList, ReversalList] = [listOf(RefundJson), listOf(DisputeJson), listOf(ReversalJson)]

/**
 * All of a list, oldest first. Stripe gives the newest first, and only ten where the list is part of another object.
 */
const wholeList = Effect.fnUntraced(function* <A extends { readonly id: string }>(
  first: List<A>,
  next: (page: PageParameters) => StripeCall<List<A>>,
) {
  const items = [...first.data]
  for (let pages = 0, page = first; page.has_more; pages++) {
    // Part of a list could hide our own refund, and it would then be sent again. So a list that is too long is unknown.
    if (pages === maxPages) return yield* undecodableReply()
    page = yield* next({ limit: 100, ...withoutUndefined({ starting_after: items.at(-1)?.id }) })
    items.push(...page.data)
  }
  return items.toReversed()
})

/** The transfer is made with the capture. So is the charge's balance transaction, but reading that takes a wider key. */
const capturedAt = (send: Send, intentId: string, transfer: TransferJson | null): StripeCall<Instant> =>
  transfer === null
    ? Effect.map(
        send(
          { operation: "retrieve", intentId, parameters: { expand: ["latest_charge.balance_transaction"] } },
          CaptureJson,
        ),
        ({ latest_charge }) => (latest_charge.balance_transaction?.created ?? Infinity) * secondMs,
      )
    : Effect.succeed(transfer.created * secondMs)

/**
 * In older API versions, a part capture lists its uncaptured rest as the charge's first refund, and a capture in the
 * Dashboard may still do that. Stripe makes that entry with the capture, which tells it from a refund of that amount.
 */
const findRest = Effect.fnUntraced(function* (
  send: Send,
  intent: IntentJson,
  transfer: TransferJson | null,
  first: StripeRefund | undefined,
) {
  const hasItsSize = first?.amountMinor === intent.amount - intent.amount_received
  if (!hasItsSize || first.refundId !== null || first.reversedTransfer) return null
  return first.createdAt <= (yield* capturedAt(send, intent.id, transfer)) + 5 * secondMs ? first.id : null
})

const readBooks = Effect.fnUntraced(function* (
  send: Send,
  intent: IntentJson,
  charge: ChargeJson,
  depth: Depth,
  restId: UncapturedRestId,
): Effect.fn.Return<StripeBooks, StripeError> {
  const { transfer = null, application_fee: fee = null } = charge
  if (!charge.refunds || typeof transfer === "string" || typeof fee === "string") return yield* undecodableReply()
  const payment_intent = intent.id
  const refunds = yield* wholeList(charge.refunds, (page) =>
    send({ operation: "listRefunds", parameters: { ...page, payment_intent } }, RefundList),
  )
  const reversals =
    transfer === null
      ? []
      : yield* wholeList(transfer.reversals, (parameters) =>
          send({ operation: "listReversals", transferId: transfer.id, parameters }, ReversalList),
        )
  // An inquiry may not show on the charge, and a reversal by hand may have been made for one.
  const mayBeDisputed = charge.disputed || depth === "disputes" || reversals.map(reversalOf).some(isByHand)
  const disputes = yield* wholeList({ data: [], has_more: mayBeDisputed }, (page) =>
    send({ operation: "listDisputes", parameters: { ...page, payment_intent } }, DisputeList),
  )
  const listed = refunds.map(refundOf)
  const uncapturedRestId = restId === undefined ? yield* findRest(send, intent, transfer, listed[0]) : restId
  return {
    refunds: listed.filter(({ id }) => id !== uncapturedRestId),
    uncapturedRestId,
    disputes: disputes.map(disputeOf),
    transfer: transfer && {
      id: transfer.id,
      currency: transfer.currency,
      amountMinor: transfer.amount,
      reversedMinor: transfer.amount_reversed,
      reversals: reversals.map(reversalOf),
      feeMinor: fee?.amount ?? 0,
      feeRefundedMinor: fee?.amount_refunded ?? 0,
      feeCurrency: fee?.currency ?? intent.currency,
    },
    awaitsTransfer: transfer === null && (intent.transfer_data ?? null) !== null,
  }
})

export const retrieveIntent: (send: Send, intentId: string, depth: Depth, restId: UncapturedRestId) => StripeCall =
  Effect.fnUntraced(function* (send, intentId, depth, restId) {
    const reply = yield* send(
      { operation: "retrieve", intentId, parameters: { expand: depth === "intent" ? plain : withBooks } },
      IntentJson,
    )
    const intent = yield* intentWithId(reply, intentId)
    // With only the ids of the charge and the review, a refund or an open review would go unseen.
    if (typeof intent.latest_charge === "string" || typeof intent.review === "string") return yield* undecodableReply()
    const charge = chargeOf(intent)
    if (charge === null || intent.status !== "succeeded") return intentOf(intent)
    if (depth !== "intent") return intentOf(intent, yield* readBooks(send, intent, charge, depth, restId))
    const isUntouched = charge.amount_refunded === 0 && !charge.disputed
    return isUntouched ? intentOf(intent) : yield* retrieveIntent(send, intentId, "books", restId)
  })
