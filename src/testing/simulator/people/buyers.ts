/** What buyers do, from the quote to the card. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { minuteMs, secondMs } from "../../../domain/base/time.ts"
import { bookFree, recordExternalBooking } from "../../../programs/checkout/book-without-card.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { startCheckout } from "../../../programs/checkout/start-checkout.ts"
import { quoteCheckout } from "../../../programs/storefront/quote-checkout.ts"
import type { TestServices } from "../../world.ts"
import { judgeOrderRefusal } from "../model/answers.ts"
import type { Place } from "../model/evidence.ts"
import { demand } from "../model/rule.ts"
import type { ModelSale, TicketCounts, Wish } from "../model/sale.ts"
import { privateMark } from "../model/signals.ts"
import type { Dice } from "../platform/dice.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"
import type { Offer } from "./sellers.ts"

const parties: ReadonlyArray<TicketCounts> = [
  { adult: 1 },
  { adult: 2 },
  { adult: 1, child: 1, infant: 1 },
  { adult: 1, guide: 1 },
  { cabin: 1 },
  { adult: 1, child: 1 },
]

/** Only a walk-up may have these. */
const oddParties: ReadonlyArray<TicketCounts> = [{ child: 2 }, { carer: 1 }, { adult: 1, infant: 2 }]

export const drawWish = (
  dice: Dice,
  { listingId, hasTickets, schedule }: Offer,
  favourite: Omit<Place, "listingId">,
): Wish => {
  const payment = dice.chance(0.85) ? "card" : dice.pick(["external", "free"])
  const paid = hasTickets ? dice.pick(dice.chance(0.06) ? oddParties : parties) : { standard: dice.between(1, 2) }
  const tickets = payment === "free" && hasTickets && dice.chance(0.8) ? { guide: dice.between(1, 2) } : paid
  return { listingId, ...(dice.chance(0.7) ? favourite : dice.pick(schedule)), tickets, payment }
}

/** An order's name is its customer's id. A customer's later orders add a slash and a number. */
const customerOf = (name: string): string => name.replace(/\/.*/, "")

/** Gives the id of the booking, and of its intent if it has one. */
export const order = (name: string, { payment, ...wish }: Wish): Effect.Effect<Bought, unknown, TestServices> => {
  const input = {
    ...wish,
    key: name.replace("/", "-"),
    customerId: customerOf(name),
    details: { lead: privateMark, order: name },
  }
  if (payment === "card") return startCheckout(input)
  return Effect.map(payment === "free" ? bookFree(input) : recordExternalBooking(input), ({ sagaId }) => ({
    sagaId,
    paymentIntentId: null,
    expiresAt: 0,
  }))
}

export interface Bought {
  readonly sagaId: string
  readonly paymentIntentId: string | null
  readonly expiresAt: number
  readonly amountMinor?: number
}

/** The checkouts that an order must leave alone. Only a card checkout replaces one, and only its customer's there. */
const bystandersOf = ({ model }: Platform, name: string, { listingId, payment }: Wish): ReadonlyArray<ModelSale> =>
  [...model.sales.values()].filter(({ id, status, place }) => {
    const isTheirs = model.evidence.read("bookings", id)?.customerId === customerOf(name)
    return status === "PENDING" && !(payment === "card" && isTheirs && place.listingId === listingId)
  })

/** Orders, perhaps with a double click. Whatever the buyer is told must be what the store has. */
export const buy = Effect.fnUntraced(function* (
  platform: Platform,
  name: string,
  wish: Wish,
  clicks: number = 1,
): Effect.fn.Return<Bought | null> {
  const [{ model }, since] = [platform, platform.time.now]
  model.wishes.set(name, wish)
  const bystanders = platform.isFair ? bystandersOf(platform, name, wish) : []
  const answers = yield* Effect.replicateEffect(
    askUntilAnswered(platform, "checkout", order(name, wish), null, (refusal) => {
      model.afterOrderRefused(customerOf(name), wish, refusal.reason, since)
      if (platform.isFair) judgeOrderRefusal(model.evidence, customerOf(name), wish, refusal)
    }),
    clicks,
    { concurrency: clicks },
  )
  for (const { id, status } of bystanders)
    demand(status !== "CANCELED", "a hold lasts its time", id, "made way for", name)
  for (const answer of answers) if (answer !== null) demandAsTold(platform, answer)
  return answers.find((answer) => answer !== null) ?? null
})

/** With no fault, the same key gives the same booking, and is refused for any other order. */
export const buyAgain = Effect.fnUntraced(function* (
  platform: Platform,
  name: string,
  wish: Wish,
  bought: Bought,
): Effect.fn.Return<void> {
  const rule = "a key has its effect once"
  demand((yield* askUntilAnswered(platform, "repeat", order(name, wish)))?.sagaId === bought.sagaId, rule, name)
  const other = platform.diceOf(name).pick([
    { ...wish, startTime: "04:44" },
    { ...wish, date: "2027-12-01" },
    { ...wish, listingId: "another" },
    { ...wish, payment: wish.payment === "card" ? "external" : "card" },
    { ...wish, tickets: Object.fromEntries(Object.entries(wish.tickets).map(([id, count]) => [id, count + 1])) },
  ])
  let refused: string | undefined
  yield* askUntilAnswered(platform, "repeat", order(name, other), null, ({ reason }) => (refused = reason))
  demand(refused === "key_reused", rule, name, "took", other)
  const dearer = { ...wish, expectedAmountMinor: (platform.model.sales.get(bought.sagaId)?.priceMinor ?? 0) + 1 }
  demand((yield* askUntilAnswered(platform, "repeat", order(name, dearer))) === null, "the price is right", name)
})

export const demandAsTold = (
  { model }: Platform,
  { sagaId, paymentIntentId, amountMinor, expiresAt }: Bought,
): void => {
  const [sale, { evidence }] = [model.sales.get(sagaId), model]
  const isRight =
    sale !== undefined &&
    (evidence.intentOf(sagaId)?.id ?? null) === paymentIntentId &&
    (!sale.isByCard || sale.wasAcceptedUnconfirmed || amountMinor === sale.priceMinor) &&
    (!sale.isByCard || expiresAt === evidence.read("holds", sagaId)?.expiresAt.getTime())
  demand(isRight, "a buyer is told the truth", sagaId)
}

/** Several buyers on one instance at once, whose holds then share a commit. */
export const buyTogether = Effect.fnUntraced(function* (
  platform: Platform,
  wishes: ReadonlyMap<string, Wish>,
): Effect.fn.Return<ReadonlyArray<Bought>> {
  for (const [name, wish] of wishes) platform.model.wishes.set(name, wish)
  const orders = Effect.forEach(wishes, ([name, wish]) => Effect.result(order(name, wish)), {
    concurrency: wishes.size,
  })
  const bought = Arr.getSuccesses((yield* askUntilAnswered(platform, "rush", orders)) ?? [])
  for (const each of bought) demandAsTold(platform, each)
  return bought
})

/** Some buyers see a quote first, and insist on its total. */
export const withQuote = Effect.fnUntraced(function* (
  platform: Platform,
  dice: Dice,
  wish: Wish,
): Effect.fn.Return<Wish> {
  const { payment: _, ...asked } = wish
  const quote = yield* askUntilAnswered(platform, "quote", quoteCheckout(asked))
  yield* Effect.sleep(dice.between(0, 4 * minuteMs))
  return { ...wish, expectedAmountMinor: quote?.amountMinor }
})

export const payOrLeave = Effect.fnUntraced(function* (
  platform: Platform,
  { sagaId, paymentIntentId: id, expiresAt }: Bought,
): Effect.fn.Return<void> {
  const [dice, { time, weather, model }] = [platform.diceOf(`customer ${sagaId}`), platform]
  if (id === null) return
  if (dice.chance(0.15)) platform.atStripe("customer", `is declined on ${id}`, (stripe) => stripe.decline(id))
  if (dice.chance(0.08)) return
  if (dice.chance(0.08)) {
    yield* Effect.sleep(dice.between(0, dice.pick([10 * weather.slowestCallMs, 4 * secondMs])))
    return yield* Effect.asVoid(platform.request("buyer", cancelCheckout({ sagaId })))
  }

  // Some pay just as the sweep that expires their hold is running, and some just as their departure leaves.
  const sweepAt =
    Math.ceil(expiresAt / (5 * minuteMs)) * 5 * minuteMs + dice.between(0, 3 * secondMs + 6 * weather.slowestCallMs)
  const departureAt =
    (model.sales.get(sagaId)?.departsAt ?? Infinity) - dice.between(-weather.slowestCallMs, 8 * weather.slowestCallMs)
  const lastMoment = dice.chance(0.15) ? Math.min(sweepAt, departureAt, time.now + 25 * minuteMs) : null
  yield* Effect.sleep(
    lastMoment === null ? dice.between(0, dice.pick([secondMs, 3 * minuteMs])) : Math.max(0, lastMoment - time.now),
  )
  const review = dice.chance(0.07)
  platform.atStripe("customer", `authorises ${id}${review ? ", and Radar opens a review" : ""}`, (stripe) =>
    stripe.authorize(id, { review }),
  )
  if (review && dice.chance(0.6)) {
    time.after(dice.between(0, dice.pick([secondMs, 10 * minuteMs])), () =>
      platform.atStripe("dashboard", `approves ${id}`, (stripe) => stripe.approveReview(id)),
    )
  }
})
