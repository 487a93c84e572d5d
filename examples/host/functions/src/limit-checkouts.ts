import { StoreUnavailable } from "effect-bookings"
import * as Clock from "effect/Clock"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { FieldValue, getFirestore } from "firebase-admin/firestore"

export class TooManyCheckouts extends Data.TaggedError("TooManyCheckouts") {}

const hourMs = 3_600_000
const checkoutsPerHour = 10

/**
 * A checkout holds its seats before anyone has paid, so one customer could hold a whole boat again and again. This
 * counts each customer's tries in the current hour, in a collection of the host's own.
 */
export const limitCheckouts: (customerId: string) => Effect.Effect<void, TooManyCheckouts | StoreUnavailable> =
  Effect.fn("limitCheckouts")(function* (customerId) {
    const hour = Math.floor((yield* Clock.currentTimeMillis) / hourMs)
    const counter = getFirestore().doc(`checkoutCounts/${hour}-${encodeURIComponent(customerId)}`)
    const tries = yield* Effect.tryPromise({
      try: async () => {
        // Give `expiresAt` a TTL policy, and Firestore deletes the old counters.
        await counter.set({ tries: FieldValue.increment(1), expiresAt: new Date((hour + 1) * hourMs) }, { merge: true })
        return Number((await counter.get()).get("tries"))
      },
      catch: () => new StoreUnavailable({ code: "unreachable" }),
    })
    if (tries > checkoutsPerHour) return yield* new TooManyCheckouts()
  })
