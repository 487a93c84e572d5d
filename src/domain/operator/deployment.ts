/** What the deployed functions record about themselves, so that the command works on the same names and settings. */
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { Refused } from "../errors.ts"
import type { InvalidInput } from "../input.ts"
import { type Collection, collection } from "../store/collection.ts"

type Names = Readonly<Record<string, string>>

const DeploymentSchema = Schema.Struct({
  namespace: Schema.String,
  /** Only the collections that are renamed. */
  collections: Schema.Record(Schema.String, Schema.String),
  policy: Schema.Record(Schema.String, Schema.Finite),
})
export type Deployment = typeof DeploymentSchema.Type

export const deployments: Collection<Deployment> = collection("effectBookingsDeployments", DeploymentSchema)

/** Two deployments in one database must keep their sagas apart, so the name of that collection identifies each. */
export const deploymentId = (collections: Names): string => collections["paymentSagas"] ?? "paymentSagas"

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
