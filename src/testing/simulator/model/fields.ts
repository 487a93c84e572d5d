/** What each stored field must hold. A wrong one may do harm only days later, so it is judged as it is written. */
import { isDeepStrictEqual } from "node:util"
import type { CommitView, Evidence, RawChange, RawDocuments } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, dayMs, hourMs, type ModelSale, mostSkewMs } from "./sale.ts"

const rule = "a stored field is true"

const fieldOf = (document: object | undefined, field: string): unknown =>
  (document as Readonly<Record<string, unknown>> | undefined)?.[field] ?? null

const isChanged = ({ before, after }: RawChange<object>, field: string): boolean =>
  !isDeepStrictEqual(fieldOf(before, field), fieldOf(after, field))

const demandHolds = ({ path, after }: RawChange<object>, expected: object): void => {
  for (const [field, value] of Object.entries(expected))
    demand(isDeepStrictEqual(fieldOf(after, field), value), rule, path, field, "should be", value)
}

const demandKept = (change: RawChange<object>, ...fields: ReadonlyArray<string>): void => {
  if (change.before === undefined) return
  for (const field of fields) demand(!isChanged(change, field), rule, change.path, "has had its", field, "changed")
}

/** An instant that this commit has written must be one that its worker's clock has shown. */
const demandDated = (evidence: Evidence, actor: Actor, path: string, at: Date): void => {
  const latest = evidence.now() + actor.startedAt - actor.since
  demand(at.getTime() >= actor.startedAt && at.getTime() <= latest, rule, path, "is dated", at)
}

const judgeSeats = (evidence: Evidence, sale: ModelSale, commit: CommitView, actor: Actor): void => {
  const isChange = commit.actionOn(sale.id) === "changeBooking"
  for (const change of commit.to("bookings").filter(({ id }) => id === sale.id)) {
    const { path, before, after } = change
    demandKept(change, "customerId", "reference", "createdAt", "details", "noCard")
    if (!isChange) demandKept(change, "earliestStartsAt", "timeZone")
    if (before === undefined) {
      demandDated(evidence, actor, path, after.createdAt)
      demandHolds(change, { timeZone: evidence.read("listings", after.listingId)?.timeZone, paidMinor: 0 })
    }
    demand((after.status === "CANCELED") === Boolean(after.cancellation), rule, path, "cancellation")
    if (before?.cancellation) demandKept(change, "cancellation")
    else if (after.cancellation) demandDated(evidence, actor, path, after.cancellation.at)
  }
  for (const change of commit.to("holds").filter(({ id }) => id === sale.id)) {
    demandKept(change, "expiresAt", "orderFingerprint", "noCard", ...(isChange ? [] : ["paidForMinor"]))
    const lines = change.after.ticketLines.map(({ id, count, seats, priceMinor }) => [id, [count, seats, priceMinor]])
    const sold = Object.entries(sale.tickets).map(([id, count]) => [
      id,
      [count, sale.seatsPerTicket[id], sale.prices[id]],
    ])
    demand(
      isDeepStrictEqual(Object.fromEntries(lines), Object.fromEntries(sold)),
      rule,
      change.path,
      "should list",
      sold,
    )
  }
}

const judgePayment = (evidence: Evidence, sale: ModelSale, commit: CommitView, actor: Actor): void => {
  const isRetry = commit.actionOn(sale.id) === "operatorRetry"
  const saga = evidence.read("paymentSagas", sale.id)
  if (saga === undefined) return
  demand(saga.seatsDepartAt?.getTime() === sale.departsAt, rule, sale.id, "leaves at", new Date(sale.departsAt))
  demand(
    sale.status !== "PENDING" || Boolean(saga.nextCheckAt),
    "the sweeps finish what was left",
    sale.id,
    "is not due",
  )
  const cause = evidence.read("bookings", sale.id)?.cancellation?.cause
  demand(cause === undefined || cause === saga.cancelCause, "a cancellation gives its cause", sale.id, cause)
  for (const change of commit.to("paymentSagas").filter(({ id }) => id === sale.id)) {
    const { priceMinor: amountMinor, currency, feeMinor, account: stripeAccountId } = sale
    demandHolds(change, { amountMinor, currency, feeMinor, stripeAccountId })
    if (change.before === undefined) demandHolds(change, { nextCheckAt: evidence.read("holds", sale.id)?.expiresAt })
    if (commit.actionOn(sale.id) !== "operatorAccept") demandKept(change, "acceptedMinor")
    const [earlier = [], decisions = []] = [change.before?.moneyBack?.decisions, change.after.moneyBack?.decisions]
    demand(isDeepStrictEqual(decisions.slice(0, earlier.length), earlier), "decisions are only added to", sale.id)
  }
  for (const change of commit.to("paymentCaptureRequests").filter(({ id }) => id === sale.id)) {
    const { path, before, after } = change
    const isInTime = before !== undefined || after.state !== "REQUESTED" || actor.startedAt < sale.departsAt
    demand(isInTime, "nobody is charged after the departure", path, "is for a card that was first seen after it")
    if (isChanged(change, "lateCaptureApprovedAt")) {
      const isLate = (after.lateCaptureApprovedAt?.getTime() ?? 0) >= sale.earliestAt
      demand(
        isRetry && isLate && !actor.name.startsWith("bulk"),
        "nobody is charged after the departure",
        path,
        "is approved, and nobody has said so",
      )
    }
    const startsAgain = isRetry || fieldOf(before, "lastErrorCode") === "under_review"
    demand(startsAgain || after.attempts >= (before?.attempts ?? 0), "attempts are limited", path, "has forgotten some")
  }
  for (const change of commit.to("paymentRefunds").filter(({ after }) => after.sagaId === sale.id)) {
    const { path, before, after } = change
    demandHolds(change, { organizationId: sale.organizationId, currency: sale.currency })
    demandKept(change, "promiseId", "amountMinor", "createdAt")
    demandKept(
      change,
      ...["stripeRefundId", "madeAt", "seenAt", "failedAt"].filter((field) => fieldOf(before, field) !== null),
    )
    const isAtStripe = after.stripeRefundId !== null
    demand(isAtStripe || !/PENDING|SUCCEEDED/.test(after.state), "success only with the money taken", path)
    demand(isRetry || after.attempts >= (before?.attempts ?? 0), "attempts are limited", path, "has forgotten some")
    const { source, bearer } = sale.payment.ledger.promises.find(({ id }) => id === after.promiseId) ?? {}
    if (source !== undefined && after.borneBy !== null) demandHolds(change, { borneBy: bearer })
  }
}

/** Time that was held is forgotten only after a day, or when a card clears it, which it does once in a day. */
const judgeHolder = (evidence: Evidence, change: RawChange<RawDocuments["checkoutHolders"]>): void => {
  const [{ path, before, after }, remembered] = [change, "a customer's holds are remembered"]
  const expiresAt = evidence.read("holds", after.sagaId)?.expiresAt.getTime() ?? 0
  demand(after.forgetAt.getTime() === expiresAt + dayMs + hourMs, remembered, path)
  if (before === undefined) return
  if (isChanged(change, "clearedAt")) {
    const isDue = (after.clearedAt?.getTime() ?? 0) >= (before.clearedAt?.getTime() ?? 0) + dayMs
    const hasPaid = evidence.read("paymentCaptureRequests", before.sagaId) ?? evidence.intentOf(before.sagaId)?.received
    return demand(isDue && Boolean(hasPaid), remembered, path, "is cleared")
  }
  for (const { hour, heldMs } of before.usage) {
    const isKept = after.usage.some((each) => each.hour.getTime() === hour.getTime() && each.heldMs >= heldMs)
    demand(isKept || evidence.now() + mostSkewMs >= hour.getTime() + dayMs + hourMs, remembered, path, hour)
  }
}

export const judgeFields = (
  evidence: Evidence,
  sales: ReadonlyArray<ModelSale>,
  commit: CommitView,
  actor: Actor,
): void => {
  const touched = new Set([
    ...(["bookings", "holds", "paymentSagas", "paymentCaptureRequests"] as const).flatMap((name) =>
      commit.to(name).map(({ id }) => id),
    ),
    ...commit.to("paymentRefunds").map(({ after }) => after.sagaId),
  ])
  for (const sale of sales.filter(({ id }) => touched.has(id))) {
    judgeSeats(evidence, sale, commit, actor)
    judgePayment(evidence, sale, commit, actor)
  }
  for (const change of commit.to("checkoutHolders")) judgeHolder(evidence, change)
  for (const change of commit.to("listings"))
    demandKept(change, "organizationId", ...(change.before?.status === "DRAFT" ? [] : ["slug"]))
  for (const { path, after } of commit.to("experiences")) {
    demand((after.status === "PUBLISHED") === (after["withdrawnAt"] === null), rule, path, "withdrawnAt")
    const projectedAt = after["projectedAt"]
    demand(
      projectedAt instanceof Date && projectedAt.getTime() <= evidence.now() + mostSkewMs,
      rule,
      path,
      "projectedAt",
    )
  }
}
