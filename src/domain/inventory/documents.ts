/** Where seats are counted: one document for each of a listing's local dates. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { derivedId } from "../base/ids.ts"
import { type Codec, DocumentId, LocalDate, LocalTime, maybe, OpenMap, StoredInstant } from "../base/values.ts"
import { type Collection, collection, type Ref, underListing } from "../store/collection.ts"

// The ledger judges the counts, so the schema takes any number.
const DepartureFields = Schema.Struct({
  startTime: LocalTime,
  capacity: Schema.Number,
  held: Schema.Number,
  booked: Schema.Number,
  closed: maybe(Schema.Boolean),
  /** It is `true` once the departure is canceled. Any other value is the host's own, and is carried along. */
  canceledForGood: Schema.optionalKey(Schema.Unknown),
  /**
   * This departure's own price for some ticket ids. A value of another shape is the host's own, and is carried along.
   */
  ticketPrices: Schema.optionalKey(Schema.Unknown),
})
export type Departure = typeof DepartureFields.Type

/** Firestore writes an array whole, so each entry keeps its unknown fields in order to carry the host's own along. */
const StoredDeparture: Codec<Departure> = Schema.StructWithRest(DepartureFields, [OpenMap])

const DaySchema = Schema.Struct({ date: LocalDate, departures: Schema.Array(StoredDeparture) })
export type Day = typeof DaySchema.Type

const days = collection("availability", DaySchema)

export const availabilityOf = (listingId: string): Collection<Day> => underListing(listingId, days)

const CancellationSchema = Schema.Struct({
  listingId: DocumentId,
  date: LocalDate,
  startTime: LocalTime,
  /** True until every checkout on the departure has been canceled. Reconciliation finishes those that are open. */
  open: Schema.Boolean,
  createdAt: StoredInstant,
})

/** Is committed together with a departure's cancellation, so that the work goes on even if its caller dies. */
export type DepartureCancellation = typeof CancellationSchema.Type

export const departureCancellations: Collection<DepartureCancellation> = collection(
  "departureCancellations",
  CancellationSchema,
)

export const cancellationOf = ({
  listingId,
  date,
  startTime,
}: Omit<DepartureCancellation, "open" | "createdAt">): Ref<DepartureCancellation> =>
  departureCancellations.doc(derivedId(listingId, date, startTime))

/** The departure's own price for a ticket, or null if it has none. It is NaN if what is stored there is not a price. */
export const ownPriceOf = ({ ticketPrices }: Departure, ticketId: string): number | null => {
  const stored =
    Predicate.isObject(ticketPrices) && Object.hasOwn(ticketPrices, ticketId) ? ticketPrices[ticketId] : null
  return stored === null || Schema.is(Schema.Natural)(stored) ? stored : Number.NaN
}
