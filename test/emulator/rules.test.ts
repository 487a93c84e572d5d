/** firestore.rules, as a client meets them: over REST, with the unsigned tokens that the emulator accepts. */
import { beforeAll, expect, it } from "@effect/vitest"
import { collectionNames } from "../../src/domain/store/collection.ts"
import { bearer, deployedProject, emulator, project } from "../support/emulator.ts"

const { put, database } = project({ projectId: deployedProject })
const paths = [...collectionNames, "effectBookingsDeployments"].map((name) =>
  name === "availability" ? "listings/rules/availability/rules" : `${name}/rules`,
)

const asClient = async (uid: string | null, method: string, path: string, body?: object) => {
  const headers = uid === null ? {} : bearer({ sub: uid })
  const url = `${emulator}/v1/projects/${deployedProject}/databases/(default)/documents${path}`
  return (await fetch(url, { method, headers, body: body && JSON.stringify(body) })).status
}

const allowed = async (uid: string | null, method: string, suffix = "", body?: object) => {
  const statuses = await Promise.all(paths.map((path) => asClient(uid, method, `/${path}${suffix}`, body)))
  expect(statuses.filter((status) => status !== 200 && status !== 403)).toEqual([])
  return paths.filter((_, index) => statuses[index] === 200)
}

// No trigger acts on these: the request is not REQUESTED, and the outbox row has no type.
beforeAll(async () => {
  await Promise.all(paths.map((path) => put(path, { customerId: "owner", state: "SKIPPED", outcome: "FROZEN" })))
  return () => Promise.all(paths.map((path) => database.doc(path).delete()))
})

it("a customer reads their own booking and no other, and anyone reads the two public collections", async () => {
  const open = ["experiences/rules", "searchProjection/rules"]
  expect(await allowed(null, "GET")).toEqual(open)
  expect(await allowed("other", "GET")).toEqual(open)
  expect(await allowed("owner", "GET")).toEqual([...open, "bookings/rules"])
})

it("a customer lists bookings only by their own id", async () => {
  const where = { fieldFilter: { field: { fieldPath: "customerId" }, op: "EQUAL", value: { stringValue: "owner" } } }
  const query = (uid: string, more) =>
    asClient(uid, "POST", ":runQuery", { structuredQuery: { from: [{ collectionId: "bookings" }], ...more } })
  expect(await query("owner", { where })).toBe(200)
  expect(await query("other", { where })).toBe(403)
  expect(await query("owner", {})).toBe(403)
})

it("a customer lists their own bookings in date order, on a declared index", async () => {
  const departures = ["2027-07-01 09:00", "2027-06-12 18:30", "2027-06-12 10:00"]
  for (const [index, departure] of departures.entries()) {
    const [date, startTime] = departure.split(" ")
    await put(`bookings/in-order-${index}`, { customerId: "traveller", date, startTime })
  }
  const structuredQuery = {
    from: [{ collectionId: "bookings" }],
    where: { fieldFilter: { field: { fieldPath: "customerId" }, op: "EQUAL", value: { stringValue: "traveller" } } },
    orderBy: ["date", "startTime"].map((fieldPath) => ({ field: { fieldPath } })),
  }
  const response = await fetch(`${emulator}/v1/projects/${deployedProject}/databases/(default)/documents:runQuery`, {
    method: "POST",
    headers: bearer({ sub: "traveller" }),
    body: JSON.stringify({ structuredQuery }),
  })
  const found = (await response.json()).map(
    ({ document: { fields } }) => `${fields.date.stringValue} ${fields.startTime.stringValue}`,
  )
  expect(found).toEqual(departures.toSorted())
  expect(await asClient("other", "POST", ":runQuery", { structuredQuery })).toBe(403)
  await Promise.all(departures.map((_, index) => database.doc(`bookings/in-order-${index}`).delete()))
})

it("no client creates, changes or deletes anything", async () => {
  const body = { fields: { customerId: { stringValue: "owner" } } }
  for (const uid of [null, "owner"]) {
    expect(await allowed(uid, "PATCH", "-new", body)).toEqual([])
    expect(await allowed(uid, "PATCH", "", body)).toEqual([])
    expect(await allowed(uid, "DELETE")).toEqual([])
  }
})
