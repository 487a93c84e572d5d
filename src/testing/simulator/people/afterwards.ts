/**
 * What happens to a booking once it exists: the host's requests, the Dashboard, the banks, and an operator who does not
 * wait to be asked.
 */
import * as Effect from "effect/Effect"
import { minuteMs } from "../../../domain/base/time.ts"
import type { CommandInput } from "../../../domain/booking/input.ts"
import type { BookingUpdate } from "../../../domain/results.ts"
import type { FakeStripe } from "../../../layers/stripe/fake/fake-stripe.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { acceptPayment, cancelPayment, recoverPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryPayment } from "../../../programs/operator/retry.ts"
import { cancelBooking } from "../../../programs/refunds/cancel-booking.ts"
import { changeBooking } from "../../../programs/refunds/change-booking.ts"
import { refundBooking } from "../../../programs/refunds/refund-booking.ts"
import { reconcilePayments } from "../../../programs/settlement/reconcile-payments.ts"
import type { TestServices } from "../../world.ts"
import { demand } from "../model/rule.ts"
import type { Asked } from "../model/sale.ts"
import type { Platform } from "../platform.ts"
import { askUntilAnswered } from "./ask.ts"
import type { Bought } from "./buyers.ts"
import { timetable } from "./sellers.ts"

/** The model is told what was asked, and the same request is sometimes made twice at once. */
const hostAsks = Effect.fnUntraced(function* (
  platform: Platform,
  sagaId: string,
  asked: Asked,
  program: Effect.Effect<BookingUpdate, unknown, TestServices>,
) {
  const clicks = platform.dice.chance(0.12) ? 2 : 1
  const answers = yield* Effect.replicateEffect(askUntilAnswered(platform, asked.kind, program, asked), clicks, {
    concurrency: clicks,
  })
  for (const { refund, booking } of answers.filter((answer) => answer !== null)) {
    const { evidence } = platform.model
    const isAtStripe =
      evidence.intentOf(sagaId)?.refunds.some(({ metadata }) => metadata["refundId"] === refund?.refundId) === true
    const isCanceled = booking === "CANCELED" && evidence.read("bookings", sagaId)?.status === "CANCELED"
    demand(
      (refund?.sent !== true || isAtStripe) && (asked.kind !== "cancel" || isCanceled),
      "the host is told the truth",
      sagaId,
      booking,
      refund,
    )
  }
})

const hostRequest = (platform: Platform, sagaId: string): Effect.Effect<void> => {
  const { dice, model } = platform
  const { priceMinor = 0, place, seatsPerTicket = {} } = model.sales.get(sagaId) ?? {}
  const key = `key-${dice.word()}`
  const borneBy = dice.chance(0.75) ? "organization" : "platform"
  const amountMinor = dice.pick([
    "all",
    700,
    dice.between(1, priceMinor + 1),
    Math.ceil(priceMinor * 0.6) || 1,
  ] as const)
  const refundMinor = dice.chance(0.3) ? 0 : amountMinor
  const kind = dice.pick(["refund", "refund", "cancel", "change"] as const)
  switch (kind) {
    case "refund":
      return hostAsks(
        platform,
        sagaId,
        { kind, refundMinor: amountMinor, borneBy },
        refundBooking({ sagaId, key, amountMinor, borneBy }),
      )
    case "cancel": {
      const cause = dice.pick(["customer", "organization", "platform"] as const)
      return hostAsks(
        platform,
        sagaId,
        { kind, refundMinor, borneBy, cause },
        cancelBooking({ sagaId, cause, refundMinor, borneBy }),
      )
    }
    case "change": {
      const when = dice.chance(0.75) ? dice.pick(timetable) : undefined
      const keeps =
        when === undefined || dice.chance(0.3)
          ? { ["adult" in seatsPerTicket ? "adult" : "standard"]: dice.pick([1, 1, 2]) }
          : undefined
      const back = dice.chance(0.6) ? 0 : amountMinor
      const asked: Asked = {
        kind,
        refundMinor: back,
        borneBy,
        ...(when && place && { moveTo: { ...place, ...when } }),
        ...(keeps && { keeps }),
      }
      return hostAsks(
        platform,
        sagaId,
        asked,
        changeBooking({ sagaId, key, ...when, tickets: keeps, refundMinor: back, borneBy }),
      )
    }
  }
}

type Deed = readonly [what: string, act: (stripe: FakeStripe, id: string) => unknown]

const dashboardDeeds: ReadonlyArray<Deed> = [
  ["captures", (stripe, id) => stripe.capture(id)],
  ["captures 500 of", (stripe, id) => stripe.capture(id, 500)],
  ["cancels", (stripe, id) => stripe.cancel(id)],
  ["lets lapse", (stripe, id) => stripe.expire(id)],
]

const refundDeeds: ReadonlyArray<Deed> = [
  ["refunds all of", (stripe, id) => stripe.refund(id)],
  ["refunds 300 of", (stripe, id) => stripe.refund(id, 300)],
  ["refunds 700, leaving the transfer, of", (stripe, id) => stripe.refund(id, 700, { reverseTransfer: false })],
  ["refunds all, leaving the transfer, of", (stripe, id) => stripe.refund(id, undefined, { reverseTransfer: false })],
]

const bankDeeds: ReadonlyArray<Deed> = [
  ["disputes", (stripe, id) => stripe.dispute(id)],
  ["disputes 400 of", (stripe, id) => stripe.dispute(id, { amount: 400 })],
  ["inquires about", (stripe, id) => stripe.dispute(id, { inquiry: true })],
]

const doAtStripe = (platform: Platform, who: string, [what, act]: Deed, id: string | null): Effect.Effect<void> =>
  Effect.sync(() => id !== null && platform.atStripe(who, `${what} ${id}`, (stripe) => act(stripe, id)))

/** The bank sends a refund back, or decides a dispute. */
export const bankDecides = (platform: Platform, id: string | null, failureRate: number): void => {
  if (id === null) return
  const { dice } = platform
  if (dice.chance(failureRate)) platform.atStripe("bank", `fails a refund of ${id}`, (stripe) => stripe.failRefund(id))
  const outcome = dice.pick(["won", "won", "lost", "lost", null] as const)
  if (outcome !== null)
    platform.atStripe("bank", `closes a dispute of ${id} as ${outcome}`, (stripe) => stripe.closeDispute(id, outcome))
}

const commands: ReadonlyArray<(input: CommandInput) => Effect.Effect<unknown, unknown, TestServices>> = [
  retryPayment,
  retryPayment,
  cancelPayment,
  acceptPayment,
  recoverPayment,
  releaseBooking,
  cancelCheckout,
]

/** One thing, at a moment that is either in the middle of the capture or well after it. */
export const meddle = Effect.fnUntraced(function* (
  platform: Platform,
  { sagaId, paymentIntentId: id }: Bought,
): Effect.fn.Return<void> {
  const { dice, weather } = platform
  const isEarly = dice.chance(0.3)
  yield* Effect.sleep(
    isEarly
      ? dice.between(0, dice.pick([2, 12]) * weather.slowestCallMs)
      : dice.between(20 * weather.slowestCallMs, 4 * minuteMs),
  )
  const host = () => hostRequest(platform, sagaId)
  const moves: ReadonlyArray<() => Effect.Effect<unknown>> = [
    host,
    host,
    // Two sweeps overlap with the request, so that three workers want to send the same refund and the same reversal.
    () => {
      for (const calls of [dice.between(5, 20), dice.between(15, 30)])
        platform.time.after(calls * weather.slowestCallMs, () =>
          platform.spawn("reconcile", Effect.ignore(reconcilePayments)),
        )
      return host()
    },
    () =>
      Effect.all(
        [
          host(),
          dice.chance(0.5)
            ? host()
            : Effect.delay(
                doAtStripe(platform, "dashboard", dice.pick([...refundDeeds, ...bankDeeds]), id),
                dice.between(0, 12 * weather.slowestCallMs),
              ),
        ],
        { concurrency: 2 },
      ),
    () => doAtStripe(platform, "dashboard", dice.pick(isEarly ? dashboardDeeds : refundDeeds), id),
    () => doAtStripe(platform, isEarly ? "dashboard" : "bank", dice.pick(isEarly ? dashboardDeeds : bankDeeds), id),
    () => platform.request("operator", dice.pick(commands)({ sagaId })),
  ]
  yield* dice.pick(moves)()
  if (dice.chance(0.3)) bankDecides(platform, id, 0.7)
})
