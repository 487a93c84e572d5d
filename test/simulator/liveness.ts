/** What must hold once the faults have stopped and the sweeps have run. */
import * as Effect from "effect/Effect"
import { checkRecords, rebuildCatalog } from "../../src/index.ts"
import { operate } from "./operator.ts"
import type { Platform } from "./platform.ts"
import { demand } from "./safety.ts"
import { later } from "./workload.ts"

const promise = "every checkout ends as promised"

/** How a checkout has ended, by Stripe's books and the raw documents. */
const endingOf = ({ safety }: Platform, id: string, booking) => {
  const intent = safety.intentOf(id)
  const keptMinor = (intent?.received ?? 0) - (intent?.refunded ?? 0)
  // A request that is still open has not ended, even if an operator has been told that it is late.
  if (safety.read(`paymentCaptureRequests/${id}`)?.state === "REQUESTED") return null
  if (safety.read(`paymentIncidents/${id}`)?.open === true && safety.wasSignalled(id)) return "with an operator"
  if (booking.status === "CONFIRMED" && safety.read(`fees/${id}`) !== undefined && intent?.status === "succeeded")
    return "confirmed"
  if (booking.status === "REFUNDED" && keptMinor === 0) return "refunded"
  if (booking.status === "CANCELED" && keptMinor === 0) return "released uncharged"
  if (booking.status === "CANCELED" && safety.released.has(id) && intent?.disputed) return "lost to a dispute"
  if (booking.status === "CANCELED" && safety.accepted.has(id)) return "kept by an operator"
  return null
}

export const haveAllEnded = (platform: Platform) =>
  platform.database.list("bookings").every(({ id, data }) => endingOf(platform, id, data) !== null)

export const checkEndings = (platform: Platform) =>
  platform.database.list("bookings").map(({ id, data }) => {
    const ending = endingOf(platform, id, data)
    demand(
      ending !== null,
      promise,
      `${id} is ${data.status}, and Stripe has ${JSON.stringify(platform.safety.intentOf(id))}`,
    )
    return ending!
  })

/** A booking that was confirmed days ahead has been read once more, so even a refund whose webhook was lost is in. */
export const checkRefundsNoticed = (platform: Platform) => {
  for (const { id, data } of platform.database.list("bookings")) {
    const intent = platform.safety.intentOf(id)
    if (data.status === "CONFIRMED" && data.date === later)
      demand(intent!.refunded < intent!.received, promise, `${id} is refunded, and still has its seats`)
  }
}

export const checkCatalog = Effect.fnUntraced(function* (platform: Platform) {
  const { database, safety } = platform
  for (const { id, data: listing } of database.list("listings")) {
    const isLive =
      listing.status === "PUBLISHED" && safety.read(`organizations/${listing.organizationId}`)!.payoutsEnabled
    const experience = safety.read(`experiences/${id}`)
    const isShown = experience?.status === "PUBLISHED" && experience.version === listing.version
    demand(
      isLive === isShown && isLive === (safety.read(`searchProjection/${id}`) !== undefined),
      "the catalogue is current",
      id,
    )
  }
  const counts = yield* operate(platform, rebuildCatalog())
  demand(
    Object.keys(counts).every((outcome) => outcome === "UNCHANGED" || outcome === "UNLISTED"),
    "a rebuild changes nothing",
    JSON.stringify(counts),
  )
})

export const checkClean = (platform: Platform) =>
  Effect.map(operate(platform, checkRecords()), ({ findings }) =>
    demand(findings.length === 0, "check is clean", JSON.stringify(findings)),
  )
