/**
 * What `npm run dev` runs inside the emulators: the fake Stripe, tours to buy, the storefront, and the sweeps, which no
 * emulator fires.
 */
import { spawn, type SpawnOptions } from "node:child_process"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { bookingFunctions } from "./bookings.js"
import { seed } from "./seed.js"

const {
  FIREBASE_AUTH_EMULATOR_HOST,
  FIRESTORE_EMULATOR_HOST,
  GCLOUD_PROJECT,
  STRIPE_API_URL = "",
  FUNCTIONS_ORIGIN = "http://127.0.0.1:5001",
  STOREFRONT_PORT = "5173",
} = process.env
if (FIRESTORE_EMULATOR_HOST === undefined) throw new Error("This is only for the emulators. Start it with npm run dev")
const functionsUrl = `${FUNCTIONS_ORIGIN}/${GCLOUD_PROJECT}/us-west4`

/** Starts a server that stops with this process, and that stops this process if it fails. */
const serve = (command: string, args: ReadonlyArray<string>, options: SpawnOptions = {}): void => {
  const server = spawn(command, args, { ...options, stdio: ["ignore", "inherit", "inherit"] })
  server.on("exit", (code) => process.exit(code ?? 0))
  process.on("exit", () => server.kill())
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit())

const flags = ["--port", new URL(STRIPE_API_URL).port, "--forward-to", `${functionsUrl}/stripeWebhook`]
serve("effect-bookings", ["fake-stripe", ...flags])

await Effect.runPromise(Effect.provide(seed, bookingFunctions.layer))

serve(process.execPath, ["node_modules/vite/bin/vite.js", "--port", STOREFRONT_PORT, "--strictPort"], {
  cwd: new URL("../../web", import.meta.url),
  env: {
    ...process.env,
    VITE_FIREBASE_CONFIG: JSON.stringify({ projectId: GCLOUD_PROJECT, apiKey: "demo" }),
    VITE_AUTH_URL: `http://${FIREBASE_AUTH_EMULATOR_HOST}`,
    VITE_FIRESTORE_URL: `http://${FIRESTORE_EMULATOR_HOST}`,
    VITE_FUNCTIONS_URL: FUNCTIONS_ORIGIN,
    VITE_FAKE_STRIPE_URL: STRIPE_API_URL,
    // Stripe.js cannot pay the fake's intents.
    VITE_STRIPE_PUBLISHABLE_KEY: "",
  },
})

const { paymentsCaptureRedrive, paymentsReconcile, catalogSweep } = bookingFunctions
const sweep = Effect.forEach([paymentsCaptureRedrive, paymentsReconcile, catalogSweep], (scheduled) =>
  Effect.promise(async () => scheduled.run({ scheduleTime: new Date().toISOString() })),
)

await Effect.runPromise(
  Console.log(`The storefront is at http://127.0.0.1:${STOREFRONT_PORT}, and the functions are at ${functionsUrl}`),
)
// The first sweep waits for the fake Stripe to start.
await Effect.runPromise(sweep.pipe(Effect.andThen(Effect.sleep("1 minute")), Effect.forever, Effect.delay("3 seconds")))
