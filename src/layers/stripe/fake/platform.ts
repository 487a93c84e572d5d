/** How the platform's own account is set up. Only `doctor` reads these things, so they are only on HTTP. */
import type { IncomingMessage } from "node:http"
import { type Instant, secondMs } from "../../../domain/base/time.ts"
import type { StripeReply } from "../requests.ts"

interface FakeEndpoint {
  readonly url: string
  readonly enabled_events?: ReadonlyArray<string>
  readonly status?: string
  /** Set on an endpoint for connected accounts' events. */
  readonly application?: string | null
}

interface FakeConnectedAccount {
  readonly capabilities?: Readonly<Record<string, string>>
  readonly payouts_enabled?: boolean
}

const lists = "payment_intents charges refunds transfers application_fees reviews disputes events".split(" ")

const ok = (body: unknown): StripeReply => ({ status: 200, body, replayed: false })

const list = (data: ReadonlyArray<unknown>): StripeReply => ok({ object: "list", data, has_more: false })

/** Stripe's message quotes part of the key. The fake's quotes all of it, so that a test can see a leak. */
const forbidden = (authorization: string, code?: string): StripeReply => ({
  status: 403,
  body: { error: { type: "invalid_request_error", code, message: `That is not allowed with ${authorization}` } },
  replayed: false,
})

/** By default everything is in order: any `acct_` can be paid, and one endpoint on loopback takes every event. */
export class FakePlatform {
  /** The available balance, in minor units by currency. */
  balance: Record<string, number> = { usd: 100_000_000 }
  webhookEndpoints: Array<FakeEndpoint> = [{ url: "http://127.0.0.1/stripeWebhook" }]
  /** Connected accounts that differ from the default. Null is one that is not connected to this platform. */
  readonly accounts: Map<string, FakeConnectedAccount | null> = new Map()
  /** What the key may not read, as with a restricted key. Each is named as in a path, such as `disputes`. */
  readonly unreadable: Set<string> = new Set()
  readonly #now: () => Instant

  constructor(now: () => Instant) {
    this.#now = now
  }

  /** Null if the request is for none of these. */
  answer({ method, url = "/", headers: { authorization = "" } }: IncomingMessage): StripeReply | null {
    if (method !== "GET") return null
    const { pathname, searchParams } = new URL(url, "http://localhost")
    const [, , resource = "", id] = pathname.split("/")
    if (this.unreadable.has(resource)) return forbidden(authorization)
    if (resource === "accounts" && id !== undefined) return this.#account(id, authorization)
    if (id !== undefined) return null
    if (resource === "balance") {
      const available = Object.entries(this.balance).map(([currency, amount]) => ({ amount, currency }))
      return ok({ object: "balance", livemode: false, available, pending: [] })
    }
    if (resource === "webhook_endpoints") {
      const usual = { object: "webhook_endpoint", enabled_events: ["*"], status: "enabled", application: null }
      return list(this.webhookEndpoints.map((each, index) => ({ id: `we_fake${index + 1}`, ...usual, ...each })))
    }
    const startsInFuture = Number(searchParams.get("created[gte]")) * secondMs > this.#now()
    return lists.includes(resource) && startsInFuture ? list([]) : null
  }

  #account(id: string, authorization: string): StripeReply {
    const account = this.accounts.get(id)
    if (account === null || !id.startsWith("acct_")) return forbidden(authorization, "account_invalid")
    const capabilities = { transfers: "active", card_payments: "active" }
    return ok({ id, object: "account", capabilities, payouts_enabled: true, ...account })
  }
}
