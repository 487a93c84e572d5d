// The library as a host that has no bundler loads it.
import { initializeApp } from "firebase-admin/app"
import { makeFunctions } from "../dist/firebase.js"

initializeApp()

export const { paymentsCaptureOnRequest, catalogProjectOnOutbox } = makeFunctions()
