/** Finds the deployment that a command is to work on. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { listings } from "../../domain/catalog/documents.ts"
import { Refused, StoreUnavailable } from "../../domain/errors.ts"
import type { InvalidInput } from "../../domain/input.ts"
import { type Deployment, deploymentId, deployments } from "../../domain/operator/deployment.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { type Collection, undecodable } from "../../domain/store/collection.ts"
import { allRows } from "../../programs/shared/pages.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

type Names = Deployment["collections"]

/** The first of the operator's `--collection` flags that the deployment contradicts, in words. */
const contradiction = ({ collections }: Deployment, flags: Names): string | undefined =>
  Object.entries(flags)
    .filter(([name, given]) => (collections[name] ?? name) !== given)
    .map(([name]) => `The deployment has ${name}=${collections[name] ?? name}`)[0]

/** The one recorded deployment that agrees with the operator's flags. */
export const chooseDeployment = (
  recorded: ReadonlyArray<Deployment>,
  flags: Names,
): Result.Result<Deployment, InvalidInput> => {
  const [chosen, ...others] = recorded.filter((each) => contradiction(each, flags) === undefined)
  if (chosen !== undefined && others.length === 0) return Result.succeed(chosen)
  const choices = recorded.map(({ collections }) => `paymentSagas=${deploymentId(collections)}`).join(" or ")
  const detail =
    chosen === undefined
      ? recorded.map((each) => contradiction(each, flags)).join(". ")
      : `This database has several deployments. Choose ${choices}`
  return Result.fail(new Refused({ reason: "invalid_input", field: "--collection", detail }))
}

export const readDeployments: Effect.Effect<
  ReadonlyArray<Deployment>,
  Refused<"record_undecodable"> | StoreUnavailable,
  Firestore
> = Effect.flatMap(useStore, (store) => allRows(store, { collection: deployments })).pipe(
  Effect.flatMap(
    Effect.forEach((row) => (row._tag === "Found" ? Effect.succeed(row.value) : Effect.fail(undecodable(row)))),
  ),
)

const hasRows = <A>(collection: Collection<A>): Effect.Effect<boolean, StoreUnavailable, Firestore> =>
  Effect.flatMap(useStore, (store) => Effect.map(store.query({ collection, limit: 1 }), (rows) => rows.length > 0))

/** Whether there is any listing or payment under the names in use. A mistyped project has none. */
export const hasAnyDocuments: Effect.Effect<boolean, StoreUnavailable, Firestore> = Effect.map(
  Effect.all([hasRows(listings), hasRows(sagas), hasRows(captureRequests)], { concurrency: 3 }),
  (answers) => answers.includes(true),
)
