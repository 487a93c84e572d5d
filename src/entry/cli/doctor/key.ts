/** Whether the key in this shell can do the package's work, on the account that has its payments. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreUnavailable } from "../../../domain/base/errors.ts"
import { dayMs, secondMs } from "../../../domain/base/time.ts"
import { StripeId } from "../../../domain/base/values.ts"
import { bookings } from "../../../domain/booking/documents.ts"
import { sagas } from "../../../domain/payment/documents.ts"
import { readable } from "../../../domain/store/collection.ts"
import { listOf } from "../../../layers/stripe/replies.ts"
import { pageSize } from "../../../programs/shared/pages.ts"
import { type Firestore, useStore } from "../../../services/Firestore.ts"
import { plural } from "../text.ts"
import { failed, notChecked, passed, type Site, type Verdict } from "./line.ts"
import { type ReadError, type StripeReader, useTheDeployedKey } from "./stripe-reader.ts"

/** What the package reads or expands, with the permission that each takes. */
const permissions = {
  payment_intents: "PaymentIntents",
  charges: "Charges and Refunds",
  refunds: "Charges and Refunds",
  transfers: "Transfers",
  application_fees: "Application Fees",
  reviews: "Reviews",
  disputes: "Disputes",
  events: "Events",
}

const written = "PaymentIntents, Charges and Refunds, Transfers and Application Fees"

/** Each list is asked for from tomorrow on, so that Stripe sends nothing about a customer. */
const lackingReads = Effect.fnUntraced(function* (stripe: StripeReader) {
  const tomorrow = Math.floor(((yield* Clock.currentTimeMillis) + dayMs) / secondMs)
  const lacking = new Set<string>()
  for (const [list, permission] of Object.entries(permissions)) {
    const read = stripe.get(`/v1/${list}?limit=1&created[gte]=${tomorrow}`, listOf(Schema.Unknown))
    yield* Effect.catchTag(read, "Forbidden", () => Effect.sync(() => lacking.add(permission)))
  }
  return [...lacking]
})

export const checkKey = Effect.fnUntraced(
  function* (stripe: StripeReader): Effect.fn.Return<ReadonlyArray<Verdict>, ReadError> {
    const lacking = yield* lackingReads(stripe)
    if (stripe.isStandard && lacking.length === 0)
      return [passed("Stripe accepts the key in this shell. It is a standard key, which has every permission.")]
    const reads =
      lacking.length === 0
        ? passed("Stripe accepts the key in this shell, and it may read all that the package reads.")
        : failed(`The key may not read ${lacking.join(", ")}.`, "Allow that in the Dashboard, under API keys.")
    const writes = notChecked(
      "No read can show what a restricted key may write.",
      `See in the Dashboard that it may write ${written}.`,
    )
    return stripe.isStandard ? [reads] : [reads, writes]
  },
  Effect.catchIf(
    (error) => error._tag === "ProviderUnavailable" && error.code === "key_rejected",
    () => Effect.succeed([failed("Stripe rejects the key in this shell.", useTheDeployedKey)]),
  ),
)

const sampleSize = 5

/** Payments for departures that are still ahead, since older ones may be from before the project went live. */
const currentPayments = Effect.gen(function* () {
  const store = yield* useStore
  const today = new Date(yield* Clock.currentTimeMillis).toISOString().slice(0, 10)
  const ahead = yield* store.query({
    collection: bookings,
    where: [["date", ">=", today]],
    orderBy: "date",
    limit: pageSize,
  })
  const standing = ahead.filter((booking) => ["PENDING", "CONFIRMED"].includes(readable(booking).status ?? ""))
  const stored = yield* store.get(...standing.map(({ ref }) => sagas.doc(ref.id)))
  return stored
    .flatMap((saga) => {
      const { paymentIntentId = null } = readable(saga)
      return paymentIntentId === null ? [] : [{ sagaId: saga.ref.id, paymentIntentId }]
    })
    .slice(0, sampleSize)
})

/** Nothing says which mode a project is meant for. But a key of the wrong mode or account cannot find its payments. */
export const checkMode = Effect.fnUntraced(function* (
  { isEmulator }: Site,
  stripe: StripeReader,
): Effect.fn.Return<Verdict, ReadError | StoreUnavailable, Firestore> {
  const key = `It is a ${stripe.isLive ? "live" : "test"} key`
  if (isEmulator) {
    return stripe.isLive
      ? failed(`${key}, so the emulator would charge real cards.`, "Use the fake's key or a sandbox's.")
      : passed(`${key}, as the emulator's should be.`)
  }
  const payments = yield* currentPayments
  if (payments.length === 0)
    return notChecked(`${key}, and there is no current payment to try it on.`, "Run this again after a checkout.")
  const unknown = yield* Effect.filter(payments, ({ paymentIntentId }) =>
    stripe.get(`/v1/payment_intents/${paymentIntentId}`, Schema.Struct({ id: StripeId })).pipe(
      Effect.as(false),
      Effect.catchTag("Absent", () => Effect.succeed(true)),
    ),
  )
  const tried = `${plural(payments.length, "current payment")} that it was tried on`
  return unknown[0] === undefined
    ? passed(`${key}, and finds the ${tried}.`)
    : failed(
        `${key}, and cannot find ${unknown.length} of the ${tried}, such as ${unknown[0].sagaId}.`,
        "Use a key of the mode and the account that took them, here and in the functions.",
      )
})
