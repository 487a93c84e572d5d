import { readFileSync } from "node:fs"
import { expect } from "@effect/vitest"
import { collectionNames } from "../../src/domain/store/collection.ts"
import { availabilityOf } from "../../src/index.ts"

/**
 * A store as a release wrote it. Such a file is never edited: a new format adds a file, and a migration if it needs
 * one.
 */
export const storedSample = (format: number | string) =>
  JSON.parse(readFileSync(`test/stored/format-${format}.json`, "utf8"), (_, value) =>
    value?.$date === undefined ? value : new Date(value.$date),
  )

const domain = Object.values(import.meta.glob("../../src/domain/**/*.ts", { eager: true })).flatMap(Object.values)
const collections = [...domain.filter((each) => each.decode && each.doc), availabilityOf("any")]

/** Checks that every field of every document decodes, and gives the collections of which the sample has nothing. */
export const expectToOpenWhole = (documents) => {
  const kinds = new Set()
  for (const [path, data] of Object.entries(documents)) {
    const [name, id] = path.split("/").slice(-2)
    const { value } = collections.find((each) => each.name === name).decode(id, 1, data)
    expect(Object.keys(value ?? {}).toSorted(), path).toEqual(Object.keys(data).toSorted())
    kinds.add(name)
  }
  return collectionNames.filter((name) => !kinds.has(name))
}
