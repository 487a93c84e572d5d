/** Where seats are counted: one document for each of a listing's local dates. */
import * as Schema from "effect/Schema"
import { type Collection, collection, underListing } from "../store/collection.ts"
import { type Codec, LocalDate, LocalTime, maybe, OpenMap } from "../values.ts"

// The ledger judges the counts, so the schema takes any number.
const DepartureFields = Schema.Struct({
  startTime: LocalTime,
  capacity: Schema.Number,
  held: Schema.Number,
  booked: Schema.Number,
  closed: maybe(Schema.Boolean),
})
export type Departure = typeof DepartureFields.Type

/** Firestore writes an array whole, so each entry keeps its unknown fields in order to carry the host's own along. */
const StoredDeparture: Codec<Departure> = Schema.StructWithRest(DepartureFields, [OpenMap])

const DaySchema = Schema.Struct({ date: LocalDate, departures: Schema.Array(StoredDeparture) })
export type Day = typeof DaySchema.Type

const days = collection("availability", DaySchema)

export const availabilityOf = (listingId: string): Collection<Day> => underListing(listingId, days)
