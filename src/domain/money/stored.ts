/** Reads and writes the saga's record of money back. It is never read as absent when it is damaged. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Instant } from "../base/time.ts"
import type { Saga } from "../payment/documents.ts"
import { ofKind } from "./decisions.ts"
import { closedToFormat2, emptyFormat2, Format2Record, upgrade } from "./format-2.ts"
import { booksOf, type MoneyBack, MoneyBackRecord } from "./money-back.ts"
import { partsOf } from "./promises.ts"
import type { Refund, RefundOwner } from "./refund.ts"

const Format3 = Schema.Struct({ ...Format2Record.fields, ...MoneyBackRecord.fields })
const Format2 = Schema.Struct({ ...Format2Record.fields, format: Schema.optionalKey(Schema.Never) })
const decodeRecord = Schema.decodeUnknownOption(Schema.Union([Format3, Format2]))

export type StoredRecord = typeof Format3.Type | typeof Format2.Type

/**
 * The saga's record, or null if it has none. Format 2 wrote none for an unpaid checkout on a canceled departure, which
 * is owed everything all the same if its card turns out to have been charged.
 */
export const recordOn = ({ moneyBack = null, cancelCause }: Partial<Saga>): StoredRecord | "damaged" | null => {
  if (moneyBack === null) return cancelCause === "departure_canceled" ? emptyFormat2 : null
  return Option.getOrElse(decodeRecord(moneyBack), () => "damaged" as const)
}

/** The refunds that the saga lists. A record that is damaged lists none. */
export const rowIdsOn = (saga: Partial<Saga>): ReadonlyArray<string> => {
  const record = recordOn(saga)
  if (record === null || record === "damaged") return []
  return record.format === 3 ? record.rowIds : record.refundIds
}

/** Whether each refund's promises and each decision's refund are there. Only someone else's refund may have none. */
const isWhole = (moneyBack: MoneyBack): boolean => {
  const promiseIds = new Set(ofKind(moneyBack.decisions, "Promised").map(({ id }) => id))
  const isAccountedFor = (refund: Refund): boolean =>
    partsOf(moneyBack, refund)?.every(({ promiseId }) => promiseIds.has(promiseId)) ?? refund.stripeRefundId !== null
  const hasItsRefund = ({ id }: { readonly id: string }): boolean => moneyBack.refunds.some((each) => each.id === id)
  return moneyBack.refunds.every(isAccountedFor) && ofKind(moneyBack.decisions, "Applied").every(hasItsRefund)
}

export const parseMoneyBack = (
  saga: Saga,
  owner: RefundOwner,
  record: StoredRecord,
  refunds: ReadonlyArray<Refund>,
  now: Instant,
): MoneyBack | "damaged" => {
  if (record.format !== 3) return upgrade(saga, owner, record, refunds, now)
  const { decisions, shares, debt, reversalInFlight } = record
  const books = booksOf(saga, record.books)
  const moneyBack = { owner, refunds, decisions, books, shares, debt, reversalInFlight }
  return isWhole(moneyBack) ? moneyBack : "damaged"
}

export const recordOf = ({ owner: _, refunds, books: { isRead, ...books }, ...fields }: MoneyBack): StoredRecord => ({
  ...closedToFormat2,
  ...fields,
  format: 3,
  books: isRead ? books : { ...books, receivedMinor: null },
  rowIds: refunds.map(({ id }) => id),
})
