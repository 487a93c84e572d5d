/** All that the page asks of the server: reads under the package's rules, and the example's callables. */
import {
  type Booking,
  type BookingUpdate,
  type CalendarEntry,
  type Checkout,
  type Experience,
  type OrderInput,
  type Quote,
  type QuoteInput,
  type SearchEntry,
  searchFor,
} from "effect-bookings/browser"
import {
  collection,
  doc,
  type DocumentSnapshot,
  getDocFromServer,
  getDocsFromServer,
  limit,
  onSnapshot,
  orderBy,
  query,
  startAfter,
  Timestamp,
  where,
} from "firebase/firestore"
import { httpsCallable } from "firebase/functions"
import { database, functions } from "./firebase.ts"

export type Payable = Omit<Checkout, "clientSecret"> & { readonly clientSecret: string }
export type OwnBooking = Booking & { readonly sagaId: string }
type OfBooking = { readonly sagaId: string }

const callable =
  <Input, Output>(name: string) =>
  async (input: Input): Promise<Output> =>
    (await httpsCallable<Input, Output>(functions, name)(input)).data

export const calendar = callable<{ listingId: string; from: string; to: string }, Array<CalendarEntry>>("calendar")
export const quote = callable<QuoteInput, Quote>("quote")
export const checkOut = callable<OrderInput, Payable>("checkOut")
export const bookForFree = callable<OrderInput, OfBooking>("bookForFree")
export const moveBooking = callable<OfBooking & { key: string; date: string; startTime: string }, unknown>(
  "moveBooking",
)
export const cancelMyBooking = callable<OfBooking & { dryRun?: true }, Pick<BookingUpdate, "refund">>("cancelMyBooking")

/** The package's types give an instant in milliseconds, where Firestore has a Timestamp. */
const dataOf = <A>(snapshot: DocumentSnapshot): A =>
  Object.fromEntries(
    Object.entries(snapshot.data() ?? {}).map(([name, value]) => [
      name,
      value instanceof Timestamp ? value.toMillis() : value,
    ]),
  ) as A

export interface Results {
  readonly entries: ReadonlyArray<SearchEntry>
  readonly more: (() => Promise<Results>) | null
}

const pageSize = 24

/** Reads are from the server, since an empty cache would pass for an empty catalogue when the connection is down. */
export const searchTours = async (
  text: string,
  sort: "startsAt" | "priceMinor",
  after?: DocumentSnapshot,
): Promise<Results> => {
  const { anyOf, matches } = searchFor(text)
  const { docs } = await getDocsFromServer(
    query(
      collection(database, "searchProjection"),
      ...(anyOf.length > 0 ? [where("keywords", "array-contains-any", anyOf)] : []),
      orderBy("soldOut"),
      orderBy(sort),
      ...(after === undefined ? [] : [startAfter(after)]),
      limit(pageSize),
    ),
  )
  return {
    entries: docs.map(dataOf<SearchEntry>).filter(matches),
    more: docs.length < pageSize ? null : () => searchTours(text, sort, docs.at(-1)),
  }
}

/** A tour that has been withdrawn keeps its document, under another status. */
export const findTour = async (slug: string): Promise<Experience | null> => {
  const tour = dataOf<Experience>(await getDocFromServer(doc(database, "experiences", slug)))
  return tour.status === "PUBLISHED" ? tour : null
}

/** Tells of a customer's bookings, in date order, and again at each change until the signal aborts. */
export const watchBookings = (
  customerId: string,
  signal: AbortSignal,
  onChange: (bookings: ReadonlyArray<OwnBooking>) => void,
  onError: (error: unknown) => void,
): void => {
  const own = where("customerId", "==", customerId)
  const stop = onSnapshot(
    query(collection(database, "bookings"), own, orderBy("date"), orderBy("startTime")),
    { includeMetadataChanges: true },
    ({ docs, metadata }) => {
      if (metadata.fromCache) onError({ code: "unavailable" })
      else onChange(docs.map((each) => ({ ...dataOf<Booking>(each), sagaId: each.id })))
    },
    onError,
  )
  signal.addEventListener("abort", stop)
}
