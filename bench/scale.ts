/** The product alone, with much stored or much at once. */
import { seedCapture } from "../test/support/seeds.ts"
import { insist, median, newProject, putEvent, putTour, seconds, stripe, tomorrow, wire } from "./rig.ts"

/**
 * V8 sizes its heap by the memory that it sees: this machine's here, and 256 MiB in a function, of which it takes half.
 */
const asIn256MiB = { execArgv: ["--max-heap-size=128"] }

export const redrive = async (report) => {
  const project = newProject()
  await project.seed((put) =>
    Promise.all(Array.from({ length: 1000 }, (_, index) => seedCapture(put, stripe, `redrive-${index}`))),
  )
  const instance = project.start("product")
  Object.assign(wire, { latencyMs: 200, arrivals: [] })
  const { ms } = await instance.run({ name: "paymentsCaptureRedrive" })
  wire.latencyMs = 0
  const busiest = Math.max(
    ...wire.arrivals.map((from) => wire.arrivals.filter((at) => at >= from && at < from + 1000).length),
  )
  const captured = await project.count("paymentCaptureRequests", "state", "==", "CAPTURED")
  report(
    "Re-drive of 1,000 rows, Stripe at 200 ms",
    `${captured} captured in one run of ${seconds(ms)}; ${busiest} Stripe calls in its busiest second`,
  )
  await Promise.all([instance.stop(), project.clear()])
}

export const burst = async (report) => {
  const project = newProject()
  const jobs = { captures: [], "publications of 366 days": [] }
  await project.seed(async (put) => {
    for (let index = 0; index < 80; index++) {
      await seedCapture(put, stripe, `burst-${index}`)
      putTour(put, `tour-${index}`, 366)
      jobs.captures.push({ name: "paymentsCaptureOnRequest", id: `burst-${index}` })
      jobs["publications of 366 days"].push(putEvent(put, "listing.published", `tour-${index}`))
    }
  })
  for (const [kind, batch] of Object.entries(jobs)) {
    const instance = project.start("product", asIn256MiB)
    const { peakMiB, ms } = await instance.run(batch)
    report(`80 ${kind} at once`, `${peakMiB.toFixed(0)} MiB at the peak, ${seconds(ms)}`)
    await instance.stop()
  }
  insist(await project.count("audit"), 160, "Events handled")
  await project.clear()
}

/** A finished booking, with its outbox row and receipt. There are ten to a listing. */
const putBooking = (put, index: number) => {
  const [id, listingId] = [`b${index}`, `tour-${Math.floor(index / 10)}`]
  const [seats, price] = [
    { listingId, date: tomorrow, startTime: "13:00", quantity: 1 },
    { amountMinor: 2000, currency: "usd" },
  ]
  if (index % 10 === 0) putTour(put, listingId, 1, { capacity: 20, booked: 10 })
  put(`paymentSagas/${id}`, { status: "CAPTURED", paymentIntentId: `pi_${id}`, nextCheckAt: null, ...price })
  put(`paymentCaptureRequests/${id}`, { sagaId: id, state: "CAPTURED", createdAt: new Date(0) })
  put(`holds/${id}`, { ...seats, status: "BOOKED", expiresAt: new Date(0) })
  put(`bookings/${id}`, { ...seats, ...price, status: "CONFIRMED", customerId: id, organizationId: "org" })
  put(`fees/${id}`, { ...price, organizationId: "org", createdAt: new Date(0) })
  put(`catalogProjections/${putEvent(put, "listing.refresh_requested", listingId).id}`, {
    outcome: "PROJECTED",
    reason: null,
    createdAt: new Date(0),
  })
}

const measureAlone = async (project, name: string) => {
  const instance = project.start("product", asIn256MiB)
  const { ms, cpuMs, reads, peakMiB, values } = await instance.run({ name }, { isMetered: true })
  await instance.stop()
  return {
    result: values[0],
    figure: `${seconds(ms)} (${seconds(cpuMs)} of our CPU), ${reads} read, ${peakMiB.toFixed(0)} MiB at the peak`,
  }
}

/** The emulator has no indexes, so its time for a query grows with what is stored. This says by how much. */
const emulatorQueryMs = async (query) => {
  const times = []
  for (let count = 0; count < 21; count++) {
    const startedAt = performance.now()
    await query.limit(1).get()
    times.push(performance.now() - startedAt)
  }
  return `${median(times).toFixed(1)} ms`
}

export const stored = async (report) => {
  for (const size of [1000, 10_000]) {
    const project = newProject()
    await project.seed((put) => Array.from({ length: size }, (_, index) => putBooking(put, index)))
    const instance = project.start("product")
    const sweeps = ["catalogSweep", "paymentsCaptureRedrive", "paymentsReconcile"].map((name) => ({ name }))
    await instance.run(sweeps)
    const { trips, reads, writes } = await instance.run(sweeps, { isMetered: true })
    report(`All three sweeps, idle, ${size} bookings`, `${trips} round trips, ${reads} read, ${writes} written`)
    await instance.stop()

    const { result, figure } = await measureAlone(project, "checkRecords")
    insist(`${result.bookings} ${result.total}`, `${size} 0`, "Bookings checked, and findings")
    report(`check, ${size} bookings`, figure)
    report(
      "  one bare query of a listing's holds",
      await emulatorQueryMs(project.database.collection("holds").where("listingId", "==", "tour-0")),
    )
    await project.clear()
  }
}

export const rebuild = async (report) => {
  for (const size of [1000, 10_000]) {
    const project = newProject()
    await project.seed((put) => Array.from({ length: size }, (_, index) => putTour(put, `tour-${index}`, 1)))
    const { result, figure } = await measureAlone(project, "rebuildCatalog")
    insist(result.PROJECTED, size, "Listings projected")
    report(`rebuild, ${size} listings`, figure)
    report(
      "  one bare query of a listing's days",
      await emulatorQueryMs(project.database.collection("listings/tour-0/availability")),
    )
    await project.clear()
  }
}
