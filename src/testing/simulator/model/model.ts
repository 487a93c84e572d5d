/**
 * The right answer, worked out apart from the package. Nothing in this folder imports the package's code. The model is
 * told what people asked for, watches each commit to learn when a request took effect, and judges the store and
 * Stripe's books.
 */
import type { Change } from "../../../layers/firestore/memory-database.ts"
import type { StripeRequest } from "../../../layers/stripe/requests.ts"
import { type Books, lostOn } from "./books.ts"
import { CallOrder } from "./calls.ts"
import { Catalog } from "./catalog.ts"
import { applyChange, judgeRefusal } from "./changes.ts"
import { Doubt } from "./doubt.ts"
import { judgeShelves } from "./edits.ts"
import { judgePayload } from "./events.ts"
import { CommitView, type Evidence, type RawDocuments, type RawInspection } from "./evidence.ts"
import { judgeFields } from "./fields.ts"
import { Holds } from "./holds.ts"
import { Leases } from "./leases.ts"
import type { Meaning } from "./ledger.ts"
import { judgeBalances, judgeFee, judgeRecords, judgeSquare, judgeStatus } from "./money.ts"
import { judgeProblems } from "./problems.ts"
import { judgeReviews } from "./reviews.ts"
import { demand } from "./rule.ts"
import { type Actor, type Asked, dayMs, isSamePlace, type ModelSale, mostSkewMs, type Wish } from "./sale.ts"
import { countsIn, judgeBooking, judgeCounters, openSale } from "./seats.ts"
import { leavesAt, mayRefuse } from "./shop.ts"
import { demandNothingSensitive, judgeSignal } from "./signals.ts"
import { Traces } from "./traces.ts"

interface Settings {
  readonly feeBps: number
  readonly leaseMs: number
  readonly maxAttempts: number
  readonly holdMs: number
  readonly unpaidHoldMs: number
  readonly roundMs: number
  readonly overdueMs: number
}

const almostADayMs = dayMs - 2 * mostSkewMs

export class Model {
  readonly evidence: Evidence
  /** What each buyer has asked for, by the name that the order has in its `details`. */
  readonly wishes: Map<string, Wish> = new Map()
  readonly sales: Map<string, ModelSale> = new Map()
  readonly catalog: Catalog
  readonly traces: Traces = new Traces()
  readonly #settings: Settings
  readonly leases: Leases
  readonly #holds: Holds
  readonly #ordered = new Set<Wish>()
  readonly #calls: CallOrder
  readonly #doubt: Doubt
  readonly #organizationChangedAt = new Map<string, number>()
  readonly #projected = new Set<string>()
  readonly #done = new Set<Asked>()
  /** The books as each host's request or operator's command last read them. It decides on those. */
  readonly #readBy = new Map<Actor, Books>()

  constructor(evidence: Evidence, settings: Settings) {
    this.evidence = evidence
    this.#settings = settings
    this.leases = new Leases(evidence, settings)
    this.#holds = new Holds(evidence, settings)
    this.catalog = new Catalog(evidence, settings.roundMs)
    this.#doubt = new Doubt(evidence, almostADayMs)
    this.#calls = new CallOrder(evidence, almostADayMs)
  }

  #saleOn(intentId: string): ModelSale | undefined {
    return this.sales.get(this.evidence.stripe.intent(intentId)?.metadata["sagaId"] ?? "")
  }

  /** Whoever reads an intent that can never be captured cancels it, whatever they have come for. */
  #endsUselessIntent(request: StripeRequest): boolean {
    if (request.operation !== "cancel") return false
    const sale = this.sales.get(this.evidence.stripe.intent(request.intentId)?.metadata["sagaId"] ?? "")
    return sale !== undefined && (sale.status === "CANCELED" || sale.departsAt <= this.evidence.now())
  }

  /** `sentAt` is by the worker's own clock. */
  beforeStripeCall(actor: Actor, request: StripeRequest, sentAt: number): void {
    this.#calls.beforeSending(request)
    this.#doubt.beforeSending(actor, request)
    const isRead = !("idempotencyKey" in request) && request.operation !== "cancel"
    demand(isRead || !actor.name.startsWith("dry"), "a dry run changes nothing", request.operation)
    if (!isRead && !this.#endsUselessIntent(request)) this.traces.note(actor, `Stripe, by ${request.operation}`)
    if (request.operation === "refund") this.leases.beforeSending(actor, request.parameters.metadata["refundId"] ?? "")
    if (request.operation === "reverse") {
      const books = this.evidence.stripe.intents().find(({ transfer }) => transfer?.id === request.transferId)
      const { amount, metadata } = request.parameters
      if (books !== undefined)
        this.#saleOn(books.id)?.payment.beforeReversalCall(books, metadata["reversalId"] ?? "", amount, actor.since)
    }
    if (request.operation === "cancel") {
      const sale = this.#saleOn(request.intentId)
      if (sale !== undefined) this.#holds.beforeCanceling(actor, sale, request.intentId, sentAt)
    }
    if (request.operation === "create") {
      const { amount, currency, application_fee_amount: fee = 0, transfer_data, metadata } = request.parameters
      const sale = this.sales.get(metadata["sagaId"] ?? "")
      demand(
        amount === sale?.priceMinor && currency === sale.currency,
        "the price is right",
        amount,
        currency,
        "and not",
        sale?.priceMinor,
      )
      demand(request.idempotencyKey === `${sale?.id}:CREATE`, "a checkout has one intent", request.idempotencyKey)
      demand(fee === sale?.feeMinor, "the fee is right", fee, "and not", sale?.feeMinor)
      demand(
        transfer_data.destination === sale?.account,
        "the money goes to the organization",
        transfer_data.destination,
      )
      const isMerchant = this.evidence.read("organizations", sale?.organizationId ?? "")?.onBehalfOf === true
      const merchant = request.parameters.on_behalf_of
      demand(merchant === (isMerchant ? sale?.account : undefined), "the merchant of record is right", merchant)
    }
    const sale = request.operation === "capture" ? this.#saleOn(request.intentId) : undefined
    if (request.operation !== "capture" || sale === undefined) return
    demand(request.idempotencyKey === `${sale.id}:CAPTURE`, "a capture is under its key", request.idempotencyKey)
    demand(
      sentAt < sale.departsAt || sale.actions.includes("operatorRetry, late"),
      "nobody is charged after the departure",
      sale.id,
    )
    demand(this.evidence.stripe.intent(request.intentId)?.review !== "open", "nobody is charged under review", sale.id)
    this.leases.beforeSending(actor, sale.id)
  }

  afterStripeCall(actor: Actor, intentId: string, request: StripeRequest, status: number): void {
    const [sale, intent] = [this.#saleOn(intentId), this.evidence.stripe.intent(intentId)]
    this.#calls.afterArrival(
      request,
      status,
      intent?.transfer?.reversals.map(({ metadata }) => metadata["reversalId"]) ?? [],
    )
    this.#doubt.afterArrival(request, status)
    if (intent === undefined) return
    if (request.operation === "refund") sale?.payment.afterRefundCall(intent, actor.since)
    if (request.operation === "retrieve") this.#holds.afterReading(actor, intentId)
    const isDeciding = actor.asked !== null || actor.answer !== null
    if (isDeciding && request.operation === "retrieve" && status === 200 && intent.received > 0)
      this.#readBy.set(actor, structuredClone(intent))
  }

  /** A host's request goes on when any part of its read of Stripe fails, and then it does not know what the books say. */
  afterFailedRead(actor: Actor): void {
    if (actor.asked !== null) this.#readBy.delete(actor)
  }

  /** Someone other than the package has done something to an intent. */
  afterDeed(intentId: string, meant: Meaning): void {
    const books = this.evidence.stripe.intent(intentId)
    if (books !== undefined) this.#saleOn(intentId)?.payment.afterDeed(books, meant)
  }

  /** A buyer who asked at `since` has been refused. */
  afterOrderRefused(customerId: string, wish: Wish, reason: string, since: number): void {
    if (reason === "too_many_holds") this.#holds.afterRefusal(customerId, wish.listingId, since)
    const listing = this.evidence.read("listings", wish.listingId)
    if (listing === undefined || (reason !== "party_size" && reason !== "unaccompanied")) return
    const isTrue = wish.payment !== "external" && mayRefuse(listing, wish.tickets, reason)
    demand(isTrue, "a refusal is true", reason, wish)
  }

  afterRequestRefused(sagaId: string, asked: Asked, reason: string): void {
    const sale = this.sales.get(sagaId)
    if (sale !== undefined) judgeRefusal(this.evidence, sale, asked, reason)
  }

  afterCommit(actor: Actor, changes: ReadonlyArray<Change>): void {
    const { evidence } = this
    const commit = new CommitView(changes)
    demand(!actor.name.startsWith("dry"), "a dry run changes nothing", changes[0]?.path)
    this.traces.afterCommit(actor, commit, changes[0]?.path ?? "")
    for (const { path, before, after } of changes) {
      if (path.startsWith("checkoutHolders/") && after === undefined) this.#holds.afterForgetting(before?.["sagaId"])
      if (!/^(outbox|audit|fees|catalogProjections)\//.test(path)) continue
      demand(before === undefined, "a journal row never changes", path)
      demandNothingSensitive(after, path)
    }
    for (const { id, before } of commit.to("organizations"))
      if (before !== undefined) this.#organizationChangedAt.set(id, evidence.now())
    for (const { id, before, after } of commit.to("bookings"))
      if (before === undefined) this.#open(id, after, commit, actor)
    for (const { before, after } of commit.to("departureCancellations"))
      if (before === undefined) this.#noteStorm(after, actor)
    for (const { before, after } of commit.to("paymentRefunds")) {
      const books = before === undefined ? evidence.intentOf(after.sagaId) : undefined
      if (books !== undefined) this.sales.get(after.sagaId)?.payment.firstSees(books, after.stripeRefundId)
    }
    for (const { after } of commit.to("audit")) this.#noteAudit(after, commit, actor)

    const sales = [...this.sales.values()]
    for (const change of commit.to("bookings")) {
      const sale = this.sales.get(change.id)
      if (sale !== undefined) judgeBooking(evidence, sale, change, commit, actor)
    }
    for (const { after } of commit.to("departureCancellations")) {
      const isKept = sales.some(({ place, status }) => isSamePlace(place, after) && /PENDING|CONFIRMED/.test(status))
      demand(after.open || !isKept, "a canceled departure keeps nobody", after, "is closed too early")
    }
    // The host's own writes to a day are how the workload damages one.
    const days =
      actor.name === "host"
        ? []
        : commit.to("availability").map(({ path, id }) => ({ listingId: path.split("/")[1] ?? "", date: id }))
    for (const { listingId, date } of [...days, ...commit.to("bookings").map(({ after }) => after)])
      judgeCounters(evidence, sales, listingId, date)
    if (actor.name !== "host") {
      judgeReviews(commit)
      judgeShelves(evidence, commit, actor)
      judgeFields(evidence, sales, commit, actor)
    }
    this.#doubt.afterCommit(actor, commit)
    this.catalog.afterCommit(actor, commit)
    this.leases.afterCommit(actor, commit)
    for (const { after } of commit.to("outbox")) this.#noteEvent(after, actor)
    for (const { id, after } of [...commit.to("paymentCaptureRequests"), ...commit.to("paymentRefunds")]) {
      const sale = this.sales.get(after.sagaId)
      if (after.state === "FROZEN" || after.state === "STALLED")
        demand(sale?.signals.length !== 0, "an operator is told", id, after.state)
    }
  }

  #open(id: string, booking: RawDocuments["bookings"], commit: CommitView, actor: Actor): void {
    const wish = this.wishes.get(String(booking.details?.["order"])) ?? {
      ...booking,
      tickets: countsIn(booking),
      payment: booking.noCard ?? "card",
    }
    const organizationId = this.evidence.read("listings", wish.listingId)?.organizationId ?? ""
    const stoppedTradingAt = (this.#organizationChangedAt.get(organizationId) ?? -Infinity) + mostSkewMs
    demand(!this.#ordered.has(wish), "a key has its effect once", id)
    this.#ordered.add(wish)
    const sale = openSale(this.evidence, id, wish, actor, { feeBps: this.#settings.feeBps, stoppedTradingAt })
    this.sales.set(id, sale)
    if (sale.isByCard) this.#holds.afterOpening(sale, booking.customerId, commit, actor)
  }

  /** A worker that is called a storm has no `override`. */
  #noteStorm(departure: RawDocuments["departureCancellations"], actor: Actor): void {
    const leftAt = leavesAt(departure, this.evidence.read("listings", departure.listingId)?.timeZone ?? "UTC")
    const isInTime = !actor.name.startsWith("storm") || actor.startedAt <= leftAt + dayMs
    demand(isInTime, "a change obeys the rules of a sale", departure.date, "was canceled over a day after it left")
    for (const sale of this.sales.values()) {
      if (isSamePlace(sale.place, departure) && (sale.status === "PENDING" || sale.status === "CONFIRMED"))
        sale.isStormed = true
    }
  }

  #noteAudit({ action, sagaId = "", outboxId = null }: RawDocuments["audit"], commit: CommitView, actor: Actor): void {
    if (action === "catalogProject" && outboxId !== null) {
      demand(!this.#projected.has(outboxId), "an event is projected once", outboxId)
      this.#projected.add(outboxId)
    }
    const sale = this.sales.get(sagaId)
    if (sale === undefined) return
    sale.actions.push(action)
    if (action === "operatorRetry" && this.evidence.now() + mostSkewMs >= sale.departsAt)
      sale.actions.push("operatorRetry, late")
    if (actor.asked !== null && commit.to("bookingOperations").length > 0) {
      demand(!this.#done.has(actor.asked), "a key has its effect once", sale.id, actor.asked)
      this.#done.add(actor.asked)
    }
    this.#noteMoney(sale, action, commit, actor)
    // Retrying every payment at once sends no failed refund again.
    if (action === "operatorRetry" && !actor.name.startsWith("bulk")) sale.payment.resendings += 1
    if (action === "changeBooking") applyChange(this.evidence, sale, commit, actor)
  }

  /** Tells the payment of the promise or the decision that has taken effect in this commit. */
  #noteMoney(sale: ModelSale, action: string, commit: CommitView, actor: Actor): void {
    const { payment } = sale
    const request = commit.to("bookingOperations").find(({ after }) => after.sagaId === sale.id)
    const read = this.#readBy.get(actor)
    if (sale.isStormed && (action === "cancelDeparture" || action === "cancelBooking")) payment.departureCanceled(actor)
    else if (request !== undefined && actor.asked !== null) payment.hostPromises(request.id, actor.asked, actor, read)
    else if (request !== undefined) payment.isUnclear = true
    if (request !== undefined || action.startsWith("operator")) payment.touchedAt = this.evidence.now()
    if (action !== "operatorAccept" && action !== "operatorRecover") return
    sale.wasAcceptedUnconfirmed ||= action === "operatorAccept" && sale.status === "PENDING"
    const books = read ?? this.evidence.intentOf(sale.id)
    if (actor.answer === null) payment.isUnclear = true
    else if (books !== undefined)
      payment.operatorDecides(action === "operatorAccept" ? "accept" : "recover", actor.answer, books)
  }

  #noteEvent({ type, payload }: RawDocuments["outbox"], { since }: Actor): void {
    const reason = String(payload["reason"])
    // The workload's events are all genuine, so only reordering could make a listing's own state refuse one.
    if (type === "catalog.projection_refused")
      demand(!/^(listing|slug|record)_/.test(reason), "reordering wakes nobody", payload)
    const sale = this.sales.get(String(payload["sagaId"]))
    if (sale === undefined) return
    judgePayload(this.evidence, sale, { type, payload })
    if (type === "booking.refund_sent") sale.announced.push(payload["refundId"])
    if (!type.startsWith("payments.")) return
    const overdueAt = (this.evidence.read("holds", sale.id)?.expiresAt.getTime() ?? 0) + this.#settings.overdueMs
    demand(
      reason !== "booking_overdue" || this.evidence.now() + mostSkewMs >= overdueAt,
      "a signal has a cause",
      sale.id,
      reason,
    )
    const signal = { reason, key: payload["problem"] ?? reason, since }
    judgeSignal(sale, this.evidence.intentOf(sale.id), signal, this.evidence.now() + mostSkewMs)
  }

  /** Judges one payment once the sweeps have run. `shown` is what `inspect` says of it, if it was asked. */
  judgeAtRest(sagaId: string, shown: RawInspection | null): void {
    const { evidence } = this
    const [sale, books] = [this.sales.get(sagaId), evidence.intentOf(sagaId)]
    if (sale === undefined || books?.status !== "succeeded" || sale.status === "PENDING") return
    const problems = shown?.problems ?? []
    const isListed = evidence.read("paymentIncidents", sagaId)?.open === true
    demand(isListed === problems.length > 0, "an incident is open while a problem is", sagaId, problems)
    judgeRecords(evidence, sale, books)
    judgeFee(sale, books)
    judgeProblems(sale, books, problems, evidence.now())
    if (sale.payment.isUnclear || problems.some(({ reason }) => reason === "refund_unexplained")) return
    const hasWorkLeft = (evidence.read("paymentSagas", sagaId)?.nextCheckAt ?? null) !== null
    if (problems.length === 0 && !hasWorkLeft) judgeSquare(sale, books, shown)
    if (shown !== null) judgeBalances(evidence, sale, books, shown)
  }

  /** Judges every checkout at the end of a run, and says how each one has ended. */
  judgeEndings(): ReadonlyArray<string> {
    return [...this.sales.values()].map((sale) => {
      const { id, status } = sale
      const intent = this.evidence.intentOf(id)
      const promise = "every checkout ends as promised"
      demand(
        status !== "PENDING" && intent?.status !== "requires_capture",
        promise,
        id,
        "is",
        status,
        "and Stripe says",
        intent?.status,
      )
      demand(!sale.isStormed || status !== "CONFIRMED", "a canceled departure keeps nobody", id)
      if (intent?.status !== "succeeded") {
        const paidMinor = this.evidence.read("bookings", id)?.paidMinor
        demand(!sale.isByCard || paidMinor === 0, "the stored amounts equal Stripe's", id, "has paid", paidMinor)
        return sale.isByCard ? "released uncharged" : `${status.toLowerCase()} with no card`
      }
      const isRefunded = intent.refunded === intent.received
      judgeStatus(sale, intent)
      this.judgeAtRest(id, null)
      // A charge for a booking that nobody was given goes back, unless an operator has said to keep it, or a lost dispute
      // means that Stripe will refund nothing.
      const cause = this.evidence.read("bookings", id)?.cancellation?.cause
      const wasConfirmed = this.evidence.read("fees", id) !== undefined
      const isUnearned = sale.isStormed || (!wasConfirmed && (cause === "abandoned" || cause === "released"))
      const { ledger, accepted, isUnclear } = sale.payment
      const isExcused = isUnclear || accepted.length > 0 || lostOn(intent) > 0
      demand(
        !isUnearned || isExcused || ledger.roomIn(intent) === 0,
        promise,
        id,
        "has kept money that it did not earn",
      )
      return status === "CANCELED" ? `canceled with ${isRefunded ? "all" : "part or none"} back` : status.toLowerCase()
    })
  }
}
