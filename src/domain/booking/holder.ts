/**
 * A checkout holds seats before anyone has paid. So a customer has one unpaid checkout on a listing, and may keep its
 * seats unpaid for only so long in a day. One small document for each customer and listing remembers both.
 */
import * as Num from "effect/Number"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { Refused } from "../base/errors.ts"
import { derivedId } from "../base/ids.ts"
import type { Moment } from "../base/policy.ts"
import { dayMs, hourMs, type Instant } from "../base/time.ts"
import { DocumentId, StoredInstant } from "../base/values.ts"
import { type Collection, collection, readable, type Ref, type Snapshot } from "../store/collection.ts"
import { createOrUpdate, type Write } from "../store/write.ts"
import { type CheckoutState, isUndecided } from "./checkout-state.ts"
import type { Booking } from "./documents.ts"

/** For how long seats were held by the checkouts that began in one hour. That keeps the list short. */
const Usage = Schema.Array(Schema.Struct({ hour: StoredInstant, heldMs: Schema.Natural }))
export type Usage = typeof Usage.Type

const HolderSchema = Schema.Struct({
  /** The customer's latest checkout on the listing. */
  sagaId: DocumentId,
  /** What the checkouts before that one have used. */
  usage: Usage,
  /** After this, nothing in it counts any more, and reconciliation deletes it. */
  forgetAt: StoredInstant,
})
export type Holder = typeof HolderSchema.Type

export const holders: Collection<Holder> = collection("checkoutHolders", HolderSchema)

export const holderOf = ({ listingId, customerId }: Pick<Booking, "listingId" | "customerId">): Ref<Holder> =>
  holders.doc(derivedId(listingId, customerId))

/** An hour counts until all of it is a day old. */
const memoryMs = dayMs + hourMs

/** The latest checkout counts until it ended or expired, or else until now. Paying for it clears everything. */
const usageAfter = (earlier: Usage, { stored }: CheckoutState, now: Instant): Usage => {
  if (readable(stored.saga).status === "CAPTURED") return []
  const { createdAt = null, cancellation } = readable(stored.booking)
  if (createdAt === null) return earlier
  const endedAt = Math.min(now, readable(stored.hold).expiresAt ?? now, cancellation?.at ?? now)
  const hour = createdAt - (createdAt % hourMs)
  const heldMs =
    Math.max(0, Math.round(endedAt - createdAt)) + (earlier.find((each) => each.hour === hour)?.heldMs ?? 0)
  return [...earlier.filter((each) => each.hour !== hour), { hour, heldMs }]
}

/** What the customer has used in the last day, provided that they may hold seats again. */
export const checkUsage = (
  holder: Snapshot<Holder>,
  latest: CheckoutState,
  { now, policy }: Moment,
): Result.Result<Usage, Refused<"too_many_holds">> => {
  const usage = usageAfter(readable(holder).usage ?? [], latest, now).filter(({ hour }) => now < hour + memoryMs)
  return Num.sumAll(usage.map(({ heldMs }) => heldMs)) < (policy.unpaidHoldMs ?? 4 * policy.holdMs)
    ? Result.succeed(usage)
    : Result.fail(new Refused({ reason: "too_many_holds" }))
}

/** It is conditional on what was read, so of two checkouts that start at once, the second finds the first. */
export const holderWrites = (
  holder: Snapshot<Holder>,
  sagaId: string,
  usage: Usage,
  expiresAt: Instant,
): ReadonlyArray<Write> => createOrUpdate(holder, { sagaId, usage, forgetAt: expiresAt + memoryMs })

/** Whether, as far as our records know, its customer has yet to give a card that works. */
export const isUnpaid = ({ bookingStatus, stored }: CheckoutState): boolean =>
  isUndecided(bookingStatus) && readable(stored.saga).status === "PENDING"
