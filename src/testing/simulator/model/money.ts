/** What must hold of a payment's money once the sweeps have run. Every comparison goes in both directions. */
import { type Books, isOpen, lostOn, roundingOf, sum } from "./books.ts"
import type { Evidence, RawInspection } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { ModelSale } from "./sale.ts"

/** Sums of amounts that were converted from another currency are not whole numbers. */
const isNear = (books: Books, a: number, b: number): boolean => Math.abs(a - b) <= roundingOf(books)

const disputeOn = (books: Books): string | null =>
  books.disputes.some(isOpen) ? "open" : lostOn(books) > 0 ? "lost" : null

export const judgeRecords = (evidence: Evidence, sale: ModelSale, books: Books): void => {
  const [saga, booking] = [evidence.read("paymentSagas", sale.id), evidence.read("bookings", sale.id)]
  const pairs = {
    paid: [booking?.paidMinor, books.received],
    refunded: [saga?.refundedMinor ?? 0, books.refunded],
    "refunded on the booking": [booking?.refundedMinor ?? 0, books.refunded],
    lost: [saga?.lostMinor ?? 0, lostOn(books)],
    dispute: [booking?.dispute ?? null, disputeOn(books)],
    reversed: [saga?.transfer?.reversedMinor ?? 0, books.transfer?.reversed ?? 0],
    "fee returned": [saga?.transfer?.feeRefundedMinor ?? 0, books.feeRefunded],
  }
  for (const [what, [stored, atStripe]] of Object.entries(pairs)) {
    demand(stored === atStripe, "the stored amounts equal Stripe's", sale.id, what, "is", stored, "and not", atStripe)
  }
  for (const refund of books.refunds) {
    const [row, ...others] = evidence.list("paymentRefunds").filter(({ data }) => data.stripeRefundId === refund.id)
    const state = refund.status === "requires_action" ? "PENDING" : refund.status.toUpperCase()
    const isSame = row?.data.state === state && row.data.amountMinor === refund.amount
    demand(others.length === 0 && isSame, "the stored amounts equal Stripe's", refund)
    const told = sale.announced.filter((id) => id === row?.id).length
    const isToldOnce = told === 1 || (told === 0 && refund.status === "failed")
    demand(isToldOnce, "the host is told once", refund.id, "booking.refund_sent")
  }
}

/** The package's balances, while it has no question about what a refund meant. */
export const judgeBalances = (evidence: Evidence, sale: ModelSale, books: Books, { balances }: RawInspection): void => {
  const { ledger } = sale.payment
  const owedMinor = ledger.owedToCustomer(books)
  for (const shown of [balances.owedToCustomerMinor, evidence.read("bookings", sale.id)?.refundOwedMinor])
    demand(shown === owedMinor, "the balances are right", sale.id, "owes the customer", owedMinor, "and not", shown)
  const [debtMinor, shown] = [ledger.owedByOrganization(books), balances.owedByOrganizationMinor]
  demand(isNear(books, shown, debtMinor), "the balances are right", sale.id, "is owed", debtMinor, "and not", shown)
}

/** A payment with no open problem. `shown` is what `inspect` says of it, if it was asked. */
export const judgeSquare = (sale: ModelSale, books: Books, shown: RawInspection | null): void => {
  const { ledger } = sale.payment
  const owedMinor = ledger.owedToCustomer(books)
  demand(owedMinor === 0, "the customer has what they were promised", sale.id, "is short of", owedMinor)
  for (const { promise, paidMinor } of ledger.standings(books)) {
    const mostMinor = promise.amountMinor - promise.givenUpMinor
    demand(paidMinor <= mostMinor, "no refund is paid twice", sale.id, "has had", paidMinor, "of", mostMinor)
  }
  const debtMinor = ledger.owedByOrganization(books)
  const rule = debtMinor > 0 ? "an organization pays its share" : "an organization pays only its share, once"
  demand(isNear(books, debtMinor, 0), rule, sale.id, "has a balance of", debtMinor)
  if (shown === null || books.disputes.some(isOpen)) return
  const goneMinor = books.refunded + lostOn(books) + sum(ledger.promises, (each) => each.elsewhereMinor)
  const [borneMinor, shownMinor] = [
    goneMinor - ledger.takenFromOrganization(books),
    shown.balances.borneByPlatformMinor,
  ]
  const isRight = isNear(books, shownMinor, borneMinor)
  demand(isRight, "the balances are right", sale.id, "costs the platform", borneMinor, "and not", shownMinor)
}

export const judgeFee = (sale: ModelSale, { transfer, received, feeRefunded, feeExchange }: Books): void => {
  if (transfer === null) return
  const feeMinor = Math.round(Math.min(sale.feeMinor, received) * (feeExchange?.rate ?? 1))
  const dueMinor = (feeMinor * transfer.reversed) / transfer.amount
  const isInProportion = Math.abs(feeRefunded - dueMinor) <= transfer.reversals.length
  demand(isInProportion, "the fee goes back in proportion", sale.id, feeRefunded, "of", dueMinor)
}

/** A booking is REFUNDED once the refunds reach what was paid, unless it was a change that promised the last of it. */
export const judgeStatus = ({ id, status, payment }: ModelSale, books: Books): void => {
  const isWhole = books.refunded === books.received
  const last = payment.ledger.standings(books).findLast(({ paidMinor }) => paidMinor > 0)?.promise
  const mayStay = !isWhole || payment.isUnclear || last?.source === "change"
  const mayEnd = isWhole && (payment.isUnclear || last?.source !== "change")
  const isRight = status === "CANCELED" || (status === "REFUNDED" ? mayEnd : mayStay)
  demand(isRight, "every checkout ends as promised", id, "is", status, "with", books.refunded, "refunded")
}
