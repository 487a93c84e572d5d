/**
 * A dry run is the real program on services that change nothing and log nothing, so it decides what the real run would.
 * Each program ends it at that decision, because nobody can say what Stripe would answer to a refund.
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as References from "effect/References"
import { Refused } from "../../domain/base/errors.ts"
import type { Ref } from "../../domain/store/collection.ts"
import { afterCommit, type Landed } from "../../domain/store/write.ts"
import { Firestore, type Snapshots, type Store } from "../../services/Firestore.ts"
import { seal, unseal } from "../../services/sealed.ts"
import { Stripe, type StripeCalls } from "../../services/Stripe.ts"

const forbidden = (): Effect.Effect<never> => Effect.die(new Error("A dry run tried to change something"))

/** It keeps its commits in memory, and shows them to whoever reads a document afterwards. */
const withoutWrites = (store: Store): Store => {
  const commits: Array<Landed> = []
  return {
    ...store,
    get: <const Refs extends ReadonlyArray<Ref<unknown>>>(...refs: Refs) =>
      Effect.map(
        store.get<ReadonlyArray<Ref<unknown>>>(...refs),
        (snapshots) => snapshots.map((snapshot) => commits.reduce(afterCommit, snapshot)) as Snapshots<Refs>,
      ),
    commit: (writes) =>
      Effect.sync(() => {
        const versions = writes.map(() => commits.length)
        commits.push({ writes, versions })
        return versions
      }),
    transaction: forbidden,
  }
}

/** It moves no money, and answers a cancel as Stripe would. */
const withoutEffects = (stripe: StripeCalls): StripeCalls => ({
  ...stripe,
  create: forbidden,
  capture: forbidden,
  refund: forbidden,
  reverse: forbidden,
  cancel: (intentId) =>
    Effect.flatMap(stripe.retrieve(intentId), (intent) =>
      intent.status === "succeeded"
        ? Effect.fail(new Refused({ reason: "unexpected_state" }))
        : Effect.succeed({ ...intent, status: "canceled" }),
    ),
})

export const asDryRun = <A, E, R>(program: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.updateContext(program, (services: Context.Context<R>) => {
    const [store, stripe] = [Context.getOption(services, Firestore), Context.getOption(services, Stripe)]
    const dry = Option.isNone(store)
      ? services
      : Context.add(services, Firestore, seal(withoutWrites(unseal(store.value))))
    return Option.isNone(stripe) ? dry : Context.add(dry, Stripe, seal(withoutEffects(unseal(stripe.value))))
  }).pipe(Effect.provideService(References.MinimumLogLevel, "None"))
