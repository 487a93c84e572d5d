// A host that also calls the programs from a function of its own.
import { getAvailability, startCheckout } from "effect-bookings"
import { makeFunctions, stripeLayer } from "effect-bookings/firebase"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { initializeApp } from "firebase-admin/app"

initializeApp()

const functions = makeFunctions()
const runtime = ManagedRuntime.make(Layer.provideMerge(stripeLayer, functions.layer))

export const { paymentsCaptureOnRequest, catalogProjectOnOutbox } = functions
export const buy = (order) => runtime.runPromise(startCheckout(order))
export const calendar = (month) => runtime.runPromise(getAvailability(month))
