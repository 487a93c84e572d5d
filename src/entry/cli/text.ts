/** Stored text reaches a terminal only through here, so that it cannot move the cursor or forge a line. */
import type { Instant } from "../../domain/base/time.ts"

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`

export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escape)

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
