/** Who sells and at what prices, from one bounded pass over the listings. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../../domain/base/errors.ts"
import { listings } from "../../../domain/catalog/documents.ts"
import { readable } from "../../../domain/store/collection.ts"
import { listingPageSize, pagesOf } from "../../../programs/shared/pages.ts"
import { type Firestore, useStore } from "../../../services/Firestore.ts"

export interface OnSale {
  /** Each organization with a published listing, and whether any of its listings has a price. */
  readonly sellers: ReadonlyMap<string, boolean>
  /** The dearest ticket in each currency. */
  readonly dearest: ReadonlyMap<string, number>
  /** How many listings were read, if there are more. */
  readonly stoppedAfter: number | null
}

export const readOnSale = Effect.fnUntraced(function* (
  maxListings: number,
  progress: (line: string) => Effect.Effect<void>,
): Effect.fn.Return<OnSale, StoreUnavailable, Firestore> {
  const [sellers, dearest] = [new Map<string, boolean>(), new Map<string, number>()]
  let count = 0
  const published = pagesOf(yield* useStore, {
    collection: listings,
    where: [["status", "==", "PUBLISHED"]],
    limit: listingPageSize,
  })
  yield* Stream.runForEachWhile(Stream.flattenIterable(published), (listing) => {
    if (++count > maxListings) return Effect.succeed(false)
    const { organizationId, currency, priceMinor = 0, ticketTypes } = readable(listing)
    const price = Math.max(...(ticketTypes?.map((type) => type.priceMinor) ?? [priceMinor]))
    if (organizationId !== undefined) sellers.set(organizationId, price > 0 || sellers.get(organizationId) === true)
    if (currency !== undefined) dearest.set(currency, Math.max(price, dearest.get(currency) ?? 0))
    return Effect.as(progress(`Read ${count} listings`), true)
  })
  return { sellers, dearest, stoppedAfter: count > maxListings ? maxListings : null }
})
