import { isDeepStrictEqual } from "node:util"
import type { Change } from "../../src/layers/firestore/memory-database.ts"
import type { Time } from "./time.ts"

const brief = (value: unknown) => JSON.stringify(value).replaceAll('"', "")

const describe = ({ path, before, after }: Change) => {
  if (after === undefined) return `${path} deleted`
  const changed = Object.entries(after).filter(([field, value]) => !isDeepStrictEqual(before?.[field], value))
  return `${path} ${before === undefined ? "created" : "updated"} ${brief(Object.fromEntries(changed))}`
}

/** What happened in a run. Lines are put into words only when someone reads them. */
export class History {
  readonly #time: Time
  readonly #entries: Array<{ at: number; who: string; what: () => string }> = []

  constructor(time: Time) {
    this.#time = time
  }

  #add(who: string, what: () => string) {
    this.#entries.push({ at: this.#time.now, who, what })
  }

  note(who: string, what: string) {
    this.#add(who, () => what)
  }

  commit(who: string, changes: ReadonlyArray<Change>) {
    this.#add(who, () => `commit ${changes.map(describe).join(`\n${" ".repeat(43)}`)}`)
  }

  stripe(who: string, request, reply) {
    this.#add(
      who,
      () =>
        `stripe ${request.operation} ${request.intentId ?? ""} -> ${reply.status} ${reply.body.status ?? reply.body.error?.code ?? ""}${reply.replayed ? " (replayed)" : ""}`,
    )
  }

  log(who: string, message: string, fields: object) {
    if (message !== "sweep_finished" || Object.keys(fields).length > 1)
      this.#add(who, () => `log ${message} ${brief(fields)}`)
  }

  /** Long ids are cut to their first eight characters. */
  lines() {
    return this.#entries.map(({ at, who, what }) =>
      `${new Date(at).toISOString().slice(5, 23).replace("T", " ")}  ${who.padEnd(14)}  ${what()}`.replace(
        /\b([0-9a-f]{8})[0-9a-f]{16,}/g,
        "$1",
      ),
    )
  }
}
