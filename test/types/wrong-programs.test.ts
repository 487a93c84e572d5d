import { beforeAll, expect, it } from "@effect/vitest"
import { compile } from "../support/compile.ts"

const prelude = `
import * as Effect from "effect/Effect"
import type { Fence } from "../../src/domain/payment/fence.ts"
import { finish } from "../../src/domain/payment/lease.ts"
import { storedProof, type Verdict } from "../../src/domain/payment/proof.ts"
import type { CheckedPolicy } from "../../src/domain/policy.ts"
import type { Found } from "../../src/domain/store/collection.ts"
import { create, remove, replace, update } from "../../src/domain/store/write.ts"
import type { Runner } from "../../src/entry/firebase/runner.ts"
import { type Booking, bookings, type CaptureRequest, capturePayment, type Experience, Firestore, listingCreate, type ListingCreateInput } from "../../src/index.ts"
import { projectOutboxEvent, type Saga, Stripe } from "../../src/index.ts"
import { handleCaptureRequest } from "../../src/programs/capture/handle-capture-request.ts"
import type { Sweep } from "../../src/programs/shared/sweep.ts"
import { Policy } from "../../src/services/Policy.ts"
import type { Store } from "../../src/services/Firestore.ts"
import type { StripeCalls } from "../../src/services/Stripe.ts"
import { retryContended, retryTransient } from "../../src/support/retries.ts"
declare const request: Found<CaptureRequest>, booking: Found<Booking>, saga: Found<Saga>, fence: Fence, policy: CheckedPolicy
declare const paid: Extract<Verdict, { _tag: "Paid" }>, refunded: Extract<Verdict, { _tag: "Refunded" }>
declare const store: Store, stripe: StripeCalls, run: Runner<Firestore | Stripe>, runCatalog: Runner<Firestore>
declare const experience: Found<Experience>, sweep: Sweep, draft: ListingCreateInput
const plan = { result: 1, writes: [] }
`

/** Each wrong program, the right one that differs from it least, and what the compiler must complain of. */
const cases = {
  "CAPTURED without proof": [
    `update(request, { state: "CAPTURED" })`,
    `update(request, { state: paid.captured })`,
    /Proven/,
  ],
  "CONFIRMED without proof": [
    `create(booking.ref, { ...booking.value, status: "CONFIRMED" })`,
    `create(booking.ref, { ...booking.value, status: paid.confirmed })`,
    /Proven/,
  ],
  "CONFIRMED on the proof of a refund": [
    `update(booking, { status: refunded.captured })`,
    `update(request, { state: refunded.captured })`,
    /Proven<"CAPTURED">/,
  ],
  "a proof forged with a spread": [
    `update(request, { state: { ...paid.captured, valueFor: () => "CAPTURED" } })`,
    `update(request, { state: paid.captured })`,
    /#value/,
  ],
  "a saga written without the fence": [
    `update(saga, { status: "AUTHORIZED", lease: null })`,
    `finish(fence, saga, "AUTHORIZED", 0)`,
    /not assignable to type '(undefined|never)'/,
  ],
  "a forged fence": [
    `finish({ ...fence, admits: () => true }, saga, "FROZEN", 0)`,
    `finish(fence, saga, "FROZEN", 0)`,
    /#token/,
  ],
  "a lease finished as CAPTURED without proof": [
    `finish(fence, saga, "CAPTURED", 0)`,
    `finish(fence, saga, paid.captured, 0)`,
    /StatusAfterCapture/,
  ],
  "Stripe inside a transaction": [
    `store.transaction(() => Effect.as(stripe.retrieve("pi"), plan))`,
    `store.transaction((reader) => Effect.as(reader.get(saga.ref), plan))`,
    /ProviderUnavailable/,
  ],
  "a service inside a transaction": [
    `store.transaction(() => Effect.as(Stripe, plan))`,
    `store.transaction(() => Effect.as(Policy, plan))`,
    /Stripe/,
  ],
  "a retried Refused": [
    `retryTransient(stripe.retrieve("pi"))`,
    `retryTransient(Effect.catchTag(stripe.retrieve("pi"), "Refused", () => Effect.void))`,
    /Refused/,
  ],
  "an unhandled error at the entry": [
    `run(Effect.catchTag(capturePayment("id"), ["Refused", "ProviderUnavailable", "StoreUnavailable"], () => Effect.void))`,
    `run(handleCaptureRequest("id"))`,
    /LeaseBusy/,
  ],
  "Stripe in a catalogue function": [
    `runCatalog(handleCaptureRequest("id"))`,
    `runCatalog(Effect.ignore(projectOutboxEvent({ id: "id", type: "" })))`,
    /Stripe/,
  ],
  "a capture from outside the package": [
    `Effect.gen(function* () { yield* (yield* Stripe).capture("pi", "anything") })`,
    `Effect.gen(function* () { yield* capturePayment("id") })`,
    /'capture' does not exist/,
  ],
  "a commit from outside the package": [
    `Firestore.use((it) => it.commit([]))`,
    `Firestore.use(() => listingCreate(draft))`,
    /'commit' does not exist/,
  ],
  "a hand-made write": [
    `store.commit([{ _tag: "Replace", ref: bookings.doc("id"), data: { status: "CONFIRMED" } }])`,
    `store.commit(update(booking, { status: paid.confirmed }))`,
    /issued/,
  ],
  "a real write with other data spread into it": [
    `store.commit([{ ...create(booking.ref, { ...booking.value, status: "PENDING" }), data: { status: "CONFIRMED" } }])`,
    `store.commit([create(booking.ref, { ...booking.value, status: "PENDING" })])`,
    /issued/,
  ],
  "replacing a saga": [
    `replace(saga.ref, saga.value)`,
    `replace(experience.ref, experience.value)`,
    /needs a conditional write/,
  ],
  "removing a saga": [`remove(saga.ref)`, `remove(experience.ref)`, /needs a conditional write/],
  "a proof from an altered copy of a saga": [
    `storedProof({ ...saga, value: { ...saga.value, status: "CAPTURED" } })`,
    `storedProof(saga)`,
    /asRead/,
  ],
  "a Stripe call retried as a lost race": [
    `retryContended(stripe.capture("pi", "key"))`,
    `retryContended(store.get(saga.ref))`,
    /ProviderUnavailable/,
  ],
  "a sweep's row with an error that nobody handled": [
    `sweep.run(["id"], (id) => capturePayment(id))`,
    `sweep.run(["id"], (id) => Effect.map(handleCaptureRequest(id), ({ outcome }) => outcome))`,
    /CaptureError/,
  ],
  "handling a refusal that the program cannot raise": [
    `Effect.catchTag(listingCreate(draft), "Refused", ({ reason }) => Effect.succeed(reason === "bad_signature"))`,
    `Effect.catchTag(listingCreate(draft), "Refused", ({ reason }) => Effect.succeed(reason === "listing_exists"))`,
    /no overlap/,
  ],
  "a policy that skipped its constructor": [
    `Effect.provideService(Effect.void, Policy, { ...policy, leaseMs: 1 })`,
    `Effect.provideService(Effect.void, Policy, policy)`,
    /checked/,
  ],
}

let errors
beforeAll(() => {
  const programs = Object.entries(cases).flatMap(([name, [wrong, right]]) => [
    [name, prelude + wrong],
    [`right: ${name}`, prelude + right],
  ])
  errors = compile("wrong-programs", Object.fromEntries(programs))
}, 120_000)

it.each(Object.keys(cases))("%s does not compile", (name) => {
  expect(errors[`right: ${name}`]).toBe("")
  expect(errors[name]).toMatch(cases[name][2])
})
