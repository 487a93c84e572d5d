/**
 * What `npm run dev` runs inside the emulators: the fake Stripe, a listing to buy, and the sweeps, which no emulator
 * fires.
 */
import { spawn } from "node:child_process"
import { listingCreate, listingPublish, setAvailability } from "effect-bookings"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { getFirestore } from "firebase-admin/firestore"
import { bookingFunctions } from "./bookings.js"

const {
  FIRESTORE_EMULATOR_HOST,
  GCLOUD_PROJECT,
  STRIPE_API_URL = "",
  FUNCTIONS_ORIGIN = "http://127.0.0.1:5001",
} = process.env
if (FIRESTORE_EMULATOR_HOST === undefined) throw new Error("This is only for the emulators. Start it with npm run dev")
const functionsUrl = `${FUNCTIONS_ORIGIN}/${GCLOUD_PROJECT}/us-west4`

const flags = ["--port", new URL(STRIPE_API_URL).port, "--forward-to", `${functionsUrl}/stripeWebhook`]
const fakeStripe = spawn("effect-bookings", ["fake-stripe", ...flags], { stdio: "inherit" })
fakeStripe.on("exit", (code) => process.exit(code ?? 0))
process.on("exit", () => fakeStripe.kill())
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit())

const dateIn = (days: number): string => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10)

const seed = Effect.gen(function* () {
  const listingId = "harbour-tour"
  const organization = { verified: true, payoutsEnabled: true, stripeAccountId: "acct_harbour" }
  yield* Effect.promise(() => getFirestore().doc("organizations/harbour-boats").set(organization))
  yield* listingCreate({
    listingId,
    organizationId: "harbour-boats",
    slug: listingId,
    title: "Harbour tour",
    summary: "An hour on the water.",
    priceMinor: 4500,
    currency: "usd",
    timeZone: "America/New_York",
    ticketTypes: [
      { id: "adult", title: "Adult", priceMinor: 4500 },
      { id: "child", title: "Child", priceMinor: 2000 },
      { id: "infant", title: "Infant", priceMinor: 0, seats: 0, maxCount: 4 },
    ],
  })
  const departures = ["10:00", "14:00"].map((startTime) => ({ startTime, capacity: 14 }))
  yield* setAvailability({
    listingId,
    days: Array.from({ length: 30 }, (_, day) => ({ date: dateIn(day + 1), departures })),
  })
  yield* listingPublish({ listingId })
  yield* Console.log(`${listingId} is on sale from ${dateIn(1)} to ${dateIn(30)}. The functions are at ${functionsUrl}`)
})

const { paymentsCaptureRedrive, paymentsReconcile, catalogSweep } = bookingFunctions
const sweep = Effect.forEach([paymentsCaptureRedrive, paymentsReconcile, catalogSweep], (scheduled) =>
  Effect.promise(async () => scheduled.run({ scheduleTime: new Date().toISOString() })),
)

await Effect.runPromise(Effect.provide(seed, bookingFunctions.layer))
// The first sweep waits for the fake Stripe to start.
await Effect.runPromise(sweep.pipe(Effect.andThen(Effect.sleep("1 minute")), Effect.forever, Effect.delay("3 seconds")))
