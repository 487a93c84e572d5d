/** What `check` compares. Each function takes documents that were read as of one moment. */
import { isDeepStrictEqual } from "node:util"
import * as Result from "effect/Result"
import { describeAmount } from "../base/currency.ts"
import type { Moment } from "../base/policy.ts"
import {
  type CardCheckout,
  type CheckoutState,
  isUndecided,
  moneyBackOf,
  paidMinorOf,
} from "../booking/checkout-state.ts"
import { type Booking, type BookingStatus, type Fee, type Hold, isSameSeats } from "../booking/documents.ts"
import { onStripeReport } from "../booking/on-stripe-report.ts"
import type { Day } from "../inventory/documents.ts"
import { isConsistent } from "../inventory/ledger.ts"
import type { MoneyBack } from "../money/money-back.ts"
import { balancesOf } from "../money/account.ts"
import { leadingReason } from "../payment/incident.ts"
import type { Intent } from "../payment/intent.ts"
import { examine, isAuthorized, type Verdict } from "../payment/proof.ts"
import { documentPath, type Existing, readable, type Snapshot } from "../store/collection.ts"
import { isMoneyProblem, problemsOf } from "./problems.ts"

export const findingKinds = [
  "counter_mismatch",
  "fee_mismatch",
  "hold_mismatch",
  "catalog_stale",
  "catalog_refused",
  "stripe_mismatch",
  "stripe_unreadable",
  "money_owed",
  "needs_review",
  "record_damaged",
] as const

export interface Finding {
  readonly kind: (typeof findingKinds)[number]
  readonly path: string
  readonly detail: string
}

export const damageFinding = (snapshot: Snapshot<unknown>): Finding => ({
  kind: "record_damaged",
  path: documentPath(snapshot.ref),
  detail: snapshot._tag === "Missing" ? "is missing" : "does not have the documented shape",
})

/** The seats that holds account for, by date and then by start time. */
export type Tally = Map<string, Map<string, { held: number; booked: number }>>

export const addToTally = (tally: Tally, holds: ReadonlyArray<Existing<Hold>>): Tally => {
  for (const hold of holds) {
    if (hold._tag !== "Found" || hold.value.status === "RELEASED") continue
    const { date, startTime, status, quantity } = hold.value
    const times = tally.get(date) ?? new Map<string, { held: number; booked: number }>()
    const seats = times.get(startTime) ?? { held: 0, booked: 0 }
    seats[status === "BOOKED" ? "booked" : "held"] += quantity
    tally.set(date, times.set(startTime, seats))
  }
  return tally
}

export const counterFindings = (day: Snapshot<Day>, tally: Tally): ReadonlyArray<Finding> => {
  if (day._tag === "Undecodable") return [damageFinding(day)]
  const departures = readable(day).departures ?? []
  const times = tally.get(day.ref.id)
  return [...new Set([...departures.map(({ startTime }) => startTime), ...(times?.keys() ?? [])])].flatMap(
    (time): ReadonlyArray<Finding> => {
      const departure = departures.find(({ startTime }) => startTime === time)
      const { held, booked } = times?.get(time) ?? { held: 0, booked: 0 }
      if (departure?.held === held && departure.booked === booked && isConsistent(departure)) return []
      const stored =
        departure === undefined
          ? "is not there"
          : `counts ${departure.held} held and ${departure.booked} booked of ${departure.capacity}`
      return [
        {
          kind: "counter_mismatch",
          path: documentPath(day.ref),
          detail: `${time} ${stored}; its holds come to ${held} held and ${booked} booked`,
        },
      ]
    },
  )
}

interface Expected {
  readonly holdStatuses: ReadonlyArray<Hold["status"]>
  /** A booking that has ended has a fee row only if it was confirmed on the way, so either is right for it. */
  readonly feeRow: "required" | "forbidden" | "either"
}

const expectedOf: Readonly<Record<BookingStatus, Expected>> = {
  PENDING: { holdStatuses: ["HELD", "AUTHORIZED"], feeRow: "forbidden" },
  CONFIRMED: { holdStatuses: ["BOOKED"], feeRow: "required" },
  CANCELED: { holdStatuses: ["RELEASED"], feeRow: "either" },
  REFUNDED: { holdStatuses: ["RELEASED"], feeRow: "either" },
}

export const bookingFindings = (
  booking: Snapshot<Booking>,
  hold: Snapshot<Hold>,
  fee: Snapshot<Fee>,
): ReadonlyArray<Finding> => {
  if (booking._tag !== "Found") return [damageFinding(booking)]
  if (hold._tag !== "Found") return [damageFinding(hold)]
  if (fee._tag === "Undecodable") return [damageFinding(fee)]
  const { status } = booking.value
  const { holdStatuses, feeRow: ifByCard } = expectedOf[status]
  const feeRow = (hold.value.noCard ?? null) === null ? ifByCard : "forbidden"
  const path = documentPath(booking.ref)
  const findings: Array<Finding> = []
  if (!holdStatuses.includes(hold.value.status)) {
    findings.push({ kind: "hold_mismatch", path, detail: `is ${status}, and its hold is ${hold.value.status}` })
  }
  if (!isSameSeats(hold.value, booking.value)) {
    findings.push({ kind: "hold_mismatch", path, detail: "names other seats than its hold does" })
  }
  if (feeRow === (fee._tag === "Missing" ? "required" : "forbidden")) {
    findings.push({
      kind: "fee_mismatch",
      path,
      detail: `is ${status}, and has ${fee._tag === "Missing" ? "no" : "a"} fee row`,
    })
  }
  return findings
}

const agreesWithStripe = (status: BookingStatus, verdict: Verdict): boolean => {
  const { _tag } = verdict
  switch (status) {
    case "PENDING":
      return _tag === "Waiting" || _tag === "Capturable" || _tag === "UnderReview" || _tag === "Unknown"
    case "CONFIRMED":
      // A part refund or a dispute leaves a confirmed booking standing, and so does any refund for a change.
      return _tag === "Paid" || _tag === "Irregular" || _tag === "Refunded"
    case "CANCELED":
      // A cancellation may keep some or all of the money. If it should not have, there is an incident.
      return !isAuthorized(verdict)
    case "REFUNDED":
      return _tag === "Refunded"
  }
}

/** The booking is what an operator knows a payment by, if it has one. */
export const pathOf = ({ reservation, stored }: CheckoutState): string =>
  documentPath(reservation === null ? stored.saga.ref : stored.booking.ref)

/** What the record of a payment's money shows by itself: damage, and what an older release left in doubt. */
export const recordFindings = (checkout: CheckoutState): ReadonlyArray<Finding> => {
  if (checkout._tag === "Damaged")
    return [
      {
        kind: "record_damaged",
        path: checkout.damage.field ?? "",
        detail: "is missing, or does not have the documented shape",
      },
    ]
  if (checkout._tag === "WithoutCard") return []
  return problemsOf(checkout)
    .filter((problem) => isMoneyProblem(problem) && problem.isQuiet)
    .map(({ key, amountMinor }) => ({
      kind: "needs_review",
      path: pathOf(checkout),
      detail: `has ${key}, for ${describeAmount(amountMinor ?? 0, checkout.saga.value.currency)}; run inspect`,
    }))
}

/** What a record says of Stripe's refunds and disputes. */
const copiedIn = ({ refunds, books }: MoneyBack): unknown => [
  refunds.flatMap(({ stripeRefundId, state, lastErrorCode }) =>
    stripeRefundId === null ? [] : [stripeRefundId, state, lastErrorCode],
  ),
  books.disputes.map(({ id, state, lostMinor, round }) => [id, state, lostMinor, round]),
]

/** Whether settling on this intent would record anything about its money, or would end its booking. */
const isBehindStripe = (checkout: CardCheckout, intent: Intent, moment: Moment): boolean => {
  if (intent.status !== "succeeded") return false
  const decided = onStripeReport(checkout, { intent }, moment)
  if (Result.isFailure(decided)) return true
  const { name = checkout.bookingStatus, moneyBack = moneyBackOf(checkout), incident } = decided.success
  const { refundedMinor, transfer } = checkout.saga.value
  const paidMinor = paidMinorOf(checkout, checkout.moneyBack)
  const stored = [paidMinor, refundedMinor ?? 0, transfer?.reversedMinor ?? 0, transfer?.feeRefundedMinor ?? 0]
  const { reversedMinor = 0, feeRefundedMinor = 0 } = intent.books?.transfer ?? {}
  return (
    name !== checkout.bookingStatus ||
    (incident?.unsent.length ?? 0) > 0 ||
    !isDeepStrictEqual(stored, [intent.receivedMinor, intent.refundedMinor, reversedMinor, feeRefundedMinor]) ||
    !isDeepStrictEqual(copiedIn(moneyBackOf(checkout)), copiedIn(moneyBack))
  )
}

const feeFindings = ({ stored: { fee } }: CardCheckout, { feeMinor, currency }: Intent): ReadonlyArray<Finding> => {
  if (fee._tag !== "Found" || (fee.value.amountMinor === feeMinor && fee.value.currency === currency)) return []
  const detail = `says ${fee.value.amountMinor} ${fee.value.currency}, and Stripe took ${feeMinor} ${currency}`
  return [{ kind: "fee_mismatch", path: documentPath(fee.ref), detail }]
}

const paymentFindings = (checkout: CardCheckout, intent: Intent, moment: Moment): ReadonlyArray<Finding> => {
  const { bookingStatus, incident } = checkout
  const finding = (kind: Finding["kind"], detail: string): ReadonlyArray<Finding> => [
    { kind, path: pathOf(checkout), detail },
  ]
  const agrees = agreesWithStripe(bookingStatus, examine(intent, checkout.saga))
  // An open dispute has moved no money for good, so it is a mismatch only while it keeps a booking from being confirmed.
  const waits =
    incident.paymentOpen ||
    incident.blockedBy !== null ||
    incident.problems.some(({ open, reason }) => open && (reason !== "disputed" || isUndecided(bookingStatus)))
  if (waits && (!agrees || intent.status === "succeeded"))
    return finding("stripe_mismatch", `has an open incident (${leadingReason(incident)}); run inspect`)
  if (!agrees || isBehindStripe(checkout, intent, moment)) {
    const amounts = `${intent.receivedMinor} received and ${intent.refundedMinor} refunded`
    return finding(
      "stripe_mismatch",
      `is ${bookingStatus}, and is behind Stripe, which says ${intent.status}, ${amounts}; run retry`,
    )
  }
  const { owedToCustomerMinor, owedByOrganizationMinor } = balancesOf(moneyBackOf(checkout))
  const isSquare = owedToCustomerMinor === 0 && owedByOrganizationMinor === 0
  return isSquare || problemsOf(checkout).length > 0
    ? []
    : finding(
        "money_owed",
        `owes its customer ${owedToCustomerMinor}, and its organization owes ${owedByOrganizationMinor}`,
      )
}

export const stripeFindings = (checkout: CardCheckout, intent: Intent, moment: Moment): ReadonlyArray<Finding> => [
  ...paymentFindings(checkout, intent, moment),
  ...feeFindings(checkout, intent),
]
