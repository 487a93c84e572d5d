/** Checkouts that are refused because of the listing's price or its organization's Stripe account. Such a listing looks on sale, yet nobody can pay for it. */
import * as Schema from "effect/Schema"
import { derivedId } from "../base/ids.ts"
import { dayMs } from "../base/time.ts"
import { DocumentId, StoredInstant } from "../base/values.ts"
import { type Collection, collection, readable, type Ref, type Snapshot } from "../store/collection.ts"
import { emit, type Stamp } from "../store/journal.ts"
import type { SignalEvent } from "../store/signals.ts"
import { createOrUpdate, type Write } from "../store/write.ts"

const RejectionRecordSchema = Schema.Struct({
  listingId: DocumentId,
  organizationId: DocumentId,
  /** Stripe's error code, such as `amount_too_small`, or else `organization_unconnected`. */
  code: Schema.String,
  lastRejectedAt: StoredInstant,
  signalledAt: StoredInstant,
})

/** There is one of these for each listing and code. */
type RejectionRecord = typeof RejectionRecordSchema.Type
export type Rejection = Pick<RejectionRecord, "listingId" | "organizationId" | "code">

export const checkoutRejections: Collection<RejectionRecord> = collection("checkoutRejections", RejectionRecordSchema)

export const rejectionRef = ({ listingId, code }: Rejection): Ref<RejectionRecord> =>
  checkoutRejections.doc(derivedId(listingId, code))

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
    ...(isDue
      ? [emit<SignalEvent>(`checkout-rejected-${id}`, { type: "payments.checkout_rejected", payload: rejection }, at)]
      : []),
  ]
}
