import { expect, it } from "@effect/vitest"
import { Layer } from "effect"
import { MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import { memoryFirestoreLayer } from "../../src/layers/firestore/memory.ts"
import { Network, ScriptedNetwork } from "../../src/layers/network.ts"
import { storeContract } from "../support/store-contract.ts"

storeContract(() => {
  const database = new MemoryDatabase(Date.now)
  return {
    layer: Layer.provide(memoryFirestoreLayer(database), Layer.succeed(Network, new ScriptedNetwork().send)),
    put: (path, data) => database.put(path, data),
    read: (path) => database.get(path)?.data,
  }
})

it("refuses the values that Firestore refuses", () => {
  const database = new MemoryDatabase(Date.now)
  for (const value of [undefined, new Map(), [[1]]])
    expect(() => database.put("a/b", { value })).toThrow("Firestore cannot store")
  expect(database.list("a")).toEqual([])
})
