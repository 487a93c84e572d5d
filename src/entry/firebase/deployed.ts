/** The `main` of the deployable folder: all six functions, with their defaults. */
import { initializeApp } from "firebase-admin/app"
import { makeFunctions } from "./functions.ts"

// At the top level, since a trigger's wrapper opens Firestore before any hook of ours could run.
initializeApp()

export const {
  paymentsCaptureOnRequest,
  paymentsCaptureRedrive,
  paymentsReconcile,
  stripeWebhook,
  catalogProjectOnOutbox,
  catalogSweep,
} = makeFunctions()
