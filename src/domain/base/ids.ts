import { Buffer } from "node:buffer"
import { createHash, randomBytes } from "node:crypto"

const maxIdBytes = 1500

/** Whether Firestore takes `id` as exactly one path segment. A slash would silently address another document. */
export const isDocumentId = (id: string): boolean =>
  !/^\.{0,2}$|^__.*__$|\//s.test(id) && id.isWellFormed() && Buffer.byteLength(id) <= maxIdBytes

export const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 40)

/** `prefix-id`, or `prefix-` and a hash of the id where the prefix would take it past Firestore's limit. */
export const prefixedId = (prefix: string, id: string): string =>
  isDocumentId(`${prefix}-${id}`) ? `${prefix}-${id}` : `${prefix}-${digest(id)}`

/** The one id of a checkout's saga, hold, booking, fee row and capture request. Stored data depends on it. */
export const checkoutId = (namespace: string, customerId: string, key: string): string =>
  derivedId(namespace, customerId, key)

/**
 * 96 bits from the operating system. A commit is recognised by such an id, so it must never repeat. Effect's `Random`
 * would repeat it for a host that runs two calls under one seed.
 */
export const uniqueId = (): string => randomBytes(12).toString("hex")

/** An id that depends only on its parts, so that a repeated request finds the document that the first one made. */
export const derivedId = (...parts: ReadonlyArray<string | number>): string => digest(JSON.stringify(parts))
