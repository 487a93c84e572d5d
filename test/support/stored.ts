import { readFileSync } from "node:fs"
import { expect } from "@effect/vitest"
import { collectionNames } from "../../src/domain/store/collection.ts"
import { availabilityOf } from "../../src/index.ts"
import { books } from "./money.ts"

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

/** Puts a sample into the world and its Stripe. Its bookings can then be found by their customers' ids. */
export const openSample = (world, { documents, intents }) => {
  for (const [path, data] of Object.entries(documents)) world.write(path, data)
  for (const intent of intents) world.stripe.addIntent(intent)
  world.drop("triggers")
  const idOf = (customer: string) =>
    Object.entries(world.list("bookings")).find(([, { customerId }]) => customerId === customer)[0]
  const booksOf = (customer: string) => books(world, world.read(`paymentSagas/${idOf(customer)}`).paymentIntentId)
  return { idOf, booksOf }
}
