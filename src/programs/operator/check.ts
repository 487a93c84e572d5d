import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { availabilityOf, listings } from "../../domain/catalog/documents.ts"
import { daysPerPage } from "../../domain/catalog/ledger.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import {
  addToTally,
  bookingFindings,
  counterFindings,
  damaged,
  type Finding,
  stripeFindings,
  type Tally,
} from "../../domain/findings.ts"
import { callback, decodeInput } from "../../domain/input.ts"
import { type Booking, bookings, fees, holds, sagas } from "../../domain/payments/documents.ts"
import { type Existing, pathOf, readable } from "../../domain/store/collection.ts"
import { Firestore, type Reader } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { Stripe } from "../../services/Stripe.ts"
import { planRefresh, type RefreshTarget } from "../catalog/refresh.ts"
import { roundStart, walkCatalog } from "../catalog/round.ts"
import { newStamp } from "../shared/commit.ts"
import { allRows, eachPage, listingPageSize, pageSize } from "../shared/pages.ts"
import { makePacer } from "../shared/sweep.ts"

export interface CheckProgress {
  readonly listings: number
  readonly bookings: number
  /** How many findings there are, listed or not. */
  readonly total: number
}

export interface CheckReport extends CheckProgress {
  /** The first thousand. */
  readonly findings: ReadonlyArray<Finding>
}

export interface CheckOptions {
  readonly onProgress?: ((progress: CheckProgress) => Effect.Effect<void>) | undefined
}

const CheckOptions = Schema.Struct({ onProgress: callback<NonNullable<CheckOptions["onProgress"]>>() })

type Findings<R = Firestore> = Effect.Effect<ReadonlyArray<Finding>, StoreUnavailable, R>

const maxFindings = 1000

/** Paged reads are not of one moment, so a sale made between them looks like a fault. A transaction's are. */
const recheckDay = (listingId: string, date: string): Findings =>
  Firestore.use((store) =>
    store.transaction(
      Effect.fnUntraced(function* (reader) {
        const [day] = yield* reader.get(availabilityOf(listingId).doc(date))
        const rows = yield* allRows(reader, {
          collection: holds,
          where: [
            ["date", "==", date],
            ["listingId", "==", listingId],
          ],
        })
        return { result: counterFindings(day, addToTally(new Map(), rows)), writes: [] }
      }),
    ),
  )

const checkCounters = Effect.fnUntraced(function* (reader: Reader, listingId: string) {
  const tally: Tally = new Map()
  const suspects: Array<string> = []
  yield* eachPage(reader, { collection: holds, where: [["listingId", "==", listingId]], limit: pageSize }, (page) =>
    Effect.sync(() => void addToTally(tally, page)),
  )
  const [listing] = yield* reader.get(listings.doc(listingId))
  yield* eachPage(reader, { collection: availabilityOf(listingId), limit: daysPerPage(readable(listing)) }, (days) =>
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
  const { result } = yield* planRefresh(reader, target, true, yield* newStamp)
  const path = pathOf(listings.doc(target.listingId))
  if (result === "UNCHANGED" || result === "UNLISTED") return []
  return result === "REFUSED"
    ? [{ kind: "catalog_refused", path, detail: "cannot be projected as it stands" }]
    : [{ kind: "catalog_stale", path, detail: `is not what the catalogue shows; a rebuild would leave it ${result}` }]
})

/** Each booking is read again with its hold and fee, so that the three are of one moment. */
const checkBookings = Effect.fnUntraced(function* (reader: Reader, page: ReadonlyArray<Existing<Booking>>) {
  const rows = yield* reader.get(...page.flatMap(({ ref }) => [ref, holds.doc(ref.id), fees.doc(ref.id)]))
  const owners = [...new Set(page.flatMap((booking) => activeListingId(booking)))].map((id) => listings.doc(id))
  const missingOwners = yield* Effect.forEach(Arr.chunksOf(owners, listingPageSize), (refs) =>
    Effect.map(reader.get(...refs), (found) => found.filter(({ _tag }) => _tag === "Missing")),
  )
  const perBooking = page.flatMap((_, index) =>
    bookingFindings(...(rows.slice(index * 3, index * 3 + 3) as Parameters<typeof bookingFindings>)),
  )
  return [...perBooking, ...missingOwners.flat().map(damaged)]
})

/** The walk over listings cannot count the seats of one that has been deleted. */
const activeListingId = (booking: Existing<Booking>): ReadonlyArray<string> => {
  const { status, listingId } = readable(booking)
  return listingId !== undefined && (status === "PENDING" || status === "CONFIRMED") ? [listingId] : []
}

const checkIntent = Effect.fnUntraced(function* ({
  ref,
}: Existing<Booking>): Effect.fn.Return<ReadonlyArray<Finding>, StoreUnavailable, Firestore | Stripe> {
  const store = yield* Firestore
  const stripe = yield* Stripe
  const [booking, saga] = yield* store.get(ref, sagas.doc(ref.id))
  if (saga._tag !== "Found") return [damaged(saga)]
  if (booking._tag !== "Found" || saga.value.paymentIntentId === null) return []
  return yield* Effect.match(stripe.retrieve(saga.value.paymentIntentId), {
    onSuccess: (intent) => stripeFindings(booking, saga.value, intent),
    onFailure: ({ message }) => [{ kind: "stripe_unreadable", path: pathOf(ref), detail: message }] as const,
  })
})

const check = Effect.fnUntraced(function* <R>(
  options: CheckOptions,
  checkPayment: (booking: Existing<Booking>) => Findings<R>,
) {
  const { onProgress } = yield* Effect.fromResult(decodeInput(CheckOptions, options))
  const store = yield* Firestore
  const { sweepConcurrency: concurrency } = yield* Policy
  const progress = { listings: 0, bookings: 0, total: 0 }
  const findings: Array<Finding> = []
  const note = (found: ReadonlyArray<Finding>): Effect.Effect<void> => {
    progress.total += found.length
    findings.push(...found.slice(0, maxFindings - findings.length))
    return onProgress?.({ ...progress }) ?? Effect.void
  }

  yield* walkCatalog(
    store,
    roundStart,
    Effect.fnUntraced(function* (targets, { stage }) {
      const counted = stage === "listings" ? targets : []
      const counters = yield* Effect.forEach(counted, ({ listingId }) => checkCounters(store, listingId), {
        concurrency,
      })
      const catalog = yield* Effect.forEach(targets, (target) => checkCatalog(store, target), { concurrency })
      progress.listings += counted.length
      yield* note([...counters, ...catalog].flat())
    }),
  )
  yield* eachPage(
    store,
    { collection: bookings, limit: pageSize },
    Effect.fnUntraced(function* (page) {
      const records = yield* checkBookings(store, page)
      const payments = yield* Effect.forEach(page, checkPayment, { concurrency })
      progress.bookings += page.length
      yield* note([...records, ...payments.flat()])
    }),
  )
  return { ...progress, findings }
})

/**
 * Checks, without writing, that counters equal holds, each confirmed booking has its fee row, and the catalogue is
 * current. A change whose trigger is still on its way shows as `catalog_stale` for that moment.
 */
export const checkRecords: (
  options?: CheckOptions,
) => Effect.Effect<CheckReport, Refused | StoreUnavailable, Firestore> = Effect.fn("checkRecords")((options = {}) =>
  check(options, () => Effect.succeed([])),
)

/** `checkRecords`, and also that each booking agrees with its intent. It reads Stripe at the sweeps' pace. */
export const checkRecordsAndStripe: (
  options?: CheckOptions,
) => Effect.Effect<CheckReport, Refused | StoreUnavailable, Firestore | Stripe> = Effect.fn("checkRecordsAndStripe")(
  function* (options = {}) {
    const pace = makePacer((yield* Policy).sweepSpacingMs)
    return yield* check(options, (booking) => Effect.andThen(pace, checkIntent(booking)))
  },
)
