/** Lets a host start our handlers from its own firebase-admin transaction or batch, atomically with its own writes. */
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import type { Transaction, WriteBatch } from "firebase-admin/firestore"
import { catalogEvent, catalogEventTypes } from "../../domain/catalog/events.ts"
import { uniqueId } from "../../domain/ids.ts"
import { decodeInput, IdInput, SagaIdInput, wholeNumber } from "../../domain/input.ts"
import { newCaptureRequest } from "../../domain/payment/documents.ts"
import { documentPath } from "../../domain/store/collection.ts"
import type { Write } from "../../domain/store/write.ts"
import { SlugInput } from "../../domain/values.ts"
import { stage } from "../../layers/firestore/admin-driver.ts"
import { checkedNames, databaseOf, type StoreOptions } from "../../layers/firestore/admin.ts"

const CatalogEvent = Schema.Struct({
  type: Schema.Literals(catalogEventTypes),
  listingId: IdInput,
  slug: SlugInput,
  version: Schema.optional(Schema.NullOr(wholeNumber(0, Number.MAX_SAFE_INTEGER))),
  organizationId: Schema.optional(Schema.NullOr(IdInput)),
})

export type CatalogEvent = typeof CatalogEvent.Type

const add = (writer: Transaction | WriteBatch, write: Write, options: StoreOptions): string => {
  stage(writer, databaseOf(options).doc(documentPath(write.ref, Result.getOrThrow(checkedNames(options)))), write)
  return write.ref.id
}

/**
 * Adds an outbox row for the catalogue and returns its id. Throws `Refused` on a bad event, before anything is added.
 */
export const writeCatalogEvent = (
  writer: Transaction | WriteBatch,
  event: CatalogEvent,
  options: StoreOptions = {},
): string => {
  const { type, version = null, organizationId = null, ...target } = Result.getOrThrow(decodeInput(CatalogEvent, event))
  return add(
    writer,
    catalogEvent(type, { ...target, version, organizationId }, { id: uniqueId(), at: Date.now() }),
    options,
  )
}

/** Adds the capture request of an AUTHORIZED saga. The commit fails if the saga has one already. */
export const writeCaptureRequest = (
  writer: Transaction | WriteBatch,
  request: { readonly sagaId: string },
  options: StoreOptions = {},
): string => {
  const { sagaId } = Result.getOrThrow(decodeInput(SagaIdInput, request))
  return add(writer, newCaptureRequest(sagaId, Date.now()), options)
}
