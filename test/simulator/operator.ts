import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  acceptPayment,
  cancelPayment,
  inspectCheckout,
  listIncidents,
  rebuildCatalog,
  releaseBooking,
  retryPayment,
} from "../../src/index.ts"
import type { Platform } from "./platform.ts"
import { demand } from "./safety.ts"
import { atStripe } from "./workload.ts"

const commands = { retry: retryPayment, cancel: cancelPayment, accept: acceptPayment, release: releaseBooking }
const rule = "inspect's advice closes an incident"

/** Runs a command that has no excuse to fail, since the faults have stopped. */
export const operate = (platform: Platform, program) =>
  Effect.map(platform.request("operator", program), (result) => {
    demand(Result.isSuccess(result), rule, `a command failed: ${result.failure?.message}`)
    return result.success
  })

const resolve = Effect.fnUntraced(function* (platform: Platform, sagaId: string, isSecondTry = false) {
  const { advice, stripe, history } = yield* operate(platform, inspectCheckout({ sagaId }))
  const advised = [advice.first, advice.command].filter(Boolean).join(", then ")
  platform.history.note("operator", `inspect ${sagaId}: ${advised}`)
  demand(
    advice.command !== null && advice.first !== "wait" && advice.first !== "repair",
    rule,
    `${sagaId}: ${advice.why}`,
  )
  platform.outcomes[`advice: ${advised}`] = (platform.outcomes[`advice: ${advised}`] ?? 0) + 1
  if (advice.first !== null) atStripe(platform, "operator", advice.first.split("_")[0], stripe.id)
  const { incidentOpen, booking, capture } = yield* operate(platform, commands[advice.command]({ sagaId }))
  // If the reply that Stripe stored was lost every time, nobody could know of it until this retry met it.
  const isNews = capture?.code && !history.some(({ reason }) => reason === "stored_failure")
  if (isNews && !isSecondTry) return yield* resolve(platform, sagaId, true)
  demand(!incidentOpen && booking !== "PENDING", rule, `${sagaId} is ${booking} after ${advised}`)
})

/** Does what `status` and `inspect` say, for each incident. */
export const closeIncidents = Effect.fnUntraced(function* (platform: Platform) {
  const { payments, catalog } = yield* operate(platform, listIncidents)
  for (const { sagaId } of payments) yield* resolve(platform, sagaId)
  for (const { listingId } of catalog) yield* operate(platform, rebuildCatalog({ listingId }))
  if (payments.length + catalog.length === 0) return
  const left = yield* operate(platform, listIncidents)
  demand(left.payments.length + left.catalog.length === 0, rule, `still open: ${JSON.stringify(left)}`)
})
