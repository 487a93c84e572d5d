import { expect, it } from "@effect/vitest"
import { Layer } from "effect"
import { Firestore } from "../../src/index.ts"
import { MemoryDatabase } from "../../src/layers/memory/database.ts"
import { makeMemoryFirestore } from "../../src/layers/memory/firestore.ts"
import { ScriptedNetwork } from "../../src/layers/memory/network.ts"
import { storeContract } from "../support/store-contract.ts"

storeContract(() => {
  const database = new MemoryDatabase(Date.now)
  return {
    layer: Layer.succeed(Firestore, makeMemoryFirestore(database, new ScriptedNetwork().send)),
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
