// Counts what the Firestore SDK sends and receives, below any code of ours or the baseline's.
import { Firestore } from "@google-cloud/firestore"

const totals = { trips: 0, reads: 0, writes: 0 }

const observe = (method, count) => {
  const original = Firestore.prototype[method]
  Firestore.prototype[method] = function (...args) {
    count(...args)
    return original.apply(this, args)
  }
}

observe("request", (_name, { writes = [] }) => {
  totals.trips += 1
  totals.writes += writes.length
})
observe("requestStream", () => (totals.trips += 1))
// Called once for each document in a reply, found or missing.
observe("snapshot_", () => (totals.reads += 1))

/** The round trips, documents read and documents written while `work` ran. */
export const metered = async (work) => {
  const before = { ...totals }
  await work()
  return {
    trips: totals.trips - before.trips,
    reads: totals.reads - before.reads,
    writes: totals.writes - before.writes,
  }
}
