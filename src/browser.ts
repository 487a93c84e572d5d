/** What a web page needs. Importing this loads neither Effect nor anything of Node's. */
export { formatMoney } from "./domain/base/currency.ts"
export type { RefusalReason } from "./domain/base/errors.ts"
export type { OrderInput, QuoteInput } from "./domain/booking/input.ts"
export type { Experience, SearchEntry, TicketType } from "./domain/catalog/documents.ts"
export { keywordsOf, type Search, searchFor } from "./domain/catalog/keywords.ts"
export type { Booking, BookingUpdate, CalendarEntry, Checkout, Quote } from "./domain/results.ts"
