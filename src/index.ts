/** Programs, errors, schemas and services. Importing this loads neither Firebase nor Stripe. */

// Programs
export { type CaptureError, capturePayment } from "./programs/capture/capture-payment.ts"
export { redriveCaptures } from "./programs/capture/redrive-captures.ts"
export type { DeliveredEvent } from "./programs/catalog/plan-projection.ts"
export { projectOutboxEvent } from "./programs/catalog/project-outbox-event.ts"
export { rebuildCatalog, type RebuildOptions, refreshOrganization } from "./programs/catalog/rebuild-catalog.ts"
export { sweepCatalog } from "./programs/catalog/sweep-catalog.ts"
export { bookFree, recordExternalBooking } from "./programs/checkout/book-without-card.ts"
export { cancelCheckout } from "./programs/checkout/cancel-checkout.ts"
export { startCheckout } from "./programs/checkout/start-checkout.ts"
export { listingCreate } from "./programs/listings/listing-create.ts"
export { listingPause, listingResume } from "./programs/listings/listing-pause.ts"
export { listingPublish } from "./programs/listings/listing-publish.ts"
export { listingUpdate } from "./programs/listings/listing-update.ts"
export { setAvailability } from "./programs/listings/set-availability.ts"
export { updateDeparture } from "./programs/listings/update-departure.ts"
export { cancelBooking } from "./programs/refunds/cancel-booking.ts"
export { cancelDeparture } from "./programs/refunds/cancel-departure.ts"
export { changeBooking } from "./programs/refunds/change-booking.ts"
export { refundBooking } from "./programs/refunds/refund-booking.ts"
export {
  answerStripeWebhook,
  handleStripeWebhook,
  type WebhookStatus,
} from "./programs/settlement/handle-stripe-webhook.ts"
export { reconcilePayments } from "./programs/settlement/reconcile-payments.ts"
export type { Program } from "./programs/shared/program.ts"
export { findDocument } from "./programs/shared/find-document.ts"
export { findBookings } from "./programs/storefront/find-bookings.ts"
export { getAvailability } from "./programs/storefront/get-availability.ts"
export { listBookings } from "./programs/storefront/list-bookings.ts"
export { quoteCheckout } from "./programs/storefront/quote-checkout.ts"

// The operator's programs
export {
  type CheckOptions,
  type CheckProgress,
  checkRecords,
  checkRecordsAndStripe,
} from "./programs/operator/check.ts"
export { inspectCheckout, type Inspection } from "./programs/operator/inspect-checkout.ts"
export { listIncidents } from "./programs/operator/list-incidents.ts"
export { acceptPayment, cancelPayment, recoverPayment, releaseBooking } from "./programs/operator/resolve.ts"
export { retryAllPayments, type RetryAllOptions, retryPayment } from "./programs/operator/retry.ts"

// Errors
export {
  LeaseBusy,
  type ProviderCode,
  ProviderUnavailable,
  type RefusalReason,
  Refused,
  type RefusedAs,
  type RefusedClass,
  type StoreCode,
  StoreUnavailable,
} from "./domain/base/errors.ts"

// Inputs, results and events
export {
  AcceptInput,
  CancelBookingInput,
  CancelDepartureInput,
  ChangeBookingInput,
  CheckoutInput,
  CommandInput,
  FindBookingsInput,
  OrderInput,
  ProblemInput,
  QuoteInput,
  RefundBookingInput,
} from "./domain/booking/input.ts"
export { SetAvailabilityInput, UpdateDepartureInput } from "./domain/catalog/availability-input.ts"
export { ListingCreateInput, ListingPublishInput, ListingUpdateInput } from "./domain/catalog/listing-input.ts"
export { BookingEvent } from "./domain/booking/events.ts"
export { BookingWithoutCard } from "./domain/booking/sale-without-card.ts"
export { CatalogOutcome, ListingEvent } from "./domain/catalog/events.ts"
export { CaptureSuccess } from "./domain/payment/capture.ts"
export { SignalEvent } from "./domain/store/signals.ts"
export { Counts } from "./domain/store/sweep-cursor.ts"
export { GetAvailabilityInput, ListBookingsInput } from "./domain/inventory/input.ts"
export { SagaIdInput } from "./domain/base/input.ts"
export type { Problem } from "./domain/money/problems.ts"
export type { Balances } from "./domain/money/account.ts"
export type { Advice } from "./domain/operator/advice.ts"
export type { Finding } from "./domain/operator/findings.ts"
export type { Intent } from "./domain/payment/intent.ts"
export {
  AvailabilityChange,
  Booking,
  BookingUpdate,
  CalendarEntry,
  Checkout,
  CheckReport,
  CommandResult,
  CancelDepartureResult,
  Incidents,
  ListingState,
  ManifestEntry,
  OutboxEvent,
  type PaymentIncidentSummary,
  Quote,
  RetryAllResult,
  Settlement,
  WebhookResult,
} from "./domain/results.ts"

// Stored documents
export {
  bookings,
  type BookingStatus,
  type Fee,
  fees,
  type Hold,
  holds,
  type Ticket,
} from "./domain/booking/documents.ts"
export {
  type Experience,
  experiences,
  type Listing,
  listings,
  type Organization,
  organizations,
  searchEntries,
  type SearchEntry,
  type TicketType,
} from "./domain/catalog/documents.ts"
export { formatMoney } from "./domain/base/currency.ts"
export { keywordsOf, type Search, searchFor } from "./domain/catalog/keywords.ts"
export { availabilityOf, type Day, type Departure } from "./domain/inventory/documents.ts"
export {
  type CancelCause,
  type CaptureOutcome,
  type CaptureRequest,
  captureRequests,
  type Saga,
  sagas,
} from "./domain/payment/documents.ts"
export type { Bearer } from "./domain/money/decisions.ts"
export { type RefundRow, refunds, type RefundState } from "./domain/money/refund.ts"
export type { Collection } from "./domain/store/collection.ts"
export type { Codec } from "./domain/base/values.ts"

// Services and settings
export type { PricedOrder } from "./domain/booking/card-sale.ts"
export type { IntentOptions } from "./domain/payment/create-options.ts"
export type { PolicySettings } from "./domain/base/policy.ts"
export { Firestore } from "./services/Firestore.ts"
export { intentOptionsLayer } from "./services/HostIntentOptions.ts"
export { policyLayer } from "./services/Policy.ts"
export { Stripe } from "./services/Stripe.ts"
export { StripeWebhooks, type WebhookRequest } from "./services/StripeWebhooks.ts"
export { programLatency, programRuns, sweptRows } from "./support/metrics.ts"

// For providing the services on a store or a transport of your own
export { type Address, collectionPath, type DocumentData, documentPath } from "./domain/store/collection.ts"
export type { RawQuery } from "./domain/store/query.ts"
export type { RawWrite } from "./domain/store/write.ts"
export {
  type FirestoreDriver,
  firestoreLayerFrom,
  type RawDocument,
  type RawPlan,
  type RawReader,
} from "./layers/firestore/make.ts"
export { stripeLayerFrom } from "./layers/stripe/make.ts"
export { type StripeReply, type StripeRequest, type StripeTransport } from "./layers/stripe/requests.ts"
