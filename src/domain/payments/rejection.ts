/** Stripe's refusals to create an intent. Such a listing looks on sale, yet nobody can pay for it. */
import * as Schema from "effect/Schema"
import { digest } from "../ids.ts"
import { emit, type Stamp } from "../journal.ts"
import { type Collection, collection, readable, type Ref, type Snapshot } from "../store/collection.ts"
import { createOrUpdate, type Write } from "../store/write.ts"
import { dayMs, type Instant } from "../time.ts"
import { DocumentId, StoredInstant } from "../values.ts"

export interface Rejection {
  readonly listingId: string
  readonly organizationId: string
  /** Stripe's error code, such as `amount_too_small`. */
  readonly code: string
}

/** One document for each listing and code. */
export interface RejectionRecord extends Rejection {
  readonly lastRejectedAt: Instant
  readonly signalledAt: Instant
}

export const checkoutRejections: Collection<RejectionRecord> = collection<RejectionRecord>("checkoutRejections", {
  listingId: DocumentId,
  organizationId: DocumentId,
  code: Schema.String,
  lastRejectedAt: StoredInstant,
  signalledAt: StoredInstant,
})

export const rejectionRef = ({ listingId, code }: Rejection): Ref<RejectionRecord> =>
  checkoutRejections.doc(digest(JSON.stringify([listingId, code])))

/** Notes the rejection, and signals it unless the same listing and code were signalled within the last day. */
export const rejectionWrites = (
  record: Snapshot<RejectionRecord>,
  rejection: Rejection,
  { id, at }: Stamp,
): ReadonlyArray<Write> => {
  const { signalledAt = -Infinity } = readable(record)
  const isDue = at - signalledAt >= dayMs
  return [
    ...createOrUpdate(record, { ...rejection, lastRejectedAt: at, signalledAt: isDue ? at : signalledAt }),
    ...(isDue ? [emit(`checkout-rejected-${id}`, "payments.checkout_rejected", { ...rejection }, at)] : []),
  ]
}
