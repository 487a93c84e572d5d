import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { flawlessNetwork, type Network } from "../../network.ts"
import type { StripeReply } from "../requests.ts"
import type { FakeStripe } from "./fake-stripe.ts"
import { route } from "./routes.ts"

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
