/** Everyone who takes part in a run. Runs are small, since many small ones find more than a few large ones do. */
import * as Effect from "effect/Effect"
import { hourMs, minuteMs } from "../../../domain/base/time.ts"
import type { DocumentData } from "../../../domain/store/collection.ts"
import type { TourDeparture } from "../../fixtures.ts"
import type { TestServices } from "../../world.ts"
import type { Wish } from "../model/sale.ts"
import type { Dice } from "../platform/dice.ts"
import type { Platform } from "../platform/platform.ts"
import { meddle, rearrange } from "./afterwards.ts"
import { type Bought, buy, buyTogether, drawWish, payOrLeave, withQuote } from "./buyers.ts"
import { resell } from "./desk.ts"
import { type Afterwards, hoard, inTwoTabs } from "./returning.ts"
import { callOff, type Offer, openListing, runSeller } from "./sellers.ts"

/** What a user's workload is given. */
export interface Market {
  /**
   * The departures of one listing that is on sale when the workload starts. In some runs the first leaves twenty
   * minutes in.
   */
  readonly departures: ReadonlyArray<TourDeparture>
  /** One ticket that the listing sells, for one seat and at a price. */
  readonly tickets: Readonly<Record<string, number>>
  /** The customer gives a good card for an intent. */
  readonly pay: (paymentIntentId: string) => Effect.Effect<void>
  /** Stores a document of the host's own, such as an organization. */
  readonly write: (path: string, data: DocumentData) => Effect.Effect<void>
}

export type Workload = (market: Market) => Effect.Effect<unknown, unknown, TestServices>

const marketOf = (platform: Platform, { listingId, hasTickets, schedule }: Offer): Market => ({
  departures: schedule.map((when) => ({ listingId, ...when })),
  tickets: { [hasTickets ? "adult" : "standard"]: 1 },
  pay: (id) => Effect.sync(() => platform.atStripe("customer", `authorises ${id}`, (stripe) => stripe.authorize(id))),
  write: (path, data) => Effect.sync(() => platform.database.put(path, data)),
})

export const drawOffer = ({ calendar }: Platform, dice: Dice, listingId: string, mayHaveLeast: boolean): Offer => ({
  listingId,
  hasTickets: dice.chance(0.6),
  capacity: dice.between(2, 7),
  schedule: calendar.timetable.slice(dice.chance(0.4) ? 0 : 1),
  peakMinor: dice.chance(0.15) ? dice.pick([0, 5500, 5500]) : undefined,
  lastMinor: dice.chance(0.3) ? dice.pick([1500, 6500, 6500]) : undefined,
  isEstablished: dice.chance(0.9),
  rules: {
    cutoffMinutes: dice.pick([0, 0, 15]),
    minQuantity: mayHaveLeast && dice.chance(0.12) ? 2 : null,
    maxQuantity: dice.pick([null, null, 2]),
  },
})

/** Stripe's side of a run: its currencies, and whether an inquiry marks a charge. */
export const drawStripe = ({ stripe }: Platform, dice: Dice): void => {
  if (dice.chance(0.2))
    stripe.accountCurrencies.set("acct_tour1", { currency: "cad", rate: 1.342, includesFee: dice.chance(0.5) })
  if (dice.chance(0.3)) stripe.platformCurrency = { currency: "sek", rate: 11 }
  stripe.inquiriesMarkCharge = dice.chance(0.5)
}

const afterBuying = Effect.fnUntraced(function* (platform: Platform, bought: Bought, mostMeddling: number) {
  const dice = platform.diceOf(`customer ${bought.sagaId}`)
  yield* payOrLeave(platform, bought)
  if (bought.paymentIntentId === null && dice.chance(0.25)) yield* resell(platform, bought.sagaId)
  if (dice.chance(0.2)) yield* rearrange(platform, bought.sagaId)
  for (let times = 0; times < mostMeddling && dice.chance(0.6); times++) yield* meddle(platform, bought)
})

const runBuyer = Effect.fnUntraced(function* (
  platform: Platform,
  customerId: string,
  wish: Wish,
  afterwards: Afterwards,
) {
  const dice = platform.diceOf(customerId)
  yield* Effect.sleep(dice.between(0, dice.pick([300, 300, 300, 300, 8 * minuteMs, 24 * minuteMs])))
  const bought = yield* buy(
    platform,
    customerId,
    dice.chance(0.15) ? yield* withQuote(platform, dice, wish) : wish,
    dice.chance(0.15) ? 2 : 1,
  )
  if (bought !== null) yield* afterwards(bought)
})

/** Opens the listings, and sets their sellers and their buyers going. It ends when all of them are done. */
export const runCrowd = Effect.fnUntraced(function* (
  platform: Platform,
  workload: Workload | undefined,
): Effect.fn.Return<void> {
  const [dice, { stripe }] = [platform.diceOf("crowd"), platform]
  // A user's run is about their own programs, so its crowd is smaller.
  const isSmall = workload !== undefined
  const afterwards = (bought: Bought) => afterBuying(platform, bought, isSmall ? 1 : 4)
  // A user's workload is promised that one ticket is an order.
  const first = drawOffer(platform, dice, "tour1", !isSmall)
  const offers = dice.chance(0.05) ? [first, drawOffer(platform, dice, "tour2", true)] : [first]
  drawStripe(platform, dice)
  if (dice.chance(0.2)) stripe.shortAccounts.add("acct_tour1")
  stripe.isPlatformShort = dice.chance(0.15)
  stripe.refundsNeedAction = dice.chance(0.04)
  yield* Effect.forEach(offers, (offer) => openListing(platform, offer), { concurrency: offers.length })

  const favourite = dice.pick(first.schedule.slice(0, dice.pick([1, 4])))
  const hasStorm = dice.chance(0.15)
  const buyerCount = isSmall ? 1 : hasStorm ? dice.between(1, 3) : dice.pick([1, 1, 1, 1, 1, 1, 1, 2, 2, 4])
  const wishes = new Map(
    Array.from({ length: buyerCount }, (_, index) => [`buyer-${index}`, drawWish(dice, dice.pick(offers), favourite)]),
  )
  const buyers =
    wishes.size > 1 && dice.chance(0.3)
      ? [
          Effect.flatMap(buyTogether(platform, wishes), (all) =>
            Effect.forEach(all, afterwards, { concurrency: wishes.size }),
          ),
        ]
      : [...wishes].map(([customerId, wish]) => runBuyer(platform, customerId, wish, afterwards))
  const wish = () => drawWish(dice, first, favourite)
  const people: ReadonlyArray<Effect.Effect<unknown>> = [
    ...buyers,
    ...(!isSmall && dice.chance(0.25) ? [inTwoTabs(platform, wish, afterwards)] : []),
    ...(!isSmall && dice.chance(0.03) ? [hoard(platform, wish(), afterwards)] : []),
    ...offers.map((offer) => runSeller(platform, offer)),
    ...(hasStorm ? [callOff(platform, { listingId: first.listingId, ...favourite })] : []),
    ...(workload === undefined
      ? []
      : [
          platform.request(
            "workload",
            Effect.suspend(() => workload(marketOf(platform, first))),
            null,
            hourMs,
          ),
        ]),
  ]
  yield* Effect.all(people, { concurrency: people.length })
})
