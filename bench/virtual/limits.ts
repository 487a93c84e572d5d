/** Each scenario at its full size, with its figures in words. */
import { minuteMs, secondMs } from "../../src/domain/base/time.ts"
import { largestCalendar, largestManifests } from "./memory.ts"
import {
  busyCatalogue,
  cancellations,
  crowdedDay,
  flashSale,
  lostWebhook,
  oneBooking,
  partRefund,
  refundBehindExpiries,
} from "./scenarios.ts"

const duration = (ms: number) =>
  ms < 2 * minuteMs ? `${(ms / secondMs).toFixed(1)} s` : `${(ms / minuteMs).toFixed(1)} min`

const listed = (counts: Record<string, number>) =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count === 0 ? [] : `${count} ${name}`))
    .join(", ") || "none"

const cost = ({ trips, reads, writes, stripe, rateLimited, ...operations }) =>
  `${stripe} Stripe calls (${listed(operations).replaceAll("stripe.", "")}), ${trips} round trips, ${reads} reads, ${writes} writes`

const pressure = (rateLimited: number, { failedWebhooks, webhooks }) =>
  `${rateLimited} calls got a 429, and ${failedWebhooks} of ${webhooks} webhook deliveries failed`

const sale = (ran) => [
  `${ran.held} holds, ${ran.soldOut} sold out, errors: ${listed(ran.errors)}; last answer after ${duration(ran.lastAnswerMs)}`,
  `${ran.lostSeats} seats lost; the same key again: ${listed(ran.repeats)}`,
  `${ran.confirmed} confirmed ${ran.allConfirmedMs === null ? "after an hour" : `in ${duration(ran.allConfirmedMs)}`}; ${pressure(ran.rateLimited, ran)}`,
]

const storm = ({ busiest, ...ran }) => [
  `${ran.allRefundedMs === null ? "Not all refunded in two hours" : `All refunded in ${duration(ran.allRefundedMs)}`}, at ${ran.refundsPerSecond.toFixed(1)} a second while any are being sent`,
  `Answered after ${duration(ran.answerMs)}, errors: ${listed(ran.errors)}; ${ran.unfinished} reported as unfinished, with ${ran.unrefundedAtAnswer} not yet refunded`,
  `Busiest second: ${busiest.onEndpoint} ${busiest.operation}, ${busiest.inAll} in all; ${pressure(ran.usage.rateLimited, ran)}`,
  cost(ran.usage),
]

const after = (done: string, ms: number | null, patienceMs: number) =>
  ms === null ? `Not ${done.toLowerCase()} after ${duration(patienceMs)}` : `${done} after ${duration(ms)}`

const memory = ({ isOutOfMemory, refusal, peakMiB, jsonMB }) => {
  if (isOutOfMemory) return "out of memory"
  return `${peakMiB.toFixed(0)} MiB at the peak, and ${refusal === undefined ? `${jsonMB.toFixed(1)} MB of JSON` : `refused: ${refusal}`}`
}

export const limits = {
  sale: {
    measure: "1,000 buyers in 2 s for 200 seats, on 13 instances",
    target: "200 holds, and no error",
    figures: () => sale(flashSale()),
  },
  full: {
    measure: "1,000 buyers in 2 s for 1,000 seats, on 13 instances",
    target: "No seat is lost to a 429. Whoever runs out of time keeps the hold, and the same key then works",
    figures: () => sale(flashSale({ seats: 1000 })),
  },
  booking: {
    measure: "One booking",
    target: "4 Stripe calls",
    figures: () => [cost(oneBooking()), `With webhooks that arrive at once: ${cost(oneBooking({ webhookMs: 0 }))}`],
  },
  refund: {
    measure: "One part refund, with its webhooks and what it adds to the later sweeps",
    target: "At most 5 Stripe calls and 16 round trips",
    figures: () => [cost(partRefund()), `With webhooks that arrive at once: ${cost(partRefund({ webhookMs: 0 }))}`],
  },
  hundredth: {
    measure: "A payment's hundredth refund",
    target: "No more than twice the first one's Stripe calls",
    figures: () => {
      const [first, last] = [partRefund(), partRefund({ nth: 100 })]
      return [cost(last), `${(last.stripe / first.stripe).toFixed(1)}x the first one's calls`]
    },
  },
  storm: {
    measure: "Ten departures of 20 bookings are canceled at once, on one instance",
    target: "Under Stripe's limits",
    figures: () => storm(cancellations({ departures: 10, bookings: 20 })),
  },
  cruise: {
    measure: "A departure of 2,000 bookings is canceled",
    target: "All refunded in 16.5 min. The call reports what is unfinished, and does not fail",
    figures: () => storm(cancellations()),
  },
  starved: {
    measure: "A refund is owed behind 7 abandoned checkouts a second",
    target: "Sent by the next sweep",
    figures: () => {
      const ran = refundBehindExpiries()
      return [
        `${after("Sent", ran.sentAfterMs, ran.patienceMs)}, ${ran.isSignalled ? "with an" : "with no"} open incident; ${ran.released} abandoned checkouts released`,
      ]
    },
  },
  backlog: {
    measure: "A new deployment, on an account with 10,000 other refund events a day, loses a webhook",
    target: "Found within 15 min",
    figures: () => {
      const ran = lostWebhook()
      return [`${after("Found", ran.foundAfterMs, ran.patienceMs)}, and ${ran.pages} pages of events`]
    },
  },
  catalogue: {
    measure: "20 sales a second for a minute, on the departure that the catalogue shows",
    target: "No trigger fails, and none takes over 5 s",
    figures: () =>
      [1, 4].map((instances) => {
        const ran = busyCatalogue({ instances })
        return `Triggers on ${instances}: ${ran.failed} of ${ran.triggers} failed, the slowest took ${duration(ran.slowestMs)}, ${ran.usage.trips} round trips; the catalogue ends ${ran.isCatalogueRight ? "right" : "wrong"}`
      }),
  },
  manifest: {
    measure: "A departure of 10, beside 10,000 other bookings that day",
    target: "Reads follow the departure's own bookings",
    figures: () => {
      const [alone, ran] = [crowdedDay({ others: 0 }), crowdedDay()]
      return [
        `listBookings: ${ran.manifestReads} reads, against ${alone.manifestReads} with no others`,
        `cancelDeparture: ${ran.cancelReads} reads, against ${alone.cancelReads} with no others; error: ${ran.cancelError ?? "none"}`,
      ]
    },
  },
  memory: {
    measure: "getAvailability and listBookings at their stated limits, with V8's heap held to 128 MiB",
    target: "They fit a 256 MiB function, or have limits or pages that do",
    figures: async () => {
      const calendars = async (idLength: number) =>
        (await largestCalendar({ idLength })).map(
          (ran) => `${ran.days} days of 288 departures, with 50 ticket ids of ${idLength} characters: ${memory(ran)}`,
        )
      const { large, small } = await largestManifests()
      return [
        ...(await calendars(100)),
        ...(await calendars(16)),
        `The manifest of 10,000 bookings with the largest details: ${memory(large)}`,
        `The manifest of 10 beside them: ${memory(small)}`,
      ]
    },
  },
}
