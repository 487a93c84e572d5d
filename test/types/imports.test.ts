/** What a module brings with it, counting the imports that are only types. */
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"

const importsOf = (file: string) =>
  Array.from(readFileSync(file, "utf8").matchAll(/from "(\.[^"]+)"/g), ([, path]) => join(dirname(file), path))

const reachedFrom = (...files: ReadonlyArray<string>) => {
  const reached = new Set(files)
  for (const file of reached) for (const imported of importsOf(file)) reached.add(imported)
  return [...reached]
}

it("the catalogue handler reaches nothing about bookings, payments, tickets or callers' input", () => {
  const reached = reachedFrom("src/programs/catalog/project-outbox-event.ts")
  expect(reached).toContain("src/domain/inventory/ledger.ts")
  expect(reached.filter((file) => /booking|payment|refund|money|operator|stripe|ticket|input/i.test(file))).toEqual([])
})

it("the inventory imports nothing from the catalogue, which is built on it", () => {
  const files = readdirSync("src/domain/inventory").map((name) => `src/domain/inventory/${name}`)
  expect(reachedFrom(...files).filter((file) => file.startsWith("src/domain/catalog/"))).toEqual([])
})
