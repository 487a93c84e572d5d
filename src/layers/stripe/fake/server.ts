import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { Network } from "../../network.ts"
import { answerOutsider, errorReply } from "./confirm.ts"
import type { FakeStripe } from "./fake-stripe.ts"
import { route } from "./routes.ts"

const answer = Effect.fnUntraced(
  function* (fake: FakeStripe, incoming: IncomingMessage, outgoing: ServerResponse) {
    const body = yield* Effect.tryPromise(() => text(incoming))
    const network = yield* Network
    const hasKey = incoming.headers.authorization === `Bearer ${fake.secretKey}`
    const aboutPlatform = hasKey ? fake.platform.answer(incoming) : null
    const request = aboutPlatform === null ? route(incoming, body) : null
    const refusal = hasKey
      ? errorReply(404, "The fake does not model this request")
      : errorReply(401, "The key is not the fake's")
    const reply =
      request !== null && hasKey
        ? yield* network(`stripe.${request.operation}`, () => fake.handle(request), Effect.fail("lost"))
        : (aboutPlatform ?? answerOutsider(fake, incoming, body, hasKey) ?? refusal)
    outgoing.writeHead(reply.status, {
      "content-type": "application/json",
      // A storefront under development confirms its payments from the browser.
      "access-control-allow-origin": "*",
      ...(reply.replayed ? { "idempotent-replayed": "true" } : {}),
    })
    outgoing.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body))
  },
  (answering, _fake, incoming) =>
    Effect.catch(answering, () => Effect.sync(() => void incoming.socket.resetAndDestroy())),
)

/**
 * Serves the fake on loopback until the scope closes, and returns the URL to give as `STRIPE_API_URL`. A lost call
 * resets its connection.
 */
export const serveFakeStripe: (
  fake: FakeStripe,
  options?: { readonly port?: number },
) => Effect.Effect<string, never, Scope.Scope> = Effect.fnUntraced(function* (fake, { port = 0 } = {}) {
  const fork = yield* FiberSet.makeRuntime()
  const server = createServer((incoming, outgoing) => void fork(answer(fake, incoming, outgoing)))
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
