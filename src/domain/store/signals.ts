import * as Schema from "effect/Schema"
import { eventOf } from "../journal.ts"

const OptionalText = Schema.NullOr(Schema.String)

/** The outbox rows that ask for an operator. Each is also logged at ERROR under its type. */
export const SignalEvent = Schema.Union([
  eventOf(["payments.capture_request_frozen", "payments.capture_request_stalled", "payments.attention_required"], {
    sagaId: Schema.String,
    reason: Schema.String,
    code: OptionalText,
    /** The problem's key, for `--problem`. */
    problem: Schema.optionalKey(Schema.String),
  }),
  eventOf(["payments.checkout_rejected"], {
    listingId: Schema.String,
    organizationId: Schema.String,
    code: Schema.String,
  }),
  eventOf(["catalog.projection_refused"], {
    listingId: OptionalText,
    outboxId: OptionalText,
    reason: Schema.String,
    date: OptionalText,
  }),
])
export type SignalEvent = typeof SignalEvent.Type

export const signalTypes: ReadonlyArray<SignalEvent["type"]> = SignalEvent.members.flatMap(
  ({ fields }) => fields.type.literals,
)
