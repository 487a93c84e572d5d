/** Whether Stripe would take a destination charge for each organization on sale, and pay it out. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreUnavailable } from "../../../domain/base/errors.ts"
import { StripeId } from "../../../domain/base/values.ts"
import { isEligible, type Organization, organizations } from "../../../domain/catalog/documents.ts"
import { readable, type Snapshot } from "../../../domain/store/collection.ts"
import { orNull } from "../../../layers/stripe/replies.ts"
import { pageSize } from "../../../programs/shared/pages.ts"
import { type Firestore, useStore } from "../../../services/Firestore.ts"
import { plural } from "../text.ts"
import { failed, notChecked, passed, type Verdict } from "./line.ts"
import type { OnSale } from "./on-sale.ts"
import type { NoKey, ReadError, StripeReader } from "./stripe-reader.ts"
import { unchecked } from "./unchecked.ts"

const Account = Schema.Struct({
  id: StripeId,
  payouts_enabled: Schema.Boolean,
  capabilities: orNull(Schema.Struct({ transfers: orNull(Schema.String), card_payments: orNull(Schema.String) })),
})

const maxListed = 20

/** Null if the organization can be paid. */
const faultOf = Effect.fnUntraced(function* (
  opening: Effect.Effect<StripeReader, NoKey | ReadError>,
  organization: Snapshot<Organization>,
): Effect.fn.Return<Verdict | null, NoKey | ReadError> {
  const { stripeAccountId = null, onBehalfOf } = readable(organization)
  const fault = (what: string, remedy: string): Verdict =>
    failed(`${organization.ref.id} ${what}.`, `${remedy}, or set its payoutsEnabled to false.`)
  if (stripeAccountId === null) return fault("has no valid stripeAccountId", "Finish its onboarding")
  // What is there instead may be a key, pasted in the wrong place, so it is neither shown nor sent.
  if (!stripeAccountId.startsWith("acct_")) return fault("has a stripeAccountId that is no account's id", "Correct it")

  const stripe = yield* opening
  const account = yield* stripe.get(`/v1/accounts/${stripeAccountId}`, Account).pipe(
    // A standard key lacks no permission, so its 403 is about the account.
    Effect.catchIf(
      ({ _tag }) => _tag === "Absent" || (_tag === "Forbidden" && stripe.isStandard),
      () => Effect.succeed(null),
    ),
  )
  if (account === null)
    return fault(`has ${stripeAccountId}, which this key cannot find`, "Check the id and the key's mode")
  const needed = onBehalfOf === true ? (["transfers", "card_payments"] as const) : (["transfers"] as const)
  const lacks = [
    ...needed.filter((name) => account.capabilities?.[name] !== "active").map((name) => `the ${name} capability`),
    ...(account.payouts_enabled ? [] : ["payouts"]),
  ]
  return lacks.length === 0
    ? null
    : fault(
        `has ${stripeAccountId}, which lacks ${lacks.join(" and ")}`,
        "Give Stripe what it requires of that account",
      )
})

/** Checkout refuses an organization that is not eligible, and one with only free listings needs no account. */
const toBePaid = Effect.fnUntraced(function* ({ sellers }: OnSale) {
  const store = yield* useStore
  const pages = yield* Effect.forEach(Arr.chunksOf(sellers.keys(), pageSize), (ids) =>
    Effect.map(store.get(...ids.map((id) => organizations.doc(id))), (page) =>
      page.filter((each) => isEligible(each) && (sellers.get(each.ref.id) || readable(each).stripeAccountId)),
    ),
  )
  return pages.flat()
})

export const checkOrganizations = Effect.fnUntraced(function* (
  opening: Effect.Effect<StripeReader, NoKey>,
  onSale: OnSale,
  progress: (line: string) => Effect.Effect<void>,
): Effect.fn.Return<ReadonlyArray<Verdict>, StoreUnavailable, Firestore> {
  const selling = yield* toBePaid(onSale)
  // Whatever keeps one account from being read would keep the rest too, so Stripe is not asked again after it.
  const errors: Array<NoKey | ReadError> = []
  const unlessStopped = Effect.suspend((): Effect.Effect<StripeReader, NoKey | ReadError> =>
    errors[0] === undefined ? opening : Effect.fail(errors[0]),
  )
  const found = yield* Effect.forEach(
    selling,
    (organization, index) =>
      faultOf(unlessStopped, organization).pipe(
        Effect.catch((error) =>
          Effect.as(
            Effect.sync(() => errors.push(error)),
            null,
          ),
        ),
        Effect.tap(progress(`Checked ${index + 1} of ${selling.length} organizations`)),
      ),
    { concurrency: 4 },
  )
  const faults = found.filter((fault) => fault !== null)
  const verdicts = faults.slice(0, maxListed)
  if (faults.length > maxListed)
    verdicts.push(failed(`${faults.length - maxListed} more cannot be paid.`, "Put these right, and run this again."))
  if (errors[0] !== undefined) verdicts.push(unchecked(errors[0], "connected accounts"))
  if (onSale.stoppedAfter !== null) {
    const detail = `It stopped after ${plural(onSale.stoppedAfter, "published listing")}.`
    verdicts.push(notChecked(detail, "Give a larger --max-listings."))
  }
  if (verdicts.length > 0) return verdicts
  if (selling.length === 0)
    return [notChecked("No eligible organization has a ticket on sale.", "Run this again once one has.")]
  const others = onSale.sellers.size - selling.length
  const aside = others === 0 ? "" : ` Left out, as not eligible or with only free listings: ${others}.`
  return [passed(`${plural(selling.length, "organization")} on sale can be paid.${aside}`)]
})
