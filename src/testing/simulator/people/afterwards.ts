/**
 * What happens to a booking once it exists: the host's requests, the Dashboard, the banks, and an operator who does not
 * wait to be asked.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { minuteMs } from "../../../domain/base/time.ts"
import type { CommandInput } from "../../../domain/booking/input.ts"
import type { BookingUpdate } from "../../../domain/results.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { cancelPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryPayment } from "../../../programs/operator/retry.ts"
import { cancelBooking } from "../../../programs/refunds/cancel-booking.ts"
import { changeBooking } from "../../../programs/refunds/change-booking.ts"
import { refundBooking } from "../../../programs/refunds/refund-booking.ts"
import { reconcilePayments } from "../../../programs/settlement/reconcile-payments.ts"
import type { TestServices } from "../../world.ts"
import { demand } from "../model/rule.ts"
import type { Asked } from "../model/sale.ts"
import type { Deed, Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"
import type { Bought } from "./buyers.ts"
import { beforeCapture, dashboardRefund, failures, openings, reversalByHand, turns, verdicts } from "./deeds.ts"
import { runCommand, truthfulChoices } from "./operator.ts"
import { timetable } from "./sellers.ts"

/** The model is told what was asked, and the same request is sometimes made twice at once. */
export const hostAsks = Effect.fnUntraced(function* (
  platform: Platform,
  sagaId: string,
  asked: Asked,
  program: Effect.Effect<BookingUpdate, unknown, TestServices>,
  clicks: number = platform.dice.chance(0.12) ? 2 : 1,
): Effect.fn.Return<boolean> {
  const ask = askUntilAnswered(platform, asked.kind, program, asked, (reason) =>
    platform.model.afterRequestRefused(sagaId, asked, reason),
  )
  const answers = yield* Effect.replicateEffect(ask, clicks, { concurrency: clicks })
  for (const { refund, booking } of answers.filter((answer) => answer !== null)) {
    const { evidence } = platform.model
    const stripeId = evidence.read("paymentRefunds", refund?.refundId ?? "")?.stripeRefundId
    const isAtStripe = evidence.intentOf(sagaId)?.refunds.some(({ id }) => id === stripeId) === true
    const isCanceled = booking === "CANCELED" && evidence.read("bookings", sagaId)?.status === "CANCELED"
    demand(
      (refund?.sent !== true || isAtStripe) && (asked.kind !== "cancel" || isCanceled),
      "the host is told the truth",
      sagaId,
      booking,
      refund,
    )
  }
  const isDone = answers.some((answer) => answer !== null)
  if (isDone && asked.override === true) platform.count(`override: ${asked.kind}`)
  return isDone
})

const hostRequest = (platform: Platform, sagaId: string, kind: Asked["kind"]): Effect.Effect<boolean> => {
  const { dice, model } = platform
  const { priceMinor = 0, place, seatsPerTicket = {}, tickets = {} } = model.sales.get(sagaId) ?? {}
  const key = `key-${dice.word()}`
  const borneBy = dice.chance(0.75) ? "organization" : "platform"
  const amountMinor = dice.pick([
    "all",
    700,
    dice.between(1, priceMinor + 1),
    Math.ceil(priceMinor * 0.6) || 1,
  ] as const)
  const refundMinor = dice.chance(0.3) ? 0 : amountMinor
  const override = dice.chance(0.25)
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
        { kind, refundMinor, borneBy, cause, override },
        cancelBooking({ sagaId, cause, refundMinor, borneBy, override }),
      )
    }
    case "change": {
      const when = dice.chance(0.75) ? dice.pick(timetable) : undefined
      const type = "child" in tickets && dice.chance(0.4) ? "child" : "adult" in seatsPerTicket ? "adult" : "standard"
      const keeps = when === undefined || dice.chance(0.3) ? { [type]: dice.pick([1, 1, 2]) } : undefined
      const back = dice.chance(0.6) ? 0 : amountMinor
      const asked: Asked = {
        kind,
        refundMinor: back,
        borneBy,
        override,
        ...(when && place && { moveTo: { ...place, ...when } }),
        ...(keeps && { keeps }),
      }
      return hostAsks(
        platform,
        sagaId,
        asked,
        changeBooking({ sagaId, key, ...when, tickets: keeps, refundMinor: back, borneBy, override }),
      )
    }
  }
}

/** Some customers go on changing a booking that is confirmed, and some wait until its departure is leaving. */
export const rearrange = Effect.fnUntraced(function* (platform: Platform, sagaId: string): Effect.fn.Return<void> {
  const { dice, model, time } = platform
  yield* Effect.sleep(minuteMs)
  const sale = model.sales.get(sagaId)
  for (let times = 0; times < 3 && sale?.status === "CONFIRMED"; times++) {
    const isLeaving = sale.departsAt < time.now + 20 * minuteMs && dice.chance(0.6)
    if (isLeaving) yield* Effect.sleep(Math.max(0, sale.departsAt - time.now + dice.between(-minuteMs, 3 * minuteMs)))
    yield* hostRequest(platform, sagaId, isLeaving && dice.chance(0.4) ? "cancel" : "change")
  }
})

const staffDeed = ({ dice }: Platform): Deed =>
  dice.chance(0.25)
    ? reversalByHand(dice.pick([300, 700, undefined]))
    : dashboardRefund(
        dice.pick([300, 700, 700, undefined]),
        dice.chance(0.5),
        dice.pick(["pays_what_is_owed", "separate"]),
      )

/** The bank sends a refund back, or moves a dispute along. */
export const bankDecides = (platform: Platform, id: string | null, failureRate: number): void => {
  if (id === null) return
  const { dice } = platform
  if (dice.chance(failureRate)) platform.does(dice.chance(0.7) ? failures.fail : failures["fail-oldest"], id)
  for (const turn of Object.values(turns)) if (dice.chance(0.4)) platform.does(turn, id)
  if (dice.chance(0.7)) platform.does(dice.pick(Object.values(verdicts)), id)
}

/** These decide nothing about money, so they can be given at any moment. */
const commands: ReadonlyArray<(input: CommandInput) => Effect.Effect<unknown, unknown, TestServices>> = [
  retryPayment,
  retryPayment,
  cancelPayment,
  releaseBooking,
  cancelCheckout,
]

/** An operator ends one of the open problems, with the faults still on. */
export const endAProblem = Effect.fnUntraced(function* (platform: Platform, sagaId: string): Effect.fn.Return<void> {
  const shown = yield* platform.request("operator", inspectCheckout({ sagaId }))
  const problems = shown !== null && Result.isSuccess(shown) ? shown.success.problems : []
  // Questions about refunds are answered oldest first, since a later refund can pay only what an earlier one has left.
  const question = problems.find(({ reason }) => reason === "refund_unexplained")
  const inTurn = problems.filter((problem) => problem.reason !== "refund_unexplained" || problem === question)
  const options = inTurn.flatMap((problem) =>
    truthfulChoices(platform, sagaId, problem).map((choice) => [problem, choice] as const),
  )
  if (options.length > 0) yield* runCommand(platform, sagaId, ...platform.dice.pick(options))
})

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
  const host = () => hostRequest(platform, sagaId, dice.pick(["refund", "refund", "cancel", "change"] as const))
  const does = (deed: Deed) => Effect.sync(() => id !== null && platform.does(deed, id))
  const opening = () => dice.pick(Object.values(openings))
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
                does(dice.chance(0.6) ? staffDeed(platform) : opening()),
                dice.between(0, 12 * weather.slowestCallMs),
              ),
        ],
        { concurrency: 2 },
      ),
    () => does(isEarly ? dice.pick(beforeCapture) : staffDeed(platform)),
    () => does(isEarly ? dice.pick(beforeCapture) : opening()),
    () => platform.request("operator", dice.pick(commands)({ sagaId })),
  ]
  yield* dice.pick(moves)()
  if (dice.chance(0.3)) bankDecides(platform, id, 0.7)
  if (platform.model.evidence.read("paymentIncidents", sagaId)?.open !== true) return
  if (dice.chance(0.25)) yield* does(staffDeed(platform))
  if (dice.chance(0.4)) yield* endAProblem(platform, sagaId)
})
