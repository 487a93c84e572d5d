/** The real memory that the largest reads take, each in a process with the heap of a 256 MiB function. */
import { fork } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import * as Result from "effect/Result"
import { build } from "rolldown"
import { getAvailability } from "../../src/index.ts"
import { Cloud } from "./cloud.ts"
import { dateOf, departureOf, fill, openTour, times } from "./shop.ts"

const script = ".cache/virtual-one-call.js"
let built

/**
 * Serves the cloud's store to one call, with each document as `dress` gives it. The outcome has `peakMiB` and either
 * `jsonMB` or `refusal`, unless it is `isOutOfMemory`.
 */
const inOwnProcess = async ({ database, time }: Cloud, name: string, input, dress = (document) => document) => {
  const external = [/^firebase-/]
  await (built ??= build({ input: "bench/virtual/one-call.ts", platform: "node", external, output: { file: script } }))
  const child = fork(script, [JSON.stringify({ name, input, now: time.now })], {
    // On Linux a child's peak starts at its parent's size, so a small shell stands between them.
    execPath: "sh",
    // V8 takes half of a function's memory for its heap, and ends the process when that is full.
    execArgv: ["-c", '"$@"; exit $?', "sh", process.execPath, "--max-heap-size=128"],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  })
  let outcome
  child.on("message", ({ paths, query, ...rest }) => {
    outcome = rest.outcome
    if (outcome !== undefined) return
    const found = paths?.map((path) => database.get(path)) ?? database.query(query)
    // A child that has just run out of memory cannot be written to, and its exit says so.
    child.send(
      found.map((document) => document && dress(document)),
      () => {},
    )
  })
  const [errors] = await Promise.all([text(child.stderr), once(child, "close")])
  if (outcome === undefined && !errors.includes("out of memory")) throw new Error(`${name} crashed: ${errors}`)
  return outcome ?? { isOutOfMemory: true }
}

export const fits = ({ isOutOfMemory, peakMiB }) => isOutOfMemory !== true && peakMiB < 256

/** The fullest days, with the most ticket types. If that range is refused, the longest that is not is measured too. */
export const largestCalendar = async ({ days = 92, perDay = 288, ticketTypes = 50, idLength = 100 } = {}) => {
  const cloud = new Cloud({ hasSweeps: false })
  const range = (count: number) => ({ listingId: "tour", from: dateOf(0), to: dateOf(count - 1) })
  const types = times(ticketTypes, (index) => ({
    id: `${index}`.padStart(idLength, "t"),
    title: "Ticket",
    priceMinor: 999_999_999_999,
  }))
  cloud.play(function* () {
    yield* openTour(cloud, "tour", { days, perDay, content: { ticketTypes: types } })
  })
  const asked = { days, ...(await inOwnProcess(cloud, "getAvailability", range(days))) }
  if (asked.refusal === undefined) return [asked]

  const longest = cloud.play(function* () {
    let [taken, refused] = [0, days]
    while (refused - taken > 1) {
      const count = (taken + refused) >> 1
      if (Result.isSuccess(yield* cloud.attempt(getAvailability(range(count))))) taken = count
      else refused = count
    }
    return Math.max(taken, 1)
  })
  return [asked, { days: longest, ...(await inOwnProcess(cloud, "getAvailability", range(longest))) }]
}

/** A booking's 10,000 bytes and 500 values. An empty map costs most for its bytes, and one wide letter doubles a text. */
const largestDetails = () => ({ maps: times(498, () => ({})), text: `字${"x".repeat(8483)}` })

/**
 * The manifests of a departure of `bookings`, and of one of ten on the same day. Each booking gets its `details` as it
 * is served, since storing them all would take most of the time.
 */
export const largestManifests = async ({ bookings = 10_000 } = {}) => {
  const cloud = new Cloud({ hasSweeps: false })
  const [small, large] = [departureOf("tour", 1, 0), departureOf("tour", 1, 1)]
  cloud.play(function* () {
    yield* openTour(cloud, "tour")
    yield* fill(cloud, small, 10)
    yield* fill(cloud, large, bookings)
  })
  const dress = (document) =>
    "reference" in document.data ? { ...document, data: { ...document.data, details: largestDetails() } } : document
  return {
    large: await inOwnProcess(cloud, "listBookings", large, dress),
    small: await inOwnProcess(cloud, "listBookings", small, dress),
  }
}
