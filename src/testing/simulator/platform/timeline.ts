import { isDeepStrictEqual } from "node:util"
import type { Change } from "../../../layers/firestore/memory-database.ts"

export const brief = (value: unknown): string => JSON.stringify(value).replaceAll('"', "")

export const describeChange = ({ path, before, after }: Change): string => {
  if (after === undefined) return `${path} deleted`
  const changed = Object.entries(after).filter(([field, value]) => !isDeepStrictEqual(before?.[field], value))
  return `${path} ${before === undefined ? "created" : "updated"} ${brief(Object.fromEntries(changed))}`
}

/**
 * What happened in a run. Nearly every run is clean and nobody reads it, so an entry is put into words only on demand.
 */
export class Timeline {
  readonly #now: () => number
  readonly #entries: Array<{
    readonly at: number
    readonly who: string
    readonly what: () => string | ReadonlyArray<string>
  }> = []

  constructor(now: () => number) {
    this.#now = now
  }

  note(who: string, what: () => string | ReadonlyArray<string>): void {
    this.#entries.push({ at: this.#now(), who, what })
  }

  /** Long ids are cut to their first eight characters. */
  lines(): ReadonlyArray<string> {
    return this.#entries.flatMap(({ at, who, what }) => {
      const heading = `${new Date(at).toISOString().slice(5, 23).replace("T", " ")}  ${who.padEnd(14)}  `
      return [what()]
        .flat()
        .map(
          (line, index) =>
            (index === 0 ? heading : " ".repeat(heading.length + 2)) +
            line.replace(/\b([0-9a-f]{8})[0-9a-f]{16,}/g, "$1"),
        )
    })
  }
}
