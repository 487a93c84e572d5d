/**
 * A process that makes one call, writes its answer as JSON as a host would, and reports its own peak memory. The store
 * is in its parent, so that only what the call reads is counted.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
// A function has the SDK in its memory too.
import "firebase-admin/firestore"
import * as programs from "../../src/index.ts"
import { documentPath, firestoreLayerFrom } from "../../src/index.ts"
import { memoryNames } from "../../src/layers/firestore/memory.ts"
import { clockOf } from "../../src/testing/simulator/platform/time.ts"

const { name, input, now } = JSON.parse(process.argv[2])

const waiting = []
process.on("message", (documents) => waiting.shift()(Effect.succeed(documents)))
const ask = (question) => Effect.callback((resume) => void (waiting.push(resume), process.send(question)))
const reader = {
  get: (addresses) => ask({ paths: addresses.map((address) => documentPath(address)) }),
  query: ({ collection: { name, listingId }, ...query }) =>
    ask({ query: { ...query, collection: { name, listingId } } }),
}

// The clock stands still, so a slow machine meets no deadline.
const clock = clockOf(
  () => now,
  () => () => {},
)
const answer = await Effect.runPromise(
  Effect.result(Reflect.get(programs, name)(input)).pipe(
    Effect.provide(firestoreLayerFrom(reader, memoryNames)),
    Effect.provideService(Clock.Clock, clock),
  ),
)
const outcome = Result.isSuccess(answer)
  ? { jsonMB: Buffer.from(JSON.stringify(answer.success)).length / 1e6 }
  : { refusal: answer.failure.message }
process.send({ outcome: { ...outcome, peakMiB: process.resourceUsage().maxRSS / 1024 } }, () => process.exit())
