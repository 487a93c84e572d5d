/** What the deployed functions record about themselves, so that the command works on the same names and settings. */
import * as Schema from "effect/Schema"
import { type Collection, collection } from "../store/collection.ts"

const DeploymentSchema = Schema.Struct({
  namespace: Schema.String,
  /** Only the collections that are renamed. */
  collections: Schema.Record(Schema.String, Schema.String),
  policy: Schema.Record(Schema.String, Schema.Finite),
})
export type Deployment = typeof DeploymentSchema.Type

export const deployments: Collection<Deployment> = collection("effectBookingsDeployments", DeploymentSchema)

/** Two deployments in one database must keep their sagas apart, so the name of that collection identifies each. */
export const deploymentId = (collections: Deployment["collections"]): string =>
  collections["paymentSagas"] ?? "paymentSagas"
