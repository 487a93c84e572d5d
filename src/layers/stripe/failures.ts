/** What a reply means when it is not the success that was asked for. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type ProviderCode, ProviderUnavailable, Refused, type StripeRefusal } from "../../domain/base/errors.ts"
import type { StripeError } from "../../services/Stripe.ts"
import { orNull, safeCode } from "./replies.ts"
import type { StripeReply } from "./requests.ts"

/** An error's body embeds the intent, with its client secret and an email. Only the type and the code are read. */
const decodeError = Schema.decodeUnknownOption(
  Schema.Struct({
    error: Schema.Struct({
      type: Schema.Literals(["api_error", "card_error", "idempotency_error", "invalid_request_error"]),
      code: orNull(Schema.String),
    }),
  }),
)

const transientCodes = new Map<unknown, ProviderCode>([
  ["rate_limit", "rate_limited"],
  ["lock_timeout", "rate_limited"],
  ["idempotency_key_in_use", "conflict"],
  [401, "key_rejected"],
  [403, "key_rejected"],
  [409, "conflict"],
  [424, "server_error"],
  [429, "rate_limited"],
])

const refusalOf = (status: number, code: string): StripeRefusal | null => {
  if (status === 402) return "payment_declined"
  if (status === 404) return code === "resource_missing" ? "intent_missing" : null
  if (status === 400) return code === "payment_intent_unexpected_state" ? "unexpected_state" : "request_rejected"
  return null
}

/** Only a definite no in Stripe's own error format is a refusal. Whatever else comes back is unknown. */
export const failureOf = ({ status, body, replayed }: StripeReply): StripeError => {
  if (status >= 500) return new ProviderUnavailable({ code: replayed ? "stored_failure" : "server_error" })
  const error = Option.getOrUndefined(decodeError(body))?.error
  const transient = transientCodes.get(error?.code) ?? transientCodes.get(status)
  if (transient !== undefined || error === undefined)
    return new ProviderUnavailable({ code: transient ?? "undecodable_reply" })
  const detail = safeCode(error.code) ?? error.type
  const reason = refusalOf(status, detail)
  return reason === null ? new ProviderUnavailable({ code: "undecodable_reply" }) : new Refused({ reason, detail })
}
