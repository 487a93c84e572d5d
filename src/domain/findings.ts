/** What `check` compares. Each function takes documents that were read as of one moment. */
import type { Day } from "./catalog/documents.ts"
import { isConsistent } from "./catalog/ledger.ts"
import type { Booking, Fee, Hold, Saga } from "./payments/documents.ts"
import type { Intent } from "./payments/intent.ts"
import { examine, type Verdict } from "./payments/proof.ts"
import { type Existing, type Found, pathOf, readable, type Snapshot } from "./store/collection.ts"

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

export interface Finding {
  readonly kind: (typeof findingKinds)[number]
  readonly path: string
  readonly detail: string
}

export const damaged = (snapshot: Snapshot<unknown>): Finding => ({
  kind: "record_damaged",
  path: pathOf(snapshot.ref),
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
  if (day._tag === "Undecodable") return [damaged(day)]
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
          path: pathOf(day.ref),
          detail: `${time} ${stored}; its holds come to ${held} held and ${booked} booked`,
        },
      ]
    },
  )
}

const holdStatusesOf = {
  PENDING: ["HELD", "AUTHORIZED"],
  CONFIRMED: ["BOOKED"],
  CANCELED: ["RELEASED"],
  REFUNDED: ["RELEASED"],
}

export const bookingFindings = (
  booking: Snapshot<Booking>,
  hold: Snapshot<Hold>,
  fee: Snapshot<Fee>,
): ReadonlyArray<Finding> => {
  if (booking._tag !== "Found") return [damaged(booking)]
  if (hold._tag !== "Found") return [damaged(hold)]
  if (fee._tag === "Undecodable") return [damaged(fee)]
  const { status } = booking.value
  const path = pathOf(booking.ref)
  const findings: Array<Finding> = []
  if (!holdStatusesOf[status].includes(hold.value.status)) {
    findings.push({ kind: "hold_mismatch", path, detail: `is ${status}, and its hold is ${hold.value.status}` })
  }
  if (status === (fee._tag === "Missing" ? "CONFIRMED" : "PENDING")) {
    findings.push({
      kind: "fee_mismatch",
      path,
      detail: `is ${status}, and has ${fee._tag === "Missing" ? "no" : "a"} fee row`,
    })
  }
  return findings
}

const agreesWith: Readonly<Record<Booking["status"], ReadonlyArray<Verdict["_tag"]>>> = {
  PENDING: ["Waiting", "Capturable", "UnderReview", "Unknown"],
  CONFIRMED: ["Paid", "Irregular"],
  CANCELED: ["Canceled", "Refunded", "Waiting", "Capturable", "UnderReview"],
  REFUNDED: ["Refunded"],
}

export const stripeFindings = (booking: Found<Booking>, saga: Saga, intent: Intent): ReadonlyArray<Finding> => {
  const { status, amountMinor } = booking.value
  // A part refund or a dispute leaves a confirmed booking standing; a released one may have been lost to a dispute.
  const agrees = agreesWith[status].includes(examine(intent, saga)._tag) || (status === "CANCELED" && intent.disputed)
  if (agrees && (status !== "CONFIRMED" || intent.receivedMinor >= amountMinor)) return []
  const detail = `is ${status} at ${amountMinor}, and Stripe says ${intent.status}, ${intent.receivedMinor} received and ${intent.refundedMinor} refunded`
  return [{ kind: "stripe_mismatch", path: pathOf(booking.ref), detail }]
}
