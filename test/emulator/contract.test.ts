import { describe, expect, it } from "@effect/vitest"
import { SDK_VERSION } from "firebase-admin/app"
import { GeoPoint, Timestamp } from "firebase-admin/firestore"
import { rebuildCatalog, startCheckout } from "../../src/index.ts"
import { indexesLacking, indexesNeeded, project, servedStripe } from "../support/emulator.ts"
import { runEveryQuery } from "../support/every-query.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"
import { storeContract } from "../support/store-contract.ts"
import { Effect } from "effect"

const stripe = servedStripe()

describe(`on firebase-admin ${SDK_VERSION}`, () => storeContract(project))

it("every query's composite index is in firestore.indexes.json, and a query that lacks one is noticed", async () => {
  const { projectId, run, put, database } = project({ checkIndexes: false })
  await run(runEveryQuery(put, stripe))
  expect((await indexesNeeded(projectId)).length).toBe(7)
  expect(await indexesLacking(projectId)).toEqual([])
  await database.collection("bookings").where("status", "==", "PENDING").orderBy("date").get()
  expect(await indexesLacking(projectId)).toEqual(["bookings, status ASCENDING, date ASCENDING"])
})

it("keeps a host's Firestore values exactly, in another database and under other collection names", async () => {
  const collections = { listings: "tours", availability: "days", experiences: "shown", holds: "seatHolds" }
  const { run, put, database } = project({ database: "tours", collections })
  const hosts = { at: new Timestamp(1, 123_456_000), where: new GeoPoint(1, 2), bytes: Buffer.from("x") }
  const date = dateAfter(Date.now(), 9)
  await Promise.all([
    put("organizations/org", organization),
    put("tours/l1", listing({ details: hosts })),
    put(`tours/l1/days/${date}`, { date, departures: [departure(hosts)] }),
  ])

  const order = { key: "k", customerId: "c", listingId: "l1", date, startTime: "13:00", quantity: 1 }
  const { sagaId } = await run(startCheckout(order))
  expect(await run(Effect.all([rebuildCatalog(), rebuildCatalog()]))).toEqual([{ PROJECTED: 1 }, { UNCHANGED: 1 }])
  const [day, shown, hold] = await database.getAll(
    ...[`tours/l1/days/${date}`, "shown/old-town", `seatHolds/${sagaId}`].map((path) => database.doc(path)),
  )
  expect(day.get("departures")).toEqual([departure({ ...hosts, held: 1 })])
  expect(shown.get("details")).toEqual(hosts)
  expect(hold.get("expiresAt") instanceof Timestamp).toBe(true)
})
