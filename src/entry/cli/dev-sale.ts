/** Puts a sample tour on sale, and buys from it as a browser would: through the host's `checkout` and the fake Stripe. */
import { Buffer } from "node:buffer"
import * as Clock from "effect/Clock"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { formatMoney } from "../../domain/base/currency.ts"
import { uniqueId } from "../../domain/base/ids.ts"
import { printable } from "../../domain/base/printable.ts"
import { dateAfter, localDate } from "../../domain/base/time.ts"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { bookings, fees } from "../../domain/booking/documents.ts"
import { listings, organizations } from "../../domain/catalog/documents.ts"
import { replace } from "../../domain/store/write.ts"
import { listingCreate } from "../../programs/listings/listing-create.ts"
import { listingPublish } from "../../programs/listings/listing-publish.ts"
import { setAvailability } from "../../programs/listings/set-availability.ts"
import { commit } from "../../programs/shared/commit.ts"
import { findDocument } from "../../programs/shared/find-document.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { ask } from "./dev-emulators.ts"
import { faultIn } from "./init-files.ts"
import type { Failure } from "./report.ts"

const tour = {
  listingId: "sample-tour",
  organizationId: "sample-boats",
  slug: "sample-tour",
  title: "Harbour tour",
  summary: "An hour on the water.",
  priceMinor: 4500,
  currency: "usd",
  timeZone: "America/New_York",
}
const { listingId } = tour
const startTime = "10:00"

/** Gives the first date that is on sale. Where the emulator's data was imported, the tour may be there already. */
export const putOnSale: Effect.Effect<string, Failure, Firestore> = Effect.gen(function* () {
  const first = dateAfter(localDate(yield* Clock.currentTimeMillis, tour.timeZone), 1)
  const days = Array.from({ length: 30 }, (_, day) => ({
    date: dateAfter(first, day),
    departures: [{ startTime, capacity: 50 }],
  }))
  const isNew = (yield* findDocument(listings, listingId)) === null
  if (isNew) {
    const organization = { verified: true, payoutsEnabled: true, stripeAccountId: "acct_sample" }
    yield* retryOnConflict(commit([replace(organizations.doc(tour.organizationId), organization)]))
    yield* listingCreate(tour)
  }
  yield* setAvailability({ listingId, days })
  if (isNew) yield* listingPublish({ listingId })
  yield* Console.log(`${listingId} is on sale at ${startTime} on the 30 days from ${first}.`)
  return first
})

const CheckoutAnswer = Schema.Union([
  Schema.Struct({
    result: Schema.Struct({ sagaId: Schema.String, paymentIntentId: Schema.String, clientSecret: Schema.String }),
  }),
  Schema.Struct({ error: Schema.Struct({ message: Schema.String }) }),
])

/** The emulators take a token that is not signed. */
const token = `${[{ alg: "none" }, { sub: "sample-customer" }]
  .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
  .join(".")}.`

export const buyTickets = Effect.fnUntraced(function* (
  checkoutUrl: string,
  stripeUrl: string,
  date: string,
): Effect.fn.Return<void, Failure, Firestore> {
  const order = (key: string): string => JSON.stringify({ data: { key, listingId, date, startTime, quantity: 2 } })
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` }
  const answer = yield* ask(checkoutUrl, CheckoutAnswer, { method: "POST", headers, body: order(uniqueId()) })
  if ("error" in answer) return yield* faultIn("checkout", answer.error.message)
  const { sagaId, paymentIntentId, clientSecret } = answer.result
  yield* Console.log("Your checkout function holds two seats for sample-customer, who now pays with a test card.")

  const confirmUrl = (intent: string): string => `${stripeUrl}/v1/payment_intents/${intent}/confirm`
  const body = new URLSearchParams({ client_secret: clientSecret, payment_method: "pm_card_visa" })
  yield* ask(confirmUrl(paymentIntentId), Schema.Struct({ status: Schema.String }), { method: "POST", body })

  const booking = yield* Effect.repeat(findDocument(bookings, sagaId), {
    while: (found) => found !== null && isUndecided(found.status),
    schedule: Schedule.spaced("250 millis"),
    times: 480,
  })
  // The commit that confirms a booking is the one that writes its fee row.
  const fee = yield* findDocument(fees, sagaId)
  if (booking === null || fee === null)
    return yield* faultIn(`bookings/${sagaId}`, "It was paid for and not confirmed. The emulators' log may say why")

  const [paid, kept] = [booking.amountMinor, fee.amountMinor].map((amount) => formatMoney(amount, booking.currency))
  yield* Console.log(
    [
      "",
      printable(`Booking ${booking.reference} is CONFIRMED: ${paid} was captured, and the platform's fee is ${kept}.`),
      "",
      "To buy again, order from another terminal as sample-customer, with a new key each time:",
      `  curl ${checkoutUrl} -H 'authorization: ${headers.authorization}' --json '${order("key-1")}'`,
      "Then pay, with the paymentIntentId and clientSecret from the answer:",
      `  curl ${confirmUrl("PAYMENT_INTENT_ID")} -d client_secret=CLIENT_SECRET -d payment_method=pm_card_visa`,
      'That answers "requires_capture". Your functions then capture it, and their log shows "booking":"CONFIRMED".',
    ].join("\n"),
  )
})
