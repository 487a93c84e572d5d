/** Every index that a query of the package, or of its storefront, needs. */
import shipped from "../../../../firestore.indexes.json" with { type: "json" }

interface IndexField {
  readonly fieldPath: string
  readonly order?: string | undefined
  readonly arrayConfig?: string | undefined
}

/** An index as firestore.indexes.json writes one. */
export interface Index {
  readonly collectionGroup: string
  readonly queryScope: string
  readonly fields: ReadonlyArray<IndexField>
}

/**
 * The fields that are queried alone. Firestore indexes them by itself, unless the host has exempted them. A test holds
 * this list to the queries that the programs make.
 */
export const queriedAlone: Readonly<Record<string, ReadonlyArray<string>>> = {
  audit: ["sagaId"],
  bookings: ["date", "reference"],
  checkoutHolders: ["forgetAt"],
  checkoutRejections: ["lastRejectedAt"],
  departureCancellations: ["open"],
  experiences: ["bookableUntil", "listingId", "status"],
  holds: ["listingId"],
  listings: ["organizationId"],
  paymentCaptureRequests: ["state"],
  paymentIncidents: ["open"],
  paymentSagas: ["nextCheckAt", "paymentIntentId", "status"],
}

export const neededIndexes: ReadonlyArray<Index> = [
  ...shipped.indexes,
  ...Object.entries(queriedAlone).flatMap(([collectionGroup, fields]) =>
    fields.map((fieldPath) => ({
      collectionGroup,
      queryScope: "COLLECTION",
      fields: [{ fieldPath, order: "ASCENDING" }],
    })),
  ),
]
