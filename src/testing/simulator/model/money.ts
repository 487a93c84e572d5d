/** What each buyer should have paid and got back, and what the organization and the platform should each have kept. */
import type { FakeIntent, FakeRefund } from "../../../layers/stripe/fake/objects.ts"
import type { CommitView, Evidence } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, lostOn, type ModelSale, sum } from "./sale.ts"

const isOurs = (refund: FakeRefund): boolean => "refundId" in refund.metadata
const liveMinor = ({ status, amount }: FakeRefund): number => (status === "failed" ? 0 : amount)

const rowsOf = (evidence: Evidence, sale: ModelSale) =>
  evidence.list("paymentRefunds").filter(({ data }) => data.sagaId === sale.id)

/** Notes what the host has promised in this commit, and who bears each refund that the commit adds. */
export const notePromises = (evidence: Evidence, sale: ModelSale, commit: CommitView, actor: Actor): void => {
  const action = commit.actionOn(sale.id)
  const changes = commit.to("paymentRefunds").filter(({ after }) => after.sagaId === sale.id)
  const added = changes.filter(({ before }) => before === undefined)
  const requested = added.filter(({ after }) => after.state === "REQUESTED")
  const isHostRequest = commit.to("bookingOperations").some(({ after }) => after.sagaId === sale.id)
  const bear = (bearerOf: (index: number) => string | null): void =>
    requested.forEach(({ id }, index) => sale.bearers.set(id, bearerOf(index)))

  if (isHostRequest && !(action === "cancelBooking" && sale.isStormed)) {
    const recorded = requested[0]?.after
    const { refundMinor, borneBy } = actor.asked ?? {
      refundMinor: recorded?.amountMinor ?? 0,
      borneBy: recorded?.borneBy ?? null,
    }
    if (refundMinor === "all") sale.isPromisedAll = true
    else sale.promisedMinor += refundMinor
    if (action === "refundBooking" && recorded !== undefined) sale.plainRefunds.push(recorded.amountMinor)
    demand(
      refundMinor === "all" || refundMinor === (recorded?.amountMinor ?? 0),
      "a refund is for what was asked",
      sale.id,
      refundMinor,
    )
    bear(() => borneBy)
  } else if (action === "operatorRetry") {
    const repeated = changes.filter(({ before }) => before?.state === "FAILED")
    demand(
      requested.length <= repeated.length,
      "a refund is for what was asked",
      sale.id,
      "repeats one that did not fail",
    )
    bear((index) => sale.bearers.get(repeated[index]?.id ?? "") ?? null)
  } else {
    demand(
      requested.length === 0 || sale.isStormed,
      "a refund is for what was asked",
      sale.id,
      "has one that nobody asked for",
    )
    bear(() => "organization")
  }

  for (const { id, after } of added.filter((change) => !requested.includes(change))) {
    const atStripe = evidence.intentOf(sale.id)?.refunds.find((refund) => refund.id === after.stripeRefundId)
    sale.bearers.set(id, typeof atStripe?.reversalId === "string" ? "organization" : null)
    // A later Dashboard refund of exactly the amount of a stuck one stands in for it.
    const standsIn = ({ before, after: row }: (typeof changes)[number]): boolean =>
      /STALLED|FROZEN/.test(before?.state ?? "") &&
      row.state === "FAILED" &&
      row.amountMinor === after.amountMinor &&
      (atStripe?.created ?? 0) >= Math.floor(Number(row.createdAt) / 1000)
    if (changes.some(standsIn)) sale.givenUpMinor += after.amountMinor
  }
  if (requested.length === 0) return
  const totalMinor = sum(rowsOf(evidence, sale), ({ data }) => (data.state === "FAILED" ? 0 : data.amountMinor))
  const lostMinor = evidence.read("paymentSagas", sale.id)?.lostMinor ?? 0
  demand(
    totalMinor + lostMinor <= sale.priceMinor,
    "refunds never exceed what was paid",
    sale.id,
    totalMinor,
    "of",
    sale.priceMinor,
  )
}

/**
 * Notes what an operator's `recover`, `accept` or `release` has decided about the losses that were known at the time.
 */
export const noteDecisions = (evidence: Evidence, sale: ModelSale, action: string, commit: CommitView): void => {
  const bearer = action === "operatorRecover" ? "organization" : "platform"
  const lostMinor = evidence.read("paymentSagas", sale.id)?.lostMinor ?? 0
  if (bearer === "organization") sale.lost.organizationMinor += lostMinor - sale.lost.decidedMinor
  sale.lost.decidedMinor = lostMinor
  if (action === "operatorRelease") return
  // Before a booking is confirmed, `accept` is only about its amount, and the operator is asked again about the refunds.
  const isAboutAmount = action === "operatorAccept" && sale.status === "PENDING"
  for (const { id, data } of isAboutAmount ? [] : rowsOf(evidence, sale)) {
    if (sale.bearers.get(id) === null && (data.state === "PENDING" || data.state === "SUCCEEDED"))
      sale.bearers.set(id, bearer)
  }
  if (action !== "operatorAccept") return
  sale.givenUpMinor += sum(commit.to("paymentRefunds"), ({ after }) =>
    after.state === "FAILED" ? after.amountMinor : 0,
  )
  sale.mayBeWaived ||= sale.signals.includes("overdue debt")
  sale.wasAcceptedUnconfirmed ||= sale.status === "PENDING"
}

const bearerOf = (evidence: Evidence, sale: ModelSale, refund: FakeRefund): string | null => {
  const rowId =
    refund.metadata["refundId"] ?? rowsOf(evidence, sale).find(({ data }) => data.stripeRefundId === refund.id)?.id
  return sale.bearers.get(rowId ?? "") ?? null
}

/** That much of the payment, as a part of its transfer, which may be in another currency. */
const inTransfer = ({ transfer, received }: FakeIntent, amountMinor: number): number =>
  Math.floor(((transfer?.amount ?? 0) * Math.min(amountMinor, received)) / (received || 1))

/** What must hold of Stripe's books at every moment. */
export const judgeBooks = (evidence: Evidence, sale: ModelSale, intent: FakeIntent): void => {
  const { refunds } = intent
  const ours = refunds.filter(isOurs)
  demand(
    new Set(ours.map(({ metadata }) => metadata["refundId"])).size === ours.length,
    "no refund is paid twice",
    sale.id,
    ours,
  )
  // An operator may repeat a Dashboard refund that has failed.
  const mostMinor =
    sale.promisedMinor + sum(refunds, (refund) => (isOurs(refund) ? 0 : refund.amount - liveMinor(refund)))
  demand(
    sale.isPromisedAll || sale.isStormed || sum(ours, liveMinor) <= mostMinor,
    "no refund is paid twice",
    sale.id,
    ours,
    "exceed",
    mostMinor,
  )

  const wasRecovered = sale.actions.includes("operatorRecover")
  const isChargeable = (refund: FakeRefund): boolean => {
    const bearer = bearerOf(evidence, sale, refund)
    return isOurs(refund) ? bearer === "organization" || (wasRecovered && bearer === null) : wasRecovered
  }
  const chargeableMinor = sum(refunds.filter(isChargeable), liveMinor) + (wasRecovered ? lostOn(intent) : 0)
  sale.mostChargeableMinor = Math.max(sale.mostChargeableMinor, chargeableMinor)
  const takenMinor = sum(intent.transfer?.reversals ?? [], ({ amount, metadata }) =>
    "reversalId" in metadata ? amount : 0,
  )
  const dueMinor = inTransfer(intent, sale.mostChargeableMinor)
  demand(
    takenMinor <= dueMinor + refunds.length,
    "an organization pays only its share, once",
    sale.id,
    takenMinor,
    "exceeds",
    dueMinor,
  )
}

const judgeCustomer = (evidence: Evidence, sale: ModelSale, intent: FakeIntent): void => {
  const { refunds, received, refunded, disputes } = intent
  const fromDashboard = refunds.filter((refund) => !isOurs(refund)).map(({ amount }) => amount)
  // A charge for a booking that nobody was given goes back, unless an operator has said to keep it or it is in dispute.
  const cause = evidence.read("bookings", sale.id)?.cancellation?.cause
  const isUnearned = cause === "abandoned" || cause === "released"
  const isKept = isUnearned && sale.actions.includes("operatorAccept")
  const isInDispute = disputes.some(
    ({ status }) => status.endsWith("needs_response") || (isUnearned && status === "lost"),
  )
  const isOwedAll = sale.isPromisedAll || (!isKept && (sale.isStormed || isUnearned))
  const owedMinor = Math.min(
    received - lostOn(intent),
    isOwedAll ? Infinity : sale.promisedMinor + sum(fromDashboard, (amount) => amount),
  )
  const madeUpMinor = sum(refunds, ({ status, amount }) => {
    const equals = [...sale.plainRefunds, ...fromDashboard].filter((each) => each === amount)
    return status === "failed" && equals.length > 0 && refunds.filter((each) => each.amount === amount).length > 1
      ? amount
      : 0
  })
  const excusedMinor = sale.givenUpMinor + (isOwedAll && sale.isStormed ? 0 : madeUpMinor)
  demand(
    isInDispute || refunded + excusedMinor >= owedMinor,
    "every refund that was promised is sent",
    sale.id,
    "has",
    refunded,
    "of",
    owedMinor,
  )
}

const judgeOrganization = (evidence: Evidence, sale: ModelSale, intent: FakeIntent): void => {
  const { refunds, transfer, received, feeRefunded } = intent
  if (transfer === null) return
  const borneMinor = sum(refunds, (refund) =>
    bearerOf(evidence, sale, refund) === "organization" ? liveMinor(refund) : 0,
  )
  const dueMinor = inTransfer(intent, borneMinor + sale.lost.organizationMinor)
  // Each reversal is rounded by itself, so each may be a unit out.
  demand(
    sale.mayBeWaived || transfer.reversed + refunds.length >= dueMinor,
    "an organization pays its share",
    sale.id,
    transfer.reversed,
    "of",
    dueMinor,
  )
  const feeDueMinor = (Math.min(sale.feeMinor, received) * transfer.reversed) / transfer.amount
  demand(
    Math.abs(feeRefunded - feeDueMinor) <= transfer.reversals.length,
    "the fee goes back in proportion",
    sale.id,
    feeRefunded,
    "of",
    feeDueMinor,
  )
}

const judgeRecords = (evidence: Evidence, sale: ModelSale, intent: FakeIntent): void => {
  const [saga, booking] = [evidence.read("paymentSagas", sale.id), evidence.read("bookings", sale.id)]
  const rows = rowsOf(evidence, sale)
  const pairs = {
    refunded: [saga?.refundedMinor, intent.refunded],
    "refunded on the booking": [booking?.refundedMinor, intent.refunded],
    lost: [saga?.lostMinor, lostOn(intent)],
    reversed: [saga?.transfer?.reversedMinor, intent.transfer?.reversed ?? 0],
    "fee returned": [saga?.transfer?.feeRefundedMinor, intent.feeRefunded],
  }
  for (const [what, [stored = 0, atStripe]] of Object.entries(pairs)) {
    demand(stored === atStripe, "the stored amounts equal Stripe's", sale.id, what, "is", stored, "and not", atStripe)
  }
  for (const refund of intent.refunds) {
    const [row, ...others] = rows.filter(({ data }) => data.stripeRefundId === refund.id)
    demand(
      others.length === 0 && row?.data.state === refund.status.toUpperCase(),
      "the stored amounts equal Stripe's",
      refund,
    )
    const told = sale.announced.filter((id) => id === row?.id).length
    demand(
      told === 1 || (told === 0 && refund.status === "failed"),
      "the host is told once",
      refund.id,
      "booking.refund_sent",
    )
  }
}

/** What must hold of a payment once the sweeps have run and the operator has dealt with every incident. */
export const judgeMoney = (evidence: Evidence, sale: ModelSale, intent: FakeIntent): void => {
  judgeRecords(evidence, sale, intent)
  judgeCustomer(evidence, sale, intent)
  judgeOrganization(evidence, sale, intent)
}
