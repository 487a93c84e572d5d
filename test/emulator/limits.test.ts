/**
 * Each stated limit works in a 256 MiB function. Every call here has a process of its own, with that function's heap.
 */
import { writeFileSync } from "node:fs"
import { beforeAll, expect, it } from "@effect/vitest"
import { build } from "rolldown"
import { listingCreate, listingPublish } from "../../src/index.ts"
import { project } from "../support/emulator.ts"
import { exec } from "../support/process.ts"
import { dateAfter, departure, detailsWithPathOf, organization } from "../support/seeds.ts"

const [script, job] = [".cache/one-call.js", ".cache/one-call.json"]

beforeAll(async () => {
  await build({
    input: "test/support/one-call.ts",
    platform: "node",
    external: [/^(firebase-|@google-cloud\/|stripe$)/],
    output: { file: script, codeSplitting: false },
  })
})

/** V8 takes half of a function's memory for its heap, and ends the process when that is full. */
const in256MiB = async ({ projectId }, name: string, input?) => {
  writeFileSync(job, JSON.stringify({ projectId, name, input }))
  const { code, stdout, stderr } = await exec(process.execPath, ["--max-heap-size=128", script, job], {
    timeout: 60_000,
  })
  expect(stdout, `${name} ended with ${code}: ${stderr.slice(0, 1500)}`).not.toBe("")
  const { result, peakMiB } = JSON.parse(stdout)
  console.info(`${name}: ${peakMiB} MiB at the peak`)
  expect(peakMiB, name).toBeLessThan(256)
  return result
}

const draft = (listingId: string, content = {}) => ({
  listingId,
  organizationId: "org",
  slug: listingId,
  title: "Ferry",
  summary: "",
  priceMinor: 2000,
  currency: "usd",
  timeZone: "UTC",
  ...content,
})

const dates = Array.from({ length: 366 }, (_, days) => dateAfter(Date.now(), days + 1))
const everyFiveMinutes = Array.from({ length: 288 }, (_, index) =>
  new Date(index * 300_000).toISOString().slice(11, 16),
)
const offered = (date: string, count: number) => ({
  date,
  departures: everyFiveMinutes.slice(0, count).map((startTime) => ({ startTime, capacity: 1_000_000, closed: false })),
})

it("Firestore's field paths end where ours do", async () => {
  const { put, run, read } = project()
  await run(listingCreate(draft("l1", { details: detailsWithPathOf(1500) })))
  expect((await read("listings/l1")).details).toEqual(detailsWithPathOf(1500))
  await expect(put("listings/l2", { details: detailsWithPathOf(1501) })).rejects.toThrow("INVALID_ARGUMENT")
})

// A page is sized from the one before it, so a quiet start is the hard case: the rest of the year comes in one page.
it.each([0, 7])(
  "366 days of 288 departures, after %i quiet ones, are published, read, moved and replaced",
  async (quiet) => {
    const store = project()
    const listingId = "ferry"
    await store.put("organizations/org", organization)
    await store.run(listingCreate(draft(listingId)))
    // The days are written directly, since that is quicker than eleven calls and stores the same.
    await Promise.all(
      dates.map((date, index) => {
        const departures = offered(date, index < quiet ? 1 : 288).departures.map(departure)
        return store.put(`listings/ferry/availability/${date}`, { date, departures })
      }),
    )
    await store.run(listingPublish({ listingId }))

    const [event] = await store.list("outbox")
    expect(await in256MiB(store, "projectOutboxEvent", event)).toBe("PROJECTED")
    expect(await in256MiB(store, "checkRecords")).toMatchObject({ listings: 1, findings: [] })
    // One call gives at most 9,000 departures.
    const calendar = { listingId, from: dates[20], to: dates[50] }
    expect(await in256MiB(store, "getAvailability", calendar)).toHaveLength(31 * 288)
    const move = { listingId, changes: { timeZone: "Asia/Tokyo" } }
    expect(await in256MiB(store, "listingUpdate", move)).toMatchObject({ status: "IN_REVIEW" })
    // This call reads the most that can be stored, and writes the most that one call takes: 10,000 departures.
    const days = dates.map((date, index) => offered(date, index < 118 ? 28 : 27))
    expect(await in256MiB(store, "setAvailability", { listingId, days })).toEqual({ daysChanged: 366 })
  },
)

it("a catalogue of the largest listings is created, rebuilt and checked", async () => {
  const store = project()
  const largest = {
    title: `e${"\u20d0".repeat(13)}`.repeat(300),
    summary: `e${"\u20d0".repeat(3)}`.repeat(20_000),
    // An empty map is the value that costs most for its bytes, and one wide letter doubles a string's size in memory.
    details: { maps: Array.from({ length: 4998 }, () => ({})), text: `字${"x".repeat(184_983)}` },
  }
  expect(Buffer.byteLength(JSON.stringify(largest.details))).toBe(200_000)
  await store.put("organizations/org", organization)
  expect(await in256MiB(store, "listingCreate", draft("tour-0", largest))).toMatchObject({ status: "DRAFT" })
  const stored = await store.read("listings/tour-0")
  const slugs = Array.from({ length: 32 }, (_, index) => `tour-${index}`)
  await Promise.all(slugs.map((slug) => store.put(`listings/${slug}`, { ...stored, slug, status: "PUBLISHED" })))

  expect(await in256MiB(store, "rebuildCatalog")).toEqual({ PROJECTED: 32 })
  expect(await in256MiB(store, "checkRecords")).toMatchObject({ listings: 32, findings: [] })
})
