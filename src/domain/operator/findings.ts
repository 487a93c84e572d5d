/** What `check` compares. Each function takes documents that were read as of one moment. */
import { type Booking, type BookingStatus, type Fee, type Hold, isSameSeats } from "../booking/documents.ts"
import type { Day } from "../inventory/documents.ts"
import { isConsistent } from "../inventory/ledger.ts"
import type { Saga } from "../payment/documents.ts"
import type { Intent } from "../payment/intent.ts"
import { examine, type Verdict } from "../payment/proof.ts"
import { type Existing, type Found, pathOf, readable, type Snapshot } from "../store/collection.ts"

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

export const damageFinding = (snapshot: Snapshot<unknown>): Finding => ({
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
          path: pathOf(day.ref),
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
  const { holdStatuses, feeRow } = expectedOf[status]
  const path = pathOf(booking.ref)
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

const agreesWithStripe = ({ status, amountMinor }: Booking, { _tag }: Verdict, intent: Intent): boolean => {
  switch (status) {
    case "PENDING":
      return _tag === "Waiting" || _tag === "Capturable" || _tag === "UnderReview" || _tag === "Unknown"
    case "CONFIRMED":
      // A part refund or a dispute leaves a confirmed booking standing.
      return (_tag === "Paid" || _tag === "Irregular") && intent.receivedMinor >= amountMinor
    case "CANCELED":
      // An operator may have released the booking because its money was lost to a dispute.
      return _tag === "Canceled" || _tag === "Refunded" || _tag === "Waiting" || intent.disputed
    case "REFUNDED":
      return _tag === "Refunded"
  }
}

export const stripeFindings = (booking: Found<Booking>, saga: Found<Saga>, intent: Intent): ReadonlyArray<Finding> => {
  if (agreesWithStripe(booking.value, examine(intent, saga), intent)) return []
  const { status, amountMinor } = booking.value
  const detail = `is ${status} at ${amountMinor}, and Stripe says ${intent.status}, ${intent.receivedMinor} received and ${intent.refundedMinor} refunded`
  return [{ kind: "stripe_mismatch", path: pathOf(booking.ref), detail }]
}
