/** Adds to the emulators what they lack for a sale: a Stripe, something to buy, and a clock for the sweeps. */
import * as Command from "effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { emulatedFunctions } from "./dev-emulators.ts"
import { buyTickets, putOnSale } from "./dev-sale.ts"
import { startFakeStripe } from "./fake-stripe.ts"
import { commonFlags, described, runConnected } from "./flags.ts"
import { faultIn } from "./init-files.ts"
import { findProject } from "./init-project.ts"
import { readLocalSettings } from "./init-settings.ts"
import { report } from "./report.ts"

const sweeps = ["paymentsCaptureRedrive", "paymentsReconcile", "catalogSweep"]

/** The emulator fires no schedules, but serves a scheduled function at its name and the generation of its triggers. */
const fire = (url: string): Effect.Effect<void> =>
  Effect.tryPromise((signal) => fetch(`${url}-0`, { method: "POST", signal })).pipe(
    Effect.tap((response) => Effect.tryPromise(() => response.text())),
    Effect.filterOrFail((response) => response.ok),
    Effect.timeout("4 minutes"),
    Effect.asVoid,
    Effect.catch(() => Console.error(`The sweep at ${url} did not run.`)),
  )

const develop = Effect.fnUntraced(function* (asked: string | undefined) {
  const urlOf = yield* emulatedFunctions
  const { folder, database } = yield* findProject(process.cwd(), asked)
  const { port, others } = yield* readLocalSettings(folder)
  if (port === undefined || others.length > 0)
    return yield* faultIn(others[0] ?? "STRIPE_API_URL", "It is not set for the fake Stripe. Run effect-bookings init")
  const [webhookUrl, checkoutUrl] = [urlOf("stripeWebhook"), urlOf("checkout")]
  if (webhookUrl === undefined)
    return yield* faultIn(
      "stripeWebhook",
      "The emulator has no such function. Its log says so if your code did not load",
    )

  const { url: stripeUrl } = yield* startFakeStripe(new URL(webhookUrl), port, "STRIPE_API_URL, in .env.local")
  // A sweep also records the host's names for the collections, under which the sample is then written.
  const sweep = Effect.forEach(
    sweeps.flatMap((name) => urlOf(name) ?? []),
    fire,
    { concurrency: sweeps.length },
  )
  yield* sweep

  // Otherwise Google's libraries look for a cloud machine's metadata server.
  process.env["METADATA_SERVER_DETECTION"] ??= "none"
  const target = { project: Option.none(), database: Option.fromUndefinedOr(database), collection: Option.none() }
  const sale = Effect.flatMap(putOnSale, (date) =>
    checkoutUrl === undefined ? Effect.void : buyTickets(checkoutUrl, stripeUrl, date),
  )
  // If the sale fails, that is reported, and the emulators are kept for finding out why.
  yield* runConnected({ ...target, json: false }, sale, {
    view: () => `\nThe fake Stripe is at ${stripeUrl}, and the sweeps run every minute. Ctrl-C stops it all.`,
    isClean: () => true,
  })
  return yield* Effect.forever(Effect.delay(sweep, "1 minute"))
}, Effect.scoped)

export const devCommand = Command.make("dev", { database: commonFlags.database }, ({ database }) =>
  report(develop(Option.getOrUndefined(database)), { asJson: false, view: String, isClean: () => true }),
).pipe(
  described(
    "Inside the emulators, serve the fake Stripe, run the sweeps, and buy a sample tour through your own functions.",
    ["dev", "What npm run dev starts, once init has added that script"],
  ),
)
