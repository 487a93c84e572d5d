import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { flawlessNetwork, type Network } from "../../network.ts"
import type { CreateParameters, StripeReply, StripeRequest } from "../make.ts"
import type { FakeStripe } from "./fake-stripe.ts"

/** The entries of a form's nested field, such as `metadata[sagaId]=1` or `expand[0]=review`. */
const nested = (form: URLSearchParams, field: string): Record<string, string> =>
  Object.fromEntries(
    [...form]
      .filter(([name]) => name.startsWith(`${field}[`))
      .map(([name, value]) => [name.slice(field.length + 1, -1), value]),
  )

const createParameters = (form: URLSearchParams): CreateParameters => {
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

/** Null for whatever the fake does not model, an intent that captures by itself included. */
const route = ({ method, url = "/", headers }: IncomingMessage, body: string): StripeRequest | null => {
  const { pathname, searchParams } = new URL(url, "http://localhost")
  const [matched, intentId, action] =
    /^\/v1\/payment_intents(?:\/([^/]+))?(?:\/(capture|cancel))?$/.exec(pathname) ?? []
  const idempotencyKey = String(headers["idempotency-key"] ?? "")
  if (matched === undefined) return null
  if (intentId === undefined) {
    const form = new URLSearchParams(body)
    return form.get("capture_method") === "manual"
      ? { operation: "create", parameters: createParameters(form), idempotencyKey }
      : null
  }
  if (method === "GET") return { operation: "retrieve", intentId, parameters: { expand: [...searchParams.values()] } }
  if (action === "capture") return { operation: "capture", intentId, idempotencyKey }
  return action === "cancel" ? { operation: "cancel", intentId } : null
}

const refusal = (status: number): StripeReply => ({
  status,
  body: { error: { type: "invalid_request_error" } },
  replayed: false,
})

const answer = Effect.fnUntraced(
  function* (fake: FakeStripe, network: Network, incoming: IncomingMessage, outgoing: ServerResponse) {
    const request = route(incoming, yield* Effect.tryPromise(() => text(incoming)))
    const isAuthorized = incoming.headers.authorization === `Bearer ${fake.secretKey}`
    const reply =
      request === null || !isAuthorized
        ? refusal(isAuthorized ? 404 : 401)
        : yield* network(`stripe.${request.operation}`, () => fake.handle(request), Effect.fail("lost"))
    outgoing.writeHead(reply.status, {
      "content-type": "application/json",
      ...(reply.replayed ? { "idempotent-replayed": "true" } : {}),
    })
    outgoing.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body))
  },
  (answering, _fake, _network, incoming) =>
    Effect.catch(answering, () => Effect.sync(() => void incoming.socket.resetAndDestroy())),
)

/** Serves the fake on loopback until the scope closes, and returns the URL to give as `STRIPE_API_URL`. A lost call resets its connection. */
export const serveFakeStripe: (
  fake: FakeStripe,
  options?: { readonly port?: number; readonly network?: Network },
) => Effect.Effect<string, never, Scope.Scope> = Effect.fnUntraced(function* (
  fake,
  { port = 0, network = flawlessNetwork } = {},
) {
  const fork = yield* FiberSet.makeRuntime()
  const server = createServer((incoming, outgoing) => void fork(answer(fake, network, incoming, outgoing)))
  yield* Effect.acquireRelease(
    Effect.promise(() => once(server.listen(port, "127.0.0.1"), "listening")),
    () =>
      Effect.promise(() => {
        const closed = once(server.close(), "close")
        server.closeAllConnections()
        return closed
      }),
  )
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
})
