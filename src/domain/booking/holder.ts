/**
 * A checkout holds seats before anyone has paid. So a customer has one unpaid checkout on a listing, and may keep its
 * seats unpaid for only so long in a day. One small document for each customer and listing remembers both.
 */
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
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

const HolderSchema = Schema.Struct({
  /** The customer's latest checkout on the listing. */
  sagaId: DocumentId,
  /** What the checkouts before that one have used. */
  usage: Usage,
  /** When a payment last cleared that. */
  clearedAt: Schema.NullOr(StoredInstant),
  /** After this, nothing in it counts any more, and reconciliation deletes it. */
  forgetAt: StoredInstant,
})
export type Holder = typeof HolderSchema.Type

/** What a customer has used of their time. */
export type Used = Pick<Holder, "usage" | "clearedAt">

export const nothingUsed: Used = { usage: [], clearedAt: null }

export const holders: Collection<Holder> = collection("checkoutHolders", HolderSchema)

export const holderOf = ({ listingId, customerId }: Pick<Booking, "listingId" | "customerId">): Ref<Holder> =>
  holders.doc(derivedId(listingId, customerId))

/** An hour counts until all of it is a day old. */
const memoryMs = dayMs + hourMs

const paidStatuses: ReadonlyArray<string | undefined> = ["AUTHORIZED", "RUNNING", "CAPTURED"]

/**
 * The latest checkout counts until it ended or expired, or else until now. One that was paid does not count, and it
 * clears the others. It does that once in a day, or a cheap ticket that is later refunded would buy each new hour.
 */
export const usedAfter = (holder: Snapshot<Holder>, { stored }: CheckoutState, now: Instant): Used => {
  const { usage: all = [], clearedAt = null } = readable(holder)
  const usage = all.filter(({ hour }) => now < hour + memoryMs)
  if (paidStatuses.includes(readable(stored.saga).status)) {
    const clears = usage.length > 0 && now >= (clearedAt ?? -Infinity) + dayMs
    return clears ? { usage: [], clearedAt: now } : { usage, clearedAt }
  }
  const { createdAt, cancellation } = readable(stored.booking)
  const startedAt = createdAt ?? 0
  const hour = startedAt - (startedAt % hourMs)
  if (now >= hour + memoryMs) return { usage, clearedAt }
  const endedAt = Math.min(now, readable(stored.hold).expiresAt ?? now, cancellation?.at ?? now)
  const heldMs = Math.max(0, Math.round(endedAt - startedAt)) + (usage.find((each) => each.hour === hour)?.heldMs ?? 0)
  return { usage: [...usage.filter((each) => each.hour !== hour), { hour, heldMs }], clearedAt }
}

export const mayHoldAgain = ({ usage }: Used, { unpaidHoldMs, holdMs }: Moment["policy"]): boolean =>
  Num.sumAll(usage.map(({ heldMs }) => heldMs)) < (unpaidHoldMs ?? 4 * holdMs)

/** It is conditional on what was read, so of two checkouts that start at once, the second finds the first. */
export const holderWrites = (
  holder: Snapshot<Holder>,
  sagaId: string,
  used: Used,
  expiresAt: Instant,
): ReadonlyArray<Write> => createOrUpdate(holder, { sagaId, ...used, forgetAt: expiresAt + memoryMs })

/** Whether, as far as our records know, its customer has yet to give a card that works. */
export const isUnpaid = ({ bookingStatus, stored }: CheckoutState): boolean =>
  isUndecided(bookingStatus) && readable(stored.saga).status === "PENDING"
