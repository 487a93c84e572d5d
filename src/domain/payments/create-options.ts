/** What a host may add to the call that creates a checkout's intent. */
import * as Schema from "effect/Schema"
import { type Codec, expecting } from "../values.ts"

/** The limits are Stripe's. They are checked here, so that a mistake holds no seats. */
export type IntentOptions = {
  /** At most 1,000 characters. */
  readonly description?: string | undefined
  /** At most 49 entries, with keys of up to 40 characters and values of up to 500. The key `sagaId` is ours. */
  readonly metadata?: Readonly<Record<string, string>> | undefined
  /** Such as `["card"]`. Otherwise the intent offers every method that the Dashboard enables. */
  readonly allowedPaymentMethodTypes?: ReadonlyArray<string> | undefined
}

const upTo = (most: number): Codec<string> =>
  Schema.String.check(
    expecting(
      `text of at most ${most} characters`,
      (text: string) => text.isWellFormed() && Array.from(text).length <= most,
    ),
  )

/** Square brackets would read as nesting in Stripe's form encoding, and Firestore reserves `__x__`. */
const isMetadataKey = (key: string): boolean =>
  key !== "sagaId" && key.isWellFormed() && /^(?!__.*__$)[^[\]]{1,40}$/su.test(key)

const Metadata = Schema.Record(Schema.String, upTo(500)).check(
  expecting(
    "at most 49 keys of 1 to 40 characters, with no square brackets, and none called sagaId",
    (metadata: object) => Object.keys(metadata).length < 50 && Object.keys(metadata).every(isMetadataKey),
  ),
)

const MethodTypes = Schema.Array(Schema.String).check(
  expecting(
    "1 to 100 of Stripe's payment method types, such as card",
    (types: ReadonlyArray<string>) =>
      types.length > 0 && types.length <= 100 && types.every((type) => /^[a-z\d_]{1,60}$/.test(type)),
  ),
)

const hostFields = {
  description: Schema.optional(upTo(1000)),
  metadata: Schema.optional(Metadata),
  allowedPaymentMethodTypes: Schema.optional(MethodTypes),
}

export const IntentOptions: Codec<IntentOptions> = Schema.Struct(hostFields)

/** Everything optional in the create call. The saga keeps it, since Stripe refuses a repeat with other parameters. */
export type CreateOptions = IntentOptions & {
  /** Makes the organization the merchant of record, which Stripe needs when it is in another region. */
  readonly onBehalfOf?: boolean | undefined
}

export const CreateOptions: Codec<CreateOptions> = Schema.Struct({
  ...hostFields,
  onBehalfOf: Schema.optional(Schema.Boolean),
})
