/** Gives each failure a schema of its own, which carries its HTTP status. */
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import {
  explanations,
  ProviderUnavailable,
  reasonsWithAmount,
  type RefusalReason,
  Refused,
  StoreUnavailable,
} from "../../domain/base/errors.ts"
import { failures, type Program } from "./failures.ts"

/** Any other reason is a conflict with how things stand, which is 409. */
const statuses: { readonly [Reason in RefusalReason]?: number } = {
  invalid_input: 400,
  payment_declined: 402,
  payment_required: 402,
  listing_not_found: 404,
  departure_not_found: 404,
  checkout_not_found: 404,
  party_size: 422,
  unaccompanied: 422,
  nothing_to_pay: 422,
  refund_too_large: 422,
  too_many_holds: 429,
}

/** Endpoints share these, so that OpenAPI has one component for each reason. */
const refusals = Record.map(explanations, (description, reason): Schema.Top => {
  const { amountMinor, ...fields } = Refused.fields
  const amount = reasonsWithAmount.some((each) => each === reason) ? { amountMinor: amountMinor.schema } : {}
  return Schema.Struct({ ...fields, reason: Schema.Literal(reason), ...amount })
    .annotate({ identifier: `Refused_${reason}`, description })
    .pipe(Schema.decodeTo(Refused))
    .annotate({ httpApiStatus: statuses[reason] ?? 409, description })
})

type Failure<Name> = Name extends RefusalReason ? Refused<Name> : ProviderUnavailable
type ErrorFor<Name extends Program> = Failure<(typeof failures)[Name][number]> | StoreUnavailable

/**
 * The `error` of an endpoint that runs these programs: their own reasons, each as a 4xx, and the transient errors as
 * 503.
 */
export const errorsOf = <const Name extends Program>(
  ...programs: readonly [Name, ...Array<Name>]
): ReadonlyArray<Schema.Codec<ErrorFor<Name>, unknown>> => {
  const own = new Set(programs.flatMap((name) => failures[name]))
  const schemas: ReadonlyArray<Schema.Top> = [
    ...Array.from(own, (each) => (each === "ProviderUnavailable" ? ProviderUnavailable : refusals[each])),
    StoreUnavailable,
  ]
  return schemas as ReadonlyArray<Schema.Codec<ErrorFor<Name>, unknown>>
}
