/** The operator, who comes once the faults have stopped, and does what `status` and `inspect` say. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { hourMs, minuteMs } from "../../../domain/base/time.ts"
import type { Advice } from "../../../domain/operator/advice.ts"
import { rebuildCatalog } from "../../../programs/catalog/rebuild-catalog.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { listIncidents } from "../../../programs/operator/list-incidents.ts"
import { acceptPayment, cancelPayment, recoverPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryPayment } from "../../../programs/operator/retry.ts"
import { refundBooking } from "../../../programs/refunds/refund-booking.ts"
import type { TestServices } from "../../world.ts"
import { BrokenRule, demand } from "../model/rule.ts"
import type { Asked } from "../model/sale.ts"
import type { Platform } from "../platform.ts"

const rule = "inspect's advice closes an incident"

/** Runs a command that has no excuse to fail. */
export const operate = Effect.fnUntraced(function* <A, E>(
  platform: Platform,
  program: Effect.Effect<A, E, TestServices>,
  asked: Asked | null = null,
): Effect.fn.Return<A> {
  const result = yield* platform.request("operator", program, asked, hourMs)
  if (result !== null && Result.isSuccess(result)) return result.success
  throw new BrokenRule(rule, `A command failed: ${String(result?.failure)}`)
})

const follow = (
  platform: Platform,
  command: NonNullable<Advice["command"]>,
  sagaId: string,
): Effect.Effect<unknown> => {
  if (command !== "refund") {
    const program = {
      retry: retryPayment,
      cancel: cancelPayment,
      accept: acceptPayment,
      release: releaseBooking,
      recover: recoverPayment,
    }[command]
    return operate<unknown, unknown>(platform, program({ sagaId }))
  }
  const asked = { kind: "refund", refundMinor: "all", borneBy: "organization" } as const
  return operate(platform, refundBooking({ sagaId, key: `key-${platform.dice.word()}`, amountMinor: "all" }), asked)
}

/** Takes one step for one payment. A payment can have several troubles, and each may need a step of its own. */
const takeStep = Effect.fnUntraced(function* (platform: Platform, sagaId: string) {
  const { advice, stripe, incidentOpen } = yield* operate(platform, inspectCheckout({ sagaId }))
  if (!incidentOpen) return
  const { first, command, why } = advice
  platform.timeline.note("operator", () => `inspect ${sagaId}: ${why}`)
  platform.count(`advice: ${first === null ? "" : `${first}, then `}${command}`)
  if (command === null || first === "repair") throw new BrokenRule(rule, `${sagaId}: ${why}`)

  const id = stripe?.id ?? ""
  if (first === "wait") {
    // Reconciliation goes on while the operator waits, and may be what they are waiting for.
    yield* Effect.sleep(25 * hourMs)
    platform.fire("reconcile")
    yield* Effect.sleep(minuteMs)
    return yield* platform.request("operator", retryPayment({ sagaId }))
  }
  if (first === "capture_in_dashboard" || first === "review_in_dashboard") {
    platform.atStripe("operator", `${first} ${id}`, (fake) =>
      first === "capture_in_dashboard" ? fake.capture(id) : fake.approveReview(id),
    )
    return yield* Effect.sleep(minuteMs)
  }
  // The advice for a loss offers a choice, and an operator sometimes takes the other one.
  yield* follow(platform, command === "recover" && platform.dice.chance(0.3) ? "accept" : command, sagaId)
})

/** Takes a step for each open incident, and says whether there was any. */
export const attendIncidents = Effect.fnUntraced(function* (platform: Platform): Effect.fn.Return<boolean> {
  const { payments, catalog } = yield* operate(platform, listIncidents)
  for (const { sagaId } of payments) {
    demand(
      platform.model.sales.get(sagaId)?.signals.length !== 0,
      "an operator is told",
      sagaId,
      "has an incident and no signal",
    )
    yield* takeStep(platform, sagaId)
  }
  for (const { listingId } of catalog) yield* operate(platform, rebuildCatalog({ listingId }))
  return payments.length + catalog.length > 0
})
