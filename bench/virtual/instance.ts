/** One instance of a function. It shares nothing with the others but the store and Stripe. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { type FirestoreDriver, firestoreLayerFrom } from "../../src/index.ts"
import { makeMemoryDriver, memoryNames } from "../../src/layers/firestore/memory.ts"
import { Network } from "../../src/layers/network.ts"
import { SeatQueues } from "../../src/programs/seats/day-commit.ts"
import { fakeStripeLayer } from "../../src/testing.ts"

/** Effect makes a reference's default once in a process, so each instance is given its own of those that hold state. */
const statefulReferences = [SeatQueues]

const requestsAtOnce = 80

/** A call has its effect halfway through its round trip, even if its sender has given up by then. */
const networkOf =
  ({ time, meter, settings }, caller: string): Network =>
  (call, act) =>
    Effect.callback((resume) => {
      const [server, operation] = call.split(".")
      const halfMs = (server === "stripe" ? settings.stripeMs : settings.storeMs) / 2
      time.after(halfMs, () => {
        const answer = act()
        if (server === "stripe") meter.countStripeCall(caller, operation, time.now, answer.status)
        else meter.count(caller, "trips")
        if (server === "firestore" && operation !== "commit") meter.count(caller, "reads", answer.length)
        time.after(halfMs, () => resume(Effect.succeed(answer)))
      })
    })

/** Writes count when they are sent, whether or not their commit wins. */
const countingWrites = (driver: FirestoreDriver, count: (writes: number) => void): FirestoreDriver => ({
  ...driver,
  commit: (writes) => Effect.suspend(() => (count(writes.length), driver.commit(writes))),
  transact: (body) =>
    driver.transact((reader) => Effect.tap(body(reader), ({ writes }) => Effect.sync(() => count(writes.length)))),
})

export class Instance {
  readonly #turns = Semaphore.makeUnsafe(requestsAtOnce)
  readonly #services
  #requests = 0

  constructor(cloud, caller: string) {
    const network = networkOf(cloud, caller)
    const driver = countingWrites(makeMemoryDriver(cloud.database, network), (writes) =>
      cloud.meter.count(caller, "writes", writes),
    )
    const layer = Layer.merge(firestoreLayerFrom(driver, memoryNames), fakeStripeLayer(cloud.stripe)).pipe(
      Layer.provide(Layer.succeed(Network, network)),
      Layer.provideMerge(Layer.mergeAll(...statefulReferences.map((each) => Layer.sync(each, each.defaultValue)))),
    )
    this.#services = Effect.runSync(Effect.cached(Layer.buildWithScope(layer, Scope.makeUnsafe())))
  }

  get isFull() {
    return this.#requests >= requestsAtOnce
  }

  /** Takes a request, which waits its turn if the instance is full. Run the effect once, and at once. */
  serve(program) {
    this.#requests += 1
    return Effect.flatMap(this.#services, (services) => Effect.provideContext(program, services)).pipe(
      this.#turns.withPermits(1),
      Effect.ensuring(Effect.sync(() => (this.#requests -= 1))),
    )
  }
}
