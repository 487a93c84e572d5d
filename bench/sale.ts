/**
 * A flash sale as it is in production: Firestore is 25 ms away, Stripe takes 200 ms and has its rate limits, and
 * triggers and webhooks are delivered.
 */
import { setTimeout as sleep } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { relayToEmulator } from "./relay.ts"
import { insist, newProject, putEvent, putTour, seconds, stripe, tomorrow, wire } from "./rig.ts"

const [buyers, instanceCount] = [1000, 13]
const host = await relayToEmulator(25)

const order = (listingId: string, customerId: string) => ({
  name: "startCheckout",
  input: { key: listingId, customerId, listingId, date: tomorrow, startTime: "13:00", quantity: 1 },
})

/** An instance of a function serves eighty requests at once, and the rest wait. */
const eightyAtOnce = (instance) => {
  const turns = Semaphore.makeUnsafe(80)
  return { ...instance, run: (job) => Effect.runPromise(turns.withPermit(Effect.promise(() => instance.run(job)))) }
}

/** Does what Firebase and Stripe would: each new document and each event goes to an instance of its function. */
const deliverEverything = (project) => {
  const running = new Set()
  const track = (work) => running.add(work) && work.finally(() => running.delete(work))
  const onCreated = ({ collection, id, fields }) =>
    track(
      collection === "outbox"
        ? catalog.run({ name: "catalogProjectOnOutbox", id, fields })
        : capture.run({ name: "paymentsCaptureOnRequest", id }),
    )
  const start = () =>
    project.start("product", { host, onCreated, execArgv: ["--import", "./bench/report-creations.js"] })
  const [capture, webhook, catalog] = Array.from({ length: 3 }, () => eightyAtOnce(start()))
  const post = async (event) => {
    const { values } = await webhook.run({ name: "answerStripeWebhook", input: stripe.sign(event) })
    if (values[0] !== 200) stripe.events.push(event)
  }
  stripe.events.length = 0
  const timer = setInterval(() => stripe.events.splice(0).forEach((event) => track(post(event))), 20)
  return {
    start,
    untilQuiet: async () => {
      for (let [quiet, waits] = [0, 0]; quiet < 3 && waits < 1200; waits++) {
        quiet = running.size + stripe.events.length === 0 ? quiet + 1 : 0
        await sleep(250)
      }
    },
    stop: () => {
      clearInterval(timer)
      return Promise.all([capture, webhook, catalog].map((instance) => instance.stop()))
    },
  }
}

/** Every buyer who gets a hold pays at once. */
const rush = (instances, orders) =>
  Promise.all(
    orders.map(async (job, index) => {
      const { values, errors } = await instances[index % instances.length].run(job, { mayFail: true })
      if (errors.length === 0) stripe.authorize(values[0].paymentIntentId)
      return errors[0] ?? "held"
    }),
  )

const runSale = async (report, name: string, listingCount: number, capacity: number) => {
  const project = newProject()
  const listingIds = Array.from({ length: listingCount }, (_, index) => `tour-${index}`)
  const delivery = deliverEverything(project)
  const instances = Array.from({ length: instanceCount }, delivery.start)
  await project.seed((put) => {
    putTour(put, "warm-up", 1, { capacity: 1000 })
    for (const id of listingIds) putTour(put, id, 1, { capacity })
  })
  await instances[0].run({ name: "rebuildCatalog" })
  await rush(
    instances,
    Array.from({ length: instanceCount * 3 }, (_, index) => order("warm-up", `c${index}`)),
  )
  await delivery.untilQuiet()
  const confirmed = () => project.count("bookings", "status", "==", "CONFIRMED")
  const before = { holds: await project.count("holds"), confirmed: await confirmed() }

  const startedAt = performance.now()
  const answers = await rush(
    instances,
    Array.from({ length: buyers }, (_, index) => order(listingIds[index % listingCount], `c${index}`)),
  )
  const lastAnswerMs = performance.now() - startedAt
  await delivery.untilQuiet()

  const [held, soldOut] = ["held", "sold_out"].map((kind) => answers.filter((answer) => answer === kind).length)
  const errors = answers.filter((answer) => answer !== "held" && answer !== "sold_out")
  const stranded = (await project.count("holds")) - before.holds - held
  report(name, `${held} holds, ${soldOut} sold out, ${errors.length} errors ${[...new Set(errors)].join()}`)
  report(
    "",
    `${(await confirmed()) - before.confirmed} confirmed, ${stranded} seats with a buyer who got an error, last answer after ${seconds(lastAnswerMs)}`,
  )
  const { values } = await instances[0].run({ name: "checkRecords" })
  insist(values[0].total, 0, "Findings after the sale")
  await Promise.all([delivery.stop(), ...instances.map((instance) => instance.stop())])
  await project.clear()
  return lastAnswerMs
}

const atStripesPace = (measure) => async (report) => {
  wire.latencyMs = 200
  stripe.rateLimits = true
  await measure(report)
  stripe.rateLimits = false
  wire.latencyMs = 0
}

export const sale = atStripesPace(async (report) => {
  const spreadMs = await runSale(report, "1,000 buyers for 200 listings of one seat", 200, 1)
  const oneMs = await runSale(report, "1,000 buyers for 200 seats on one departure", 1, 200)
  report("  its last answer, beside the spread sale's", `${(oneMs / spreadMs).toFixed(2)}x`)
})

export const full = atStripesPace((report) => runSale(report, "1,000 buyers for 1,000 seats", 1, 1000))

export const killed = atStripesPace(async (report) => {
  const project = newProject()
  await project.seed((put) => putTour(put, "tour", 1, { capacity: 50 }))
  const [catalog, checkout] = [project.start("product", { host }), project.start("product", { host })]
  const refresh = async () => {
    let job
    await project.seed((put) => (job = putEvent(put, "listing.refresh_requested", "tour")))
    return job
  }
  const timed = async (instance, job) => (await instance.run(job)).ms
  for (const customerId of ["a", "b"]) {
    await timed(catalog, await refresh())
    await timed(checkout, order("tour", customerId))
  }
  const [refreshMs, usualMs] = [await timed(catalog, await refresh()), await timed(checkout, order("tour", "c"))]

  // A little over halfway through, the refresh has read the day and has not yet sent its commit.
  const doomed = await refresh()
  await Promise.allSettled([catalog.run(doomed), sleep(refreshMs * 0.6).then(() => catalog.stop())])
  const afterMs = await timed(checkout, order("tour", "d"))
  insist(await project.count("catalogProjections"), 3, "Refreshes that finished")
  report(
    "A checkout after a refresh was killed",
    `${(afterMs / usualMs).toFixed(2)}x its usual time (${afterMs.toFixed(0)} ms)`,
  )
  await checkout.stop()
})
