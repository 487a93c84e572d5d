/** What a host may add to the call that creates a checkout's intent. */
import * as Schema from "effect/Schema"
import { type Codec, expecting } from "../base/values.ts"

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

/** The limits are Stripe's. They are checked here, before any seats are held. */
export const IntentOptions = Schema.Struct({
  /** At most 1,000 characters. */
  description: Schema.optional(upTo(1000)),
  /** At most 49 entries, with keys of up to 40 characters and values of up to 500. The key `sagaId` is ours. */
  metadata: Schema.optional(Metadata),
  /** Such as `["card", "link"]`. Only cards are offered unless it is given. */
  allowedPaymentMethodTypes: Schema.optional(MethodTypes),
})
export type IntentOptions = typeof IntentOptions.Type

/** Everything optional in the create call. The saga keeps it, since Stripe refuses a repeat with other parameters. */
export const CreateOptions = Schema.Struct({
  ...IntentOptions.fields,
  /** Makes the organization the merchant of record, which Stripe needs when it is in another region. */
  onBehalfOf: Schema.optional(Schema.Boolean),
})
export type CreateOptions = typeof CreateOptions.Type
