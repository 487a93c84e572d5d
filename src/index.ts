/** Programs, errors, schemas and services. Importing this loads neither Firebase nor Stripe. */
export { capturePayment, type CaptureError, type CaptureSuccess } from "./programs/capture/capture-payment.ts"
export { redriveCaptures } from "./programs/capture/redrive-captures.ts"
export {
  type CatalogOutcome,
  type DeliveredEvent,
  projectOutboxEvent,
} from "./programs/catalog/project-outbox-event.ts"
export { rebuildCatalog, type RebuildOptions, refreshOrganization } from "./programs/catalog/rebuild-catalog.ts"
export { sweepCatalog } from "./programs/catalog/sweep-catalog.ts"
export { cancelCheckout } from "./programs/checkout/cancel-checkout.ts"
export { type Checkout, CheckoutInput, startCheckout } from "./programs/checkout/start-checkout.ts"
export type { ListingState } from "./programs/listings/listing.ts"
export { listingCreate } from "./programs/listings/listing-create.ts"
export { listingPublish } from "./programs/listings/listing-publish.ts"
export { listingUpdate } from "./programs/listings/listing-update.ts"
export { type AvailabilityChange, setAvailability } from "./programs/listings/set-availability.ts"
export {
  answerStripeWebhook,
  handleStripeWebhook,
  type WebhookResult,
} from "./programs/settlement/handle-stripe-webhook.ts"
export { reconcilePayments } from "./programs/settlement/reconcile-payments.ts"
export type { Settlement } from "./programs/settlement/settle.ts"
export { findDocument } from "./programs/shared/find-document.ts"
export type { Counts } from "./programs/shared/sweep.ts"

export { checkRecords, checkRecordsAndStripe, type CheckOptions, type CheckReport } from "./programs/operator/check.ts"
export type { CommandInput, CommandResult } from "./programs/operator/command.ts"
export { inspectCheckout, type Inspection } from "./programs/operator/inspect-checkout.ts"
export { type Incidents, listIncidents } from "./programs/operator/list-incidents.ts"
export { acceptPayment, cancelPayment, releaseBooking } from "./programs/operator/resolve.ts"
export { retryAllPayments, type RetryAllOptions, type RetryAllResult, retryPayment } from "./programs/operator/retry.ts"

export {
  LeaseBusy,
  type ProviderCode,
  ProviderUnavailable,
  type RefusalReason,
  Refused,
  type StoreCode,
  StoreUnavailable,
} from "./domain/errors.ts"
export type { Finding } from "./domain/findings.ts"
export type { Advice } from "./domain/payments/advice.ts"
export type { PolicySettings } from "./domain/policy.ts"
export type { Collection } from "./domain/store/collection.ts"
export {
  availabilityOf,
  type Day,
  type Departure,
  type Experience,
  experiences,
  type Listing,
  listings,
  type Organization,
  organizations,
  searchEntries,
  type SearchEntry,
} from "./domain/catalog/documents.ts"
export { keywordsOf } from "./domain/catalog/keywords.ts"
export {
  ListingCreateInput,
  ListingPublishInput,
  ListingUpdateInput,
  SetAvailabilityInput,
} from "./domain/catalog/listing-input.ts"
export {
  type Booking,
  bookings,
  type CaptureOutcome,
  type CaptureRequest,
  captureRequests,
  type Fee,
  fees,
  type Hold,
  holds,
  type Saga,
  sagas,
} from "./domain/payments/documents.ts"
export type { PricedOrder } from "./domain/payments/checkout.ts"
export type { IntentOptions } from "./domain/payments/create-options.ts"
export type { Intent } from "./domain/payments/intent.ts"

export { Firestore } from "./services/Firestore.ts"
export { intentOptionsLayer } from "./services/HostIntentOptions.ts"
export { policyLayer } from "./services/Policy.ts"
export { Stripe } from "./services/Stripe.ts"
export { StripeWebhooks, type WebhookRequest } from "./services/StripeWebhooks.ts"
