/**
 * What happens to a booking once it exists: changes of mind, the Dashboard, the banks, and an operator who does not
 * wait to be asked.
 */
import * as Effect from "effect/Effect"
import { minuteMs } from "../../../domain/base/time.ts"
import type { CommandInput } from "../../../domain/booking/input.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { cancelPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryPayment } from "../../../programs/operator/retry.ts"
import { reconcilePayments } from "../../../programs/settlement/reconcile-payments.ts"
import type { TestServices } from "../../world.ts"
import type { Dice } from "../platform/dice.ts"
import type { Deed, Platform } from "../platform/platform.ts"
import type { Bought } from "./buyers.ts"
import { beforeCapture, dashboardRefund, failures, openings, reversalByHand, turns, verdicts } from "./deeds.ts"
import { hostRequest } from "./host.ts"
import { remediesFor, runCommand } from "./operator.ts"

/** Some customers go on changing a booking that is confirmed, and some wait until its departure is leaving. */
export const rearrange = Effect.fnUntraced(function* (platform: Platform, sagaId: string): Effect.fn.Return<void> {
  const [dice, { model, time }] = [platform.diceOf(`customer ${sagaId}`), platform]
  yield* Effect.sleep(minuteMs)
  const sale = model.sales.get(sagaId)
  for (let times = 0; times < 3 && sale?.status === "CONFIRMED"; times++) {
    const isLeaving = sale.departsAt < time.now + 20 * minuteMs && dice.chance(0.6)
    if (isLeaving) yield* Effect.sleep(Math.max(0, sale.departsAt - time.now + dice.between(-minuteMs, 3 * minuteMs)))
    yield* hostRequest(platform, sagaId, isLeaving && dice.chance(0.4) ? "cancel" : "change")
  }
})

const staffDeed = (dice: Dice): Deed =>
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
  const dice = platform.diceOf(`bank ${id}`)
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
  const options = remediesFor(platform, sagaId, shown)
  if (options.length > 0) yield* runCommand(platform, sagaId, ...platform.diceOf(`operator ${sagaId}`).pick(options))
})

/** One thing, at a moment that is either in the middle of the capture or well after it. */
export const meddle = Effect.fnUntraced(function* (
  platform: Platform,
  { sagaId, paymentIntentId: id }: Bought,
): Effect.fn.Return<void> {
  const [dice, { weather }] = [platform.diceOf(`meddler ${sagaId}`), platform]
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
                does(dice.chance(0.6) ? staffDeed(dice) : opening()),
                dice.between(0, 12 * weather.slowestCallMs),
              ),
        ],
        { concurrency: 2 },
      ),
    () => does(isEarly ? dice.pick(beforeCapture) : staffDeed(dice)),
    () => does(isEarly ? dice.pick(beforeCapture) : opening()),
    () => platform.request("operator", dice.pick(commands)({ sagaId })),
  ]
  yield* dice.pick(moves)()
  if (dice.chance(0.3)) bankDecides(platform, id, 0.7)
  if (platform.model.evidence.read("paymentIncidents", sagaId)?.open !== true) return
  if (dice.chance(0.25)) yield* does(staffDeed(dice))
  if (dice.chance(0.4)) yield* endAProblem(platform, sagaId)
})
