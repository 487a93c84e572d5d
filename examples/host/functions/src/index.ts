import { bookingFunctions } from "./bookings.js"

export const {
  paymentsCaptureOnRequest,
  paymentsCaptureRedrive,
  paymentsReconcile,
  stripeWebhook,
  catalogProjectOnOutbox,
  catalogSweep,
} = bookingFunctions

export { queueConfirmation } from "./confirmation.js"
export * from "./for-customers.js"
export * from "./for-organizations.js"
