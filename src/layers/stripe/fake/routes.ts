/** Turns an HTTP request of the SDK's back into the request that the package made. */
import type { IncomingMessage } from "node:http"
import { withoutUndefined } from "../../../domain/fields.ts"
import type { CreateParameters, PageParameters, StripeRequest } from "../requests.ts"

/** The entries of a form's nested field, such as `metadata[sagaId]=1` or `expand[0]=review`. */
const nested = (form: URLSearchParams, field: string): Record<string, string> =>
  Object.fromEntries(
    [...form]
      .filter(([name]) => name.startsWith(`${field}[`))
      .map(([name, value]) => [name.slice(field.length + 1, -1), value]),
  )

const createParametersIn = (form: URLSearchParams): CreateParameters => {
  const { amount, currency = "", application_fee_amount: fee, on_behalf_of, description } = Object.fromEntries(form)
  const methods = Object.values(nested(form, "allowed_payment_method_types"))
  return {
    amount: Number(amount),
    currency,
    capture_method: "manual",
    ...(fee === undefined ? {} : { application_fee_amount: Number(fee) }),
    transfer_data: { destination: form.get("transfer_data[destination]") ?? "" },
    ...(on_behalf_of === undefined ? {} : { on_behalf_of }),
    ...(description === undefined ? {} : { description }),
    ...(methods.length === 0 ? {} : { allowed_payment_method_types: methods }),
    metadata: nested(form, "metadata"),
  }
}

const pageParameters = (form: URLSearchParams): PageParameters => ({
  limit: Number(form.get("limit") ?? 10),
  ...withoutUndefined({ starting_after: form.get("starting_after") ?? undefined }),
})

/** Null for whatever the fake does not model, such as an intent that captures by itself. */
export const route = ({ method, url = "/", headers }: IncomingMessage, body: string): StripeRequest | null => {
  const { pathname, searchParams } = new URL(url, "http://localhost")
  const form = method === "GET" ? searchParams : new URLSearchParams(body)
  const [, version, resource, id = "", action] = pathname.split("/")
  const idempotencyKey = String(headers["idempotency-key"] ?? "")
  const [amount, metadata, payment_intent] = [
    Number(form.get("amount")),
    nested(form, "metadata"),
    form.get("payment_intent") ?? "",
  ]

  switch ([method, version, resource, id && "ID", action].filter(Boolean).join(" ")) {
    case "POST v1 payment_intents":
      return form.get("capture_method") === "manual"
        ? { operation: "create", parameters: createParametersIn(form), idempotencyKey }
        : null
    case "GET v1 payment_intents ID":
      return { operation: "retrieve", intentId: id, parameters: { expand: Object.values(nested(form, "expand")) } }
    case "POST v1 payment_intents ID capture":
      return { operation: "capture", intentId: id, idempotencyKey }
    case "POST v1 payment_intents ID cancel":
      return { operation: "cancel", intentId: id }
    case "POST v1 refunds":
      return form.get("reverse_transfer") === "true"
        ? null
        : { operation: "refund", parameters: { payment_intent, amount, metadata }, idempotencyKey }
    case "POST v1 transfers ID reversals": {
      const refund_application_fee = form.get("refund_application_fee") === "true"
      return {
        operation: "reverse",
        transferId: id,
        parameters: { amount, refund_application_fee, metadata },
        idempotencyKey,
      }
    }
    case "GET v1 refunds":
      return { operation: "listRefunds", parameters: { ...pageParameters(form), payment_intent } }
    case "GET v1 disputes":
      return { operation: "listDisputes", parameters: { ...pageParameters(form), payment_intent } }
    case "GET v1 transfers ID reversals":
      return { operation: "listReversals", transferId: id, parameters: pageParameters(form) }
    case "GET v1 events": {
      const { gte = 0, lt = Infinity } = nested(form, "created")
      const created = { gte: Number(gte), lt: Number(lt) }
      return {
        operation: "listEvents",
        parameters: { ...pageParameters(form), types: Object.values(nested(form, "types")), created },
      }
    }
    default:
      return null
  }
}
