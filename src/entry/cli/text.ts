/** Lays out text for a terminal. Whatever was stored is made printable on the way. */
import { formatMoney } from "../../domain/base/currency.ts"
import { printable } from "../../domain/base/printable.ts"
import type { Instant } from "../../domain/base/time.ts"

export type Cell = string | number | null | undefined

/** Rows in aligned columns. "None" is a dash. */
export const table = (rows: ReadonlyArray<ReadonlyArray<Cell>>, indent: string = ""): string => {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? "-"))))
  const widths: Array<number> = []
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length)
  }
  return cells
    .map(
      (row) =>
        indent +
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
    )
    .join("\n")
}

export const when = (at: Instant | null | undefined): string | null =>
  typeof at === "number" ? `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC` : null

/** A damaged document may lack either part. */
export const money = (amountMinor: number | null | undefined, currency: string | null | undefined): string | null =>
  typeof amountMinor === "number" && typeof currency === "string" ? formatMoney(amountMinor, currency) : null

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** An id as one word of a command that is safe to paste into a shell. */
export const shellWord = (id: string): string => {
  const word = /^[\w.-]+$/.test(id) ? id : `'${printable(id).replaceAll("'", String.raw`'\''`)}'`
  return id.startsWith("-") ? `-- ${word}` : word
}

const isInstantField = (field: string): boolean => /At$|^(deadline|captureBefore)$/.test(field)

/** Instants become ISO 8601. JSON escapes most control characters itself; this escapes the rest. */
export const json = (value: unknown): string =>
  JSON.stringify(
    value,
    (field, each: unknown) => (typeof each === "number" && isInstantField(field) ? new Date(each).toISOString() : each),
    2,
  )
    .split("\n")
    .map(printable)
    .join("\n")
