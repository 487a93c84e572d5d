/** The host's requests about a booking or a departure. */
import * as Effect from "effect/Effect"
import type { BookingUpdate } from "../../../domain/results.ts"
import { cancelBooking } from "../../../programs/refunds/cancel-booking.ts"
import { cancelDeparture } from "../../../programs/refunds/cancel-departure.ts"
import { changeBooking } from "../../../programs/refunds/change-booking.ts"
import { refundBooking } from "../../../programs/refunds/refund-booking.ts"
import type { TestServices } from "../../world.ts"
import { judgeRequestRefusal, judgeUpdate } from "../model/answers.ts"
import { sum } from "../model/books.ts"
import type { Place } from "../model/evidence.ts"
import { demand } from "../model/rule.ts"
import { type Asked, dayMs, isSamePlace } from "../model/sale.ts"
import { leavesAt } from "../model/shop.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"

const programFor = (
  { kind, refundMinor, cause, moveTo, keeps, override, ...asked }: Asked,
  input: { readonly sagaId: string; readonly key: string; readonly dryRun: boolean },
): Effect.Effect<BookingUpdate, unknown, TestServices> => {
  const { key, ...terms } = { ...input, borneBy: asked.borneBy }
  if (kind === "refund") return refundBooking({ ...terms, key, amountMinor: refundMinor })
  if (kind === "cancel") return cancelBooking({ ...terms, cause: cause ?? "customer", refundMinor, override })
  return changeBooking({
    ...terms,
    key,
    date: moveTo?.date,
    startTime: moveTo?.startTime,
    tickets: keeps,
    refundMinor,
    override,
  })
}

/** With no fault, a request is sometimes tried as a dry run first, or repeated afterwards. */
const askFairly = Effect.fnUntraced(function* (platform: Platform, sagaId: string, key: string, asked: Asked) {
  const [dice, { model }] = [platform.diceOf(`host ${sagaId}`), platform]
  const sale = model.sales.get(sagaId)
  if (sale === undefined) return null
  const ask = (kind: string, terms: Asked = asked) =>
    askUntilAnswered(platform, kind, programFor(terms, { sagaId, key, dryRun: kind === "dry" }), terms, (refusal) => {
      // A dry run may have caught up with Stripe only in its own memory, and a repeat is judged below.
      if (kind !== asked.kind) return
      model.afterRequestRefused(sagaId, asked, refusal.reason)
      judgeRequestRefusal(model.evidence, sale, asked, refusal)
    })
  const isCareful = dice.chance(platform.isOnlyAboutMoney ? 0.1 : 0.5)
  const [wasLive, wasPending] = [sale.status === "CONFIRMED", sale.status === "PENDING"]
  const dry = isCareful ? yield* ask("dry") : null
  const answer = yield* ask(asked.kind)
  const isAsForeseen = (dry === null) === (answer === null) && dry?.refund?.amountMinor === answer?.refund?.amountMinor
  demand(!isCareful || isAsForeseen, "a dry run gives what the real run does", sagaId, dry, answer)
  if (answer === null) return null
  const claimants = model.leases.claimantsOf(answer.refund?.refundId ?? "")
  if (!answer.repeated) judgeUpdate(model.evidence, sale, asked, answer, claimants)
  const cause = model.evidence.read("bookings", sagaId)?.cancellation?.cause
  const isTheirDoing = asked.kind === "cancel" && wasPending && !sale.isStormed
  demand(!isTheirDoing || cause === asked.cause, "a cancellation gives its cause", sagaId, cause)
  if (!isCareful || !wasLive) return answer
  const again = yield* ask("repeat")
  const isSame = again?.repeated === true && again.refund?.amountMinor === answer.refund?.amountMinor
  demand(!answer.repeated && isSame, "a key has its effect once", sagaId, answer, again)
  const other = yield* ask(
    "repeat",
    dice.pick([
      { ...asked, refundMinor: asked.refundMinor === 1 ? 2 : 1 },
      { ...asked, borneBy: asked.borneBy === "platform" ? "organization" : "platform" },
    ]),
  )
  demand(other === null, "a key has its effect once", sagaId, "took other arguments")
  return answer
})

/** The model is told what was asked. Under faults, the same request is sometimes made twice at once. */
export const hostAsks = Effect.fnUntraced(function* (
  platform: Platform,
  sagaId: string,
  asked: Asked,
): Effect.fn.Return<boolean> {
  const [dice, { model }] = [platform.diceOf(`host ${sagaId}`), platform]
  const [key, clicks] = [`key-${dice.word()}`, !platform.isOnlyAboutMoney && dice.chance(0.12) ? 2 : 1]
  const ask = askUntilAnswered(
    platform,
    asked.kind,
    programFor(asked, { sagaId, key, dryRun: false }),
    asked,
    ({ reason }) => model.afterRequestRefused(sagaId, asked, reason),
  )
  const answers = platform.isFair
    ? [yield* askFairly(platform, sagaId, key, asked)]
    : yield* Effect.replicateEffect(ask, clicks, { concurrency: clicks })
  for (const { refund, booking } of answers.filter((answer) => answer !== null)) {
    const { evidence } = model
    const stripeId = evidence.read("paymentRefunds", refund?.refundId ?? "")?.stripeRefundId
    const isAtStripe = evidence.intentOf(sagaId)?.refunds.some(({ id }) => id === stripeId) === true
    const isCanceled = booking === "CANCELED" && evidence.read("bookings", sagaId)?.status === "CANCELED"
    const isTrue = (refund?.sent !== true || isAtStripe) && (asked.kind !== "cancel" || isCanceled)
    demand(isTrue, "the host is told the truth", sagaId, booking, refund)
  }
  const isDone = answers.some((answer) => answer !== null)
  if (isDone && asked.override === true) platform.count(`override: ${asked.kind}`)
  return isDone
})

/** A request of this kind, with its terms drawn. */
export const hostRequest = (platform: Platform, sagaId: string, kind: Asked["kind"]): Effect.Effect<boolean> => {
  const [dice, { model }] = [platform.diceOf(`host ${sagaId}`), platform]
  const { priceMinor = 0, place, seatsPerTicket = {}, tickets = {} } = model.sales.get(sagaId) ?? {}
  const borneBy = dice.chance(0.75) ? "organization" : "platform"
  const amountMinor = dice.pick([
    "all",
    700,
    dice.between(1, priceMinor + 1),
    Math.ceil(priceMinor * 0.6) || 1,
  ] as const)
  if (kind === "refund") return hostAsks(platform, sagaId, { kind, refundMinor: amountMinor, borneBy })
  const isFree =
    dice.chance(kind === "cancel" ? 0.3 : 0.6) || (model.sales.get(sagaId)?.isByCard === false && dice.chance(0.8))
  const terms = { kind, refundMinor: isFree ? 0 : amountMinor, borneBy, override: dice.chance(0.25) } as const
  if (kind === "cancel")
    return hostAsks(platform, sagaId, {
      ...terms,
      cause: dice.pick(["customer", "customer", "organization", "platform"] as const),
    })
  const when = dice.chance(0.75) ? dice.pick(platform.calendar.timetable) : undefined
  const type = "child" in tickets && dice.chance(0.5) ? "child" : "adult" in seatsPerTicket ? "adult" : "standard"
  const keeps = when === undefined || dice.chance(0.3) ? { [type]: dice.pick([1, 1, 2]) } : undefined
  return hostAsks(platform, sagaId, {
    ...terms,
    ...(when && place && { moveTo: { ...place, ...when } }),
    ...(keeps && { keeps }),
  })
}

/** Cancels a departure. With no fault it ends every checkout at once, and its sums and its dry run's are Stripe's. */
export const hostCallsOff = Effect.fnUntraced(function* (platform: Platform, place: Place): Effect.fn.Return<boolean> {
  const { model, isFair } = platform
  const isCareful = isFair && platform.diceOf("storm").chance(0.5)
  const dry = isCareful ? yield* askUntilAnswered(platform, "dry", cancelDeparture({ ...place, dryRun: true })) : null
  const answer = yield* askUntilAnswered(platform, "storm", cancelDeparture(place))
  const isRecent = platform.time.now <= leavesAt(place, platform.calendar.timeZone) + dayMs
  const mayBeRefused = !isFair || !isRecent || model.evidence.departureAt(place) === undefined
  demand(answer !== null || mayBeRefused, "a refusal is true", place, "could have been canceled")
  if (!isFair || answer === null) return true
  const ended = [...model.sales.values()].filter((sale) => sale.isStormed && isSamePlace(sale.place, place))
  const refundedMinor = sum(ended, ({ id }) => model.evidence.intentOf(id)?.refunded ?? 0)
  demand(
    ended.every(({ status }) => status === "CANCELED"),
    "a canceled departure keeps nobody",
    place,
  )
  for (const told of dry === null ? [answer] : [answer, dry]) {
    const isTrue = told.checkouts === ended.length && told.refundedMinor === refundedMinor
    demand(isTrue, "the host is told the truth", told, "and not", ended.length, refundedMinor)
  }
  return true
})
