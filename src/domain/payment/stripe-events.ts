/** The events of Stripe's that matter here. Each is only a hint that one payment is worth reading again. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { DocumentId, OpenMap, StripeId } from "../base/values.ts"
import type { DocumentData } from "../store/collection.ts"
import type { Depth } from "./intent.ts"

export const paymentEventTypes = [
  "payment_intent.amount_capturable_updated",
  "payment_intent.succeeded",
  "payment_intent.canceled",
  "payment_intent.payment_failed",
  "review.closed",
] as const

/**
 * These can come months after a payment, when nothing polls it any more. So reconciliation also reads them from
 * Stripe's list.
 */
export const moneyBackEventTypes = [
  "charge.refunded",
  "charge.refund.updated",
  "refund.created",
  "refund.updated",
  "refund.failed",
  "charge.dispute.created",
  "charge.dispute.updated",
  "charge.dispute.closed",
  "charge.dispute.funds_withdrawn",
  "charge.dispute.funds_reinstated",
  "transfer.reversed",
] as const

/** An event's shape follows the endpoint's API version, so this decodes only the fields that every version has. */
const decodeEvent = Schema.decodeUnknownOption(
  Schema.Struct({
    type: Schema.Literals([...paymentEventTypes, ...moneyBackEventTypes]),
    livemode: Schema.Boolean,
    data: Schema.Struct({ object: OpenMap }),
  }),
)

export interface Hint {
  readonly intentId: string
  /** The saga that the intent's metadata names, if the event carries that. */
  readonly sagaId: string | null
  readonly livemode: boolean
  readonly type: string
  /** The intent, refund, charge or transfer as the event shows it. It is compared with our records, and never stored. */
  readonly object: DocumentData
  /** How much of the payment must be read to see what the event is about. */
  readonly depth: Depth
}

/**
 * A transfer does not name its intent, but Stripe puts the transfer of a destination charge in the group
 * `group_{intent}`.
 */
const intentIdIn = (type: string, object: DocumentData): unknown => {
  if (type.startsWith("payment_intent.")) return object["id"]
  return type.startsWith("transfer.")
    ? /^group_(.+)/.exec(String(object["transfer_group"]))?.[1]
    : object["payment_intent"]
}

const namesSaga = Schema.is(Schema.Struct({ metadata: Schema.Struct({ sagaId: DocumentId }) }))

/** Null for an event of another type, or one that is about no intent. */
export const hintOf = (body: unknown): Hint | null => {
  const event = Option.getOrNull(decodeEvent(body))
  const intentId = event && intentIdIn(event.type, event.data.object)
  if (event === null || !Schema.is(StripeId)(intentId)) return null
  const { type, livemode, data } = event
  return {
    intentId,
    sagaId: namesSaga(data.object) ? data.object.metadata.sagaId : null,
    livemode,
    type,
    object: data.object,
    depth: type.startsWith("charge.dispute.")
      ? "disputes"
      : paymentEventTypes.some((each) => each === type)
        ? "intent"
        : "books",
  }
}
