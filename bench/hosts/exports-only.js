// A host that only exports the functions, with no bundler.
import { makeFunctions } from "effect-bookings/functions"
import { initializeApp } from "firebase-admin/app"

initializeApp()

export const { paymentsCaptureOnRequest, catalogProjectOnOutbox } = makeFunctions()
