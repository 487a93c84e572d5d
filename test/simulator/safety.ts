/** What must hold after every commit. It reads raw documents and the fake's books, and imports no rule of the product's. */
import type { Change, MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import type { FakeStripe } from "../../src/layers/stripe/fake/fake-stripe.ts"

export class Violation extends Error {
  readonly rule: string

  constructor(rule: string, detail: string) {
    super(`${rule}: ${detail}`)
    this.rule = rule
  }
}

export const demand = (holds: unknown, rule: string, detail: string) => {
  if (!holds) throw new Violation(rule, detail)
}

/** The workload puts this in every title and summary, and `buyer` in every customer's id. */
export const copyMark = "Quayside"
const sensitive = new RegExp(`_secret_|whsec_|sk_test|@example|provider's message|^4242$|buyer-|${copyMark}`, "i")

const mentions = (value, pattern: RegExp) =>
  typeof value === "string"
    ? pattern.test(value)
    : typeof value === "object" && value !== null && Object.values(value).some((each) => mentions(each, pattern))

const bookingMoves = {
  PENDING: ["CONFIRMED", "CANCELED", "REFUNDED"],
  CONFIRMED: ["REFUNDED", "CANCELED"],
  CANCELED: [],
  REFUNDED: [],
}

export class Safety {
  readonly #database: MemoryDatabase
  readonly #stripe: FakeStripe
  /** The token that each worker claimed, under `worker saga`. */
  readonly #claimed = new Map<string, number>()
  /** The same, for those that went on to capture, and so knew that they held the lease. */
  readonly #holding = new Map<string, number>()
  /** The reasons signalled for each payment since its last retry, and for each listing since its last success. */
  readonly #signalled = new Map<string, Set<string>>()
  readonly #projected = new Set<string>()
  readonly accepted = new Set<string>()
  readonly released = new Set<string>()

  constructor(database: MemoryDatabase, stripe: FakeStripe) {
    this.#database = database
    this.#stripe = stripe
  }

  read(path: string) {
    return this.#database.get(path)?.data
  }

  intentOf(sagaId: string) {
    return this.#stripe.intent(this.read(`paymentSagas/${sagaId}`)?.paymentIntentId)
  }

  wasSignalled(sagaId: string) {
    return (this.#signalled.get(sagaId)?.size ?? 0) > 0
  }

  afterLog(message: string, fields) {
    demand(message !== "defect", "no defects", `${fields.kind} ${fields.frames}`)
    demand(!mentions(fields, sensitive), "nothing sensitive leaks", `the log line ${message}`)
  }

  afterStripeCall(worker: string, request) {
    if (request.operation !== "capture") return
    const { sagaId } = this.#stripe.intent(request.intentId)!.metadata
    demand(request.idempotencyKey === `${sagaId}:CAPTURE`, "a capture is under its key", request.idempotencyKey)
    const token = this.#claimed.get(`${worker} ${sagaId}`)
    demand(token !== undefined, "a capture follows a claim", `${worker} on ${sagaId}`)
    this.#holding.set(`${worker} ${sagaId}`, token!)
    const captures = this.#stripe.captures.filter(
      ({ intentId }) => this.#stripe.intent(intentId)!.metadata.sagaId === sagaId,
    )
    demand(captures.length <= 1, "a checkout is captured once", sagaId)
  }

  afterCommit(worker: string, changes: ReadonlyArray<Change>) {
    const audit = changes.find(({ path }) => path.startsWith("audit/"))?.after
    if (audit !== undefined) this.#audited(worker, audit, changes)
    for (const { path, before, after } of changes) {
      const [collection, id, , date] = path.split("/")
      demand(
        !mentions(after, collection === "outbox" || collection === "audit" ? sensitive : /_secret_/),
        "nothing sensitive leaks",
        path,
      )
      if (["outbox", "audit", "fees", "catalogProjections"].includes(collection))
        demand(before === undefined, "a journal row never changes", path)

      if (collection === "outbox") this.#outbox(after)
      if (collection === "paymentSagas") this.#saga(worker, id, before, after)
      if (collection === "paymentCaptureRequests") this.#request(id, before, after)
      if (collection === "bookings") this.#booking(id, before, after)
      if (collection === "holds") this.#hold(id, before, after)
      if (collection === "fees")
        demand(this.read(`bookings/${id}`)?.status === "CONFIRMED", "one fee row for a confirmed booking", id)
      if (collection === "experiences")
        demand(after.version >= (before?.version ?? 0), "the catalogue never goes back a version", id)
      if (date !== undefined && worker !== "host") this.#counters(id, date)
    }
    for (const { path, after } of changes) {
      const isStuck = after?.state === "FROZEN" || after?.state === "STALLED"
      if (isStuck) demand(this.wasSignalled(after.sagaId), "a stuck request has been signalled", path)
    }
  }

  #audited(worker: string, { action, sagaId, outboxId, listingId, outcome }, changes: ReadonlyArray<Change>) {
    if (action === "operatorAccept") this.accepted.add(sagaId)
    if (action === "operatorRelease") this.released.add(sagaId)
    if (action === "operatorRetry") this.#signalled.delete(sagaId)
    if (action === "catalogProject" && outcome !== "REFUSED") this.#signalled.delete(listingId)
    if (action === "catalogProject" && outboxId !== null) {
      demand(!this.#projected.has(outboxId), "an event is projected once", outboxId)
      this.#projected.add(outboxId)
    }
    const held = this.#holding.get(`${worker} ${sagaId}`)
    if (action === "paymentCapture" && held !== undefined) {
      const path = `paymentSagas/${sagaId}`
      const token = (changes.find((change) => change.path === path)?.before ?? this.read(path))!.fencingToken
      demand(token === held, "no write under an old token", `${worker} held ${held} of ${sagaId}, which is at ${token}`)
    }
  }

  #outbox({ type, payload }) {
    if (!/^(payments|catalog)\./.test(type)) return
    const { sagaId, listingId, outboxId, reason } = payload
    // The workload's events are all genuine, so the listing's own state can refuse one only through reordering.
    demand(!/^listing_|^slug_/.test(reason), "reordering wakes nobody", `${listingId} ${reason}`)
    const reasons = this.#signalled.get(sagaId ?? listingId) ?? new Set()
    const isOwnIncident =
      this.read(`outbox/${outboxId}`)?.type === "listing.published" &&
      this.read(`outbox/${outboxId}`)!.payload.version === this.read(`listings/${listingId}`)!.version
    demand(isOwnIncident || !reasons.has(reason), "one signal for an incident", `${sagaId ?? listingId} ${reason}`)
    this.#signalled.set(sagaId ?? listingId, reasons.add(reason))
  }

  #saga(worker: string, id: string, before, after) {
    if (before === undefined) return
    const raised = after.fencingToken > before.fencingToken
    demand(after.fencingToken >= before.fencingToken, "the token only rises", id)
    demand(
      before.paymentIntentId === null || after.paymentIntentId === before.paymentIntentId,
      "a checkout has one intent",
      id,
    )
    demand((after.lease !== null) === (after.status === "RUNNING"), "a lease goes with RUNNING", id)
    if (after.status === "RUNNING" && raised) {
      // A new lease is 90 s from its owner's now, whatever that clock reads.
      demand(
        before.lease === null || after.lease.expiresAt - 90_000 >= before.lease.expiresAt,
        "a live lease is not taken",
        id,
      )
      this.#claimed.set(`${worker} ${id}`, after.fencingToken)
    }
    if (after.status === before.status) return
    demand(before.status !== "CAPTURED" && before.status !== "CANCELED", "a finished saga stays finished", id)
    demand(
      raised || this.#claimed.get(`${worker} ${id}`) === before.fencingToken,
      "no write under an old token",
      `${worker} on ${id}`,
    )
    if (after.status === "CAPTURED")
      demand(this.intentOf(id)?.status === "succeeded", "success only with the money taken", id)
  }

  #request(id: string, before, after) {
    demand(before?.state !== "CAPTURED" || after.state === "CAPTURED", "a captured request stays captured", id)
    demand(after.attempts <= 5, "five attempts at most", id)
    if (after.state === "CAPTURED")
      demand(this.intentOf(id)?.status === "succeeded", "success only with the money taken", id)
  }

  #booking(id: string, before, after) {
    if (before === undefined || before.status === after.status) return
    demand(
      bookingMoves[before.status].includes(after.status),
      "a booking only moves forward",
      `${id} ${before.status} to ${after.status}`,
    )
    if (after.status !== "CONFIRMED") return
    const intent = this.intentOf(id)
    demand(
      intent?.status === "succeeded" && intent.received >= after.amountMinor,
      "success only with the money taken",
      id,
    )
    demand(after.amountMinor === before.amountMinor || this.accepted.has(id), "confirmed at the agreed amount", id)
    demand(
      this.read(`fees/${id}`)?.amountMinor === Math.min(intent!.fee!, intent!.received),
      "one fee row for a confirmed booking",
      id,
    )
  }

  #hold(id: string, before, after) {
    this.#counters(after.listingId, after.date)
    if (after.status !== "RELEASED" || before.status === "RELEASED") return
    const intent = this.intentOf(id)
    const isOver =
      intent === undefined ||
      intent.status === "canceled" ||
      (intent.received > 0 && intent.refunded === intent.received)
    demand(isOver || this.released.has(id), "seats go back only on Stripe's word", `${id} while ${intent?.status}`)
  }

  #counters(listingId: string, date: string) {
    const holds = this.#database
      .list("holds")
      .map(({ data }) => data)
      .filter((hold) => hold.listingId === listingId && hold.date === date && hold.status !== "RELEASED")
    const { departures } = this.read(`listings/${listingId}/availability/${date}`)!
    const seats = (time: string, isBooked: boolean) =>
      holds.reduce(
        (sum, hold) => sum + (hold.startTime === time && (hold.status === "BOOKED") === isBooked ? hold.quantity : 0),
        0,
      )
    demand(
      holds.every((hold) => departures.some(({ startTime }) => startTime === hold.startTime)),
      "counters equal holds",
      `${listingId} ${date} lost a departure`,
    )
    for (const { startTime, capacity, held, booked } of departures) {
      const where = `${listingId} ${date} ${startTime}: ${held} held and ${booked} booked of ${capacity}`
      demand(held === seats(startTime, false) && booked === seats(startTime, true), "counters equal holds", where)
      demand(held + booked <= capacity, "no seat is sold twice", where)
    }
  }
}
