/** What `check` compares. Each function takes documents that were read as of one moment. */
import * as Result from "effect/Result"
import { changesOf } from "../booking/changes.ts"
import { type CardCheckout, isUndecided } from "../booking/checkout-state.ts"
import { decide } from "../booking/decide.ts"
import { type Booking, type BookingStatus, type Fee, type Hold, isSameSeats } from "../booking/documents.ts"
import { isNews, writesOf } from "../booking/writes.ts"
import type { Day } from "../inventory/documents.ts"
import { isConsistent } from "../inventory/ledger.ts"
import type { Stamp } from "../journal.ts"
import { latestReason } from "../payment/incident.ts"
import type { Intent } from "../payment/intent.ts"
import { examine, isAuthorized, type Verdict } from "../payment/proof.ts"
import type { Moment } from "../policy.ts"
import type { CheckReport } from "../results.ts"
import { documentPath, type Existing, readable, type Snapshot } from "../store/collection.ts"

export const findingKinds = [
  "counter_mismatch",
  "fee_mismatch",
  "hold_mismatch",
  "catalog_stale",
  "catalog_refused",
  "stripe_mismatch",
  "stripe_unreadable",
  "record_damaged",
] as const

export type Finding = CheckReport["findings"][number]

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
      // A part refund or a dispute leaves a confirmed booking standing.
      return _tag === "Paid" || _tag === "Irregular"
    case "CANCELED":
      // A cancellation may keep some or all of the money. If it should not have, there is an incident.
      return !isAuthorized(verdict)
    case "REFUNDED":
      return _tag === "Refunded"
  }
}

/** Whether settling on this intent would record anything about its money. */
const isBehindStripe = (checkout: CardCheckout, intent: Intent, moment: Moment, stamp: Stamp): boolean => {
  if (intent.status !== "succeeded") return false
  const decision = decide(checkout, { _tag: "StripeReported", intent, departsAt: null, isOurDoing: false }, moment)
  if (Result.isFailure(decision)) return true
  const changes = changesOf(checkout, decision.success, moment)
  // A reversal that is due to be tried again is work in hand, and not a mismatch.
  const { recovery = null, reversalCount = 0 } = checkout.moneyBack ?? {}
  const inHand = changes.moneyBack && recovery ? { moneyBack: { ...changes.moneyBack, recovery, reversalCount } } : {}
  return isNews(writesOf(checkout, { ...changes, ...inHand }, stamp))
}

/** Each finding names the command that puts it right. */
export const stripeFindings = (
  checkout: CardCheckout,
  intent: Intent,
  moment: Moment,
  stamp: Stamp,
): ReadonlyArray<Finding> => {
  const { bookingStatus, incident, stored } = checkout
  const finding = (detail: string): ReadonlyArray<Finding> => [
    { kind: "stripe_mismatch", path: documentPath(stored.booking.ref), detail },
  ]
  const agrees = agreesWithStripe(bookingStatus, examine(intent, checkout.saga))
  // An open dispute has moved no money for good, so it is a mismatch only while it keeps the booking from being
  // confirmed.
  const waits =
    incident.paymentOpen ||
    incident.troubles.some(({ open, reason }) => open && (reason !== "disputed" || isUndecided(bookingStatus)))
  if (waits && (!agrees || intent.status === "succeeded"))
    return finding(`has an open incident (${latestReason(incident)}); run inspect`)
  if (agrees && !isBehindStripe(checkout, intent, moment, stamp)) return []
  return finding(
    `is ${bookingStatus}, and Stripe says ${intent.status}, ${intent.receivedMinor} received and ${intent.refundedMinor} refunded; run retry`,
  )
}
