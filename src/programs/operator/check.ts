import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { callback, optionally } from "../../domain/base/input.ts"
import { LocalDate } from "../../domain/base/values.ts"
import { hasEnded, hasIntent } from "../../domain/booking/checkout-state.ts"
import { type Booking, bookings, fees, holds, onDay } from "../../domain/booking/documents.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import {
  addToTally,
  bookingFindings,
  counterFindings,
  damageFinding,
  type Finding,
  pathOf,
  recordFindings,
  stripeFindings,
  type Tally,
} from "../../domain/operator/findings.ts"
import { isFromCheckout, type Saga, sagas } from "../../domain/payment/documents.ts"
import type { CheckReport } from "../../domain/results.ts"
import { documentPath, type Existing, readable, type Snapshot } from "../../domain/store/collection.ts"
import { type Firestore, type Reader, useStore } from "../../services/Firestore.ts"
import { currentMoment, Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { planRefresh, type RefreshTarget } from "../catalog/refresh.ts"
import { roundStart, walkCatalog } from "../catalog/round.ts"
import { dayPagesOf } from "../listings/listing.ts"
import { readIntent } from "../settlement/ask-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { newStamp } from "../shared/commit.ts"
import { awaitTurn } from "../shared/pace.ts"
import { allRows, listingPageSize, pageSize, pagesOf } from "../shared/pages.ts"
import { longProgram, type Program } from "../shared/program.ts"

export type CheckProgress = Omit<CheckReport, "findings">

const CheckOptions = Schema.Struct({
  /**
   * Only the bookings whose departure is on this local date or later. Counters and the catalogue are checked in full.
   */
  since: Schema.optional(LocalDate),
  onProgress: callback<(progress: CheckProgress) => Effect.Effect<void>>(),
})
export type CheckOptions = typeof CheckOptions.Type

type Findings<R = Firestore> = Effect.Effect<ReadonlyArray<Finding>, StoreUnavailable, R>

const maxFindings = 1000

/**
 * A sale that is made between two pages looks like a wrong counter. So a suspect day is counted again in a transaction.
 */
const recheckDay = (listingId: string, date: string): Findings =>
  Effect.flatMap(useStore, (store) =>
    store.transaction(
      Effect.fnUntraced(function* (reader) {
        const [day] = yield* reader.get(availabilityOf(listingId).doc(date))
        const rows = yield* allRows(reader, { collection: holds, where: onDay(listingId, date) })
        return { result: counterFindings(day, addToTally(new Map(), rows)), writes: [] }
      }),
    ),
  )

const checkCounters = Effect.fnUntraced(function* (reader: Reader, listingId: string) {
  const tally: Tally = new Map()
  const suspects: Array<string> = []
  yield* Stream.runForEach(
    pagesOf(reader, { collection: holds, where: [["listingId", "==", listingId]], limit: pageSize }),
    (page) => Effect.sync(() => void addToTally(tally, page)),
  )
  yield* Stream.runForEach(dayPagesOf(reader, listingId), (days) =>
    Effect.sync(() => {
      for (const day of days) {
        if (counterFindings(day, tally).length > 0) suspects.push(day.ref.id)
        tally.delete(day.ref.id)
      }
    }),
  )
  // What is left in the tally are holds on days that do not exist.
  return (yield* Effect.forEach([...suspects, ...tally.keys()], (date) => recheckDay(listingId, date))).flat()
})

const checkCatalog = Effect.fnUntraced(function* (
  reader: Reader,
  target: RefreshTarget,
): Effect.fn.Return<ReadonlyArray<Finding>, StoreUnavailable, Firestore> {
  const { result } = yield* planRefresh(reader, target, { checkEveryDay: true }, yield* newStamp)
  const path = documentPath(listings.doc(target.listingId))
  if (result === "UNCHANGED" || result === "UNLISTED") return []
  return result === "REFUSED"
    ? [{ kind: "catalog_refused", path, detail: "cannot be projected as it stands" }]
    : [{ kind: "catalog_stale", path, detail: `is not what the catalogue shows; a rebuild would leave it ${result}` }]
})

/** Each booking is read again with its hold and fee, so that all three are as of the same moment. */
const checkBookings = Effect.fnUntraced(function* (reader: Reader, page: ReadonlyArray<Existing<Booking>>) {
  const rows = yield* reader.get(...page.flatMap(({ ref }) => [ref, holds.doc(ref.id), fees.doc(ref.id)]))
  const owners = [...new Set(page.flatMap((booking) => activeListingId(booking)))].map((id) => listings.doc(id))
  const missingOwners = yield* Effect.forEach(Arr.chunksOf(owners, listingPageSize), (refs) =>
    Effect.map(reader.get(...refs), (found) => found.filter(({ _tag }) => _tag === "Missing")),
  )
  const perBooking = page.flatMap((_, index) =>
    bookingFindings(...(rows.slice(index * 3, index * 3 + 3) as Parameters<typeof bookingFindings>)),
  )
  return [...perBooking, ...missingOwners.flat().map(damageFinding)]
})

/**
 * The listing of a booking that has seats. If that listing was deleted, the walk over listings has not counted them.
 */
const activeListingId = (booking: Existing<Booking>): ReadonlyArray<string> => {
  const { status, listingId } = readable(booking)
  return listingId !== undefined && status !== undefined && !hasEnded(status) ? [listingId] : []
}

/** Only a payment that has a record of money back, or that does not decode, has anything here to find. */
const checkMoneyRecord = Effect.fnUntraced(function* (saga: Snapshot<Saga>) {
  if (saga._tag !== "Undecodable" && (readable(saga).moneyBack ?? null) === null) return []
  return recordFindings(yield* readCheckout(saga.ref.id))
})

const checkIntent = Effect.fnUntraced(function* (
  saga: Snapshot<Saga>,
): Effect.fn.Return<ReadonlyArray<Finding>, StoreUnavailable, Firestore | Stripe> {
  if (typeof readable(saga).paymentIntentId === "string") yield* awaitTurn(1)
  const checkout = yield* readCheckout(saga.ref.id)
  // Any other damage is found by the check of the records.
  if (checkout._tag === "Damaged" && saga._tag === "Missing") return [damageFinding(saga)]
  if (!hasIntent(checkout)) return []
  const moment = yield* currentMoment
  return yield* Effect.match(readIntent(checkout, "disputes"), {
    onSuccess: (intent) => stripeFindings(checkout, intent, moment),
    onFailure: ({ message }) => [{ kind: "stripe_unreadable", path: pathOf(checkout), detail: message }] as const,
  })
})

/** The payments that a host made with sagas of its own. No booking leads to them. */
const paymentsWithoutBooking = (reader: Reader): Stream.Stream<ReadonlyArray<Snapshot<Saga>>, StoreUnavailable> =>
  Stream.mapEffect(pagesOf(reader, { collection: sagas, limit: pageSize }), (page) => {
    const own = page.filter((saga) => !isFromCheckout(readable(saga)))
    return Effect.map(reader.get(...own.map(({ ref }) => bookings.doc(ref.id))), (found) =>
      own.filter((_, index) => found[index]?._tag === "Missing"),
    )
  })

const check = Effect.fnUntraced(function* <R>(
  { since, onProgress }: CheckOptions,
  checkPayment: (saga: Snapshot<Saga>) => Findings<R>,
) {
  const store = yield* useStore
  const { sweepConcurrency: concurrency } = yield* Policy
  const progress = { listings: 0, bookings: 0, total: 0 }
  const findings: Array<Finding> = []
  const note = (found: ReadonlyArray<Finding>): Effect.Effect<void> => {
    progress.total += found.length
    findings.push(...found.slice(0, maxFindings - findings.length))
    return onProgress?.({ ...progress }) ?? Effect.void
  }

  const checkPayments = (page: ReadonlyArray<Snapshot<Saga>>): Findings<R> =>
    Effect.map(Effect.forEach(page, checkPayment, { concurrency }), Arr.flatten)

  yield* Stream.runForEach(
    walkCatalog(store, roundStart),
    Effect.fnUntraced(function* ({ targets, reached: { stage } }) {
      const counted = stage === "listings" ? targets : []
      const counters = yield* Effect.forEach(counted, ({ listingId }) => checkCounters(store, listingId), {
        concurrency,
      })
      const catalog = yield* Effect.forEach(targets, (target) => checkCatalog(store, target), { concurrency })
      progress.listings += counted.length
      yield* note([...counters, ...catalog].flat())
    }),
  )
  yield* Stream.runForEach(
    pagesOf(store, {
      collection: bookings,
      ...(since === undefined ? {} : { where: [["date", ">=", since]], orderBy: "date" }),
      limit: pageSize,
    }),
    Effect.fnUntraced(function* (page) {
      const records = yield* checkBookings(store, page)
      const payments = yield* checkPayments(yield* store.get(...page.map(({ ref }) => sagas.doc(ref.id))))
      progress.bookings += page.length
      yield* note([...records, ...payments])
    }),
  )
  if (since === undefined)
    yield* Stream.runForEach(paymentsWithoutBooking(store), (page) => Effect.flatMap(checkPayments(page), note))
  return { ...progress, findings }
})

/**
 * Checks, without writing, that counters equal holds, that each confirmed booking has its fee row, and that the
 * catalogue is current. A change whose trigger is still on its way shows as `catalog_stale` for that moment.
 *
 * @example
 * const { total, findings } = yield* checkRecords()
 */
export const checkRecords: Program<CheckOptions | void, CheckReport> = longProgram(
  "checkRecords",
  optionally(CheckOptions),
  (options) => check(options, checkMoneyRecord),
)

/**
 * Does what `checkRecords` does, and also checks that each payment agrees with Stripe's books and is square, and that
 * each fee row equals Stripe's. It reads Stripe at the sweeps' pace.
 *
 * @example
 * const { findings } = yield* checkRecordsAndStripe()
 */
export const checkRecordsAndStripe: Program<CheckOptions | void, CheckReport, never, Stripe> = longProgram(
  "checkRecordsAndStripe",
  optionally(CheckOptions),
  (options) =>
    check(options, (saga) =>
      Effect.zipWith(checkMoneyRecord(saga), checkIntent(saga), (own, atStripe) => [...own, ...atStripe]),
    ),
)
