/** The product beside the baseline. */
import { randomUUID } from "node:crypto"
import { build } from "rolldown"
import { departure, seedCapture } from "../test/support/seeds.ts"
import { templateProjects } from "./from-template.ts"
import { alternate, insist, newProject, putEvent, putTour, ratio, sides, stripe, tomorrow, wire } from "./rig.ts"

const captureJob = async (project) => {
  const id = randomUUID()
  await project.seed((put) => seedCapture(put, stripe, id))
  return { name: "paymentsCaptureOnRequest", id }
}

/** Each event finds a changed count, so that both sides have an experience to write. */
let held = 0
const eventJob = (type: string) => async (project, side: string) => {
  let job
  await project.seed((put) => {
    put(`listings/${side}/availability/${tomorrow}`, {
      date: tomorrow,
      departures: [departure({ capacity: 9999, held: ++held })],
    })
    job = putEvent(put, type, side)
  })
  return job
}

/** One seat for a new customer, on a day that is emptied again for each sample. */
const checkoutJob = async (project, side: string) => {
  await project.seed((put) =>
    put(`listings/${side}/availability/${tomorrow}`, { date: tomorrow, departures: [departure()] }),
  )
  const data = { key: "k", listingId: side, date: tomorrow, startTime: "13:00", quantity: 1 }
  return { name: "checkout", request: { auth: { uid: randomUUID() }, data } }
}

const withTours = async (days: number) => {
  const project = newProject()
  await project.seed((put) => sides.forEach((side) => putTour(put, side, days)))
  return project
}

const done = {
  capture: (project) => project.count("paymentCaptureRequests", "state", "==", "CAPTURED"),
  checkout: (project) => project.count("paymentSagas", "paymentIntentId", ">", ""),
  catalogue: (project) => project.count("catalogProjections", "outcome", "==", "PROJECTED"),
}

/** Bundles a module as the deployment guide says to. */
const bundled = async (input: string, name: string) => {
  const dir = `.cache/bundled-${name}`
  await build({
    input: { index: input },
    platform: "node",
    external: [/^firebase-admin/, /^@google-cloud\//, "protobufjs"],
    treeshake: { moduleSideEffects: "no-external" },
    output: { dir, cleanDir: true, comments: false },
  })
  return `${dir}/index.js`
}

/** Times each side from spawning its process to the end of its first job. */
const coldPair = async (report, { kind, makeJob, name, samples, modules }) => {
  const project = await withTours(30)
  const sample = async (side) => {
    const job = await makeJob(project, side)
    const startedAt = performance.now()
    const instance = project.start(modules[side])
    await instance.run(job)
    const ms = performance.now() - startedAt
    await instance.stop()
    return ms
  }
  await alternate(2, sample)
  report(`Cold ${kind}, ${name}`, ratio(await alternate(samples, sample)))
  insist(await done[kind](project), 2 * (samples + 2), "Jobs done")
}

/** The project that `init` makes, beside the handlers by hand in the same template. */
export const cold = async (report) => {
  const { pairs, remove } = templateProjects()
  try {
    for (const [language, modules] of Object.entries(pairs)) {
      for (const [kind, makeJob] of Object.entries({ capture: captureJob, checkout: checkoutJob }))
        await coldPair(report, { kind, makeJob, name: `after init in ${language}`, samples: 61, modules })
    }
  } finally {
    remove()
  }
}

/** Hosts that were not made from the template. */
export const hosts = async (report) => {
  // Each pair is like with like: either both sides have been through a bundler, or neither has.
  const pairs = [
    ["only exporting, no bundler", 61, { product: "bench/hosts/exports-only.js", baseline: "baseline" }],
    [
      "calling programs, bundled",
      31,
      {
        product: await bundled("bench/hosts/calls-programs.js", "host"),
        baseline: await bundled("bench/baseline.js", "baseline"),
      },
    ],
    ["calling programs, no bundler", 9, { product: "bench/hosts/calls-programs.js", baseline: "baseline" }],
  ]
  for (const [kind, makeJob] of [
    ["capture", captureJob],
    ["catalogue", eventJob("listing.published")],
  ]) {
    for (const [name, samples, modules] of pairs) {
      await coldPair(report, { kind, makeJob, name, samples, modules })
    }
  }
}

const warm = (name: string, kind: string, makeJob, samples: number) => async (report) => {
  const project = await withTours(kind === "capture" ? 0 : 366)
  const instances = { product: project.start("product"), baseline: project.start("baseline") }
  const sample = async (side) => (await instances[side].run(await makeJob(project, side))).ms
  await alternate(samples, sample)
  report(`${name}, warm`, ratio(await alternate(samples, sample)))
  for (const side of sides) {
    const calls = wire.arrivals.length
    const { trips, reads, writes } = await instances[side].run(await makeJob(project, side), { isMetered: true })
    report(
      `  ${side}`,
      `${trips} round trips, ${reads} read, ${writes} written, ${wire.arrivals.length - calls} Stripe calls`,
    )
    await instances[side].stop()
  }
  insist(await done[kind](project), samples * 4 + 2, "Events handled")
}

export const capture = warm("Capture", "capture", captureJob, 201)
export const publish = warm("Publishing with 366 days", "catalogue", eventJob("listing.published"), 41)
export const refresh = warm("Refresh when a near day has seats", "catalogue", eventJob("listing.refresh_requested"), 41)

export const race = async (report) => {
  const times = {}
  for (const side of sides) {
    const project = newProject()
    await project.seed((put) => ["warm-up", "tour"].forEach((id) => putTour(put, id, 1, { capacity: 50 })))
    const order = (listingId: string, customer: number) => ({
      name: "startCheckout",
      input: {
        key: `${side}-${listingId}`,
        customerId: `c${customer}`,
        listingId,
        date: tomorrow,
        startTime: "13:00",
        quantity: 1,
      },
    })
    const instances = [project.start(side), project.start(side)]
    for (let customer = 0; customer < 20; customer++) await instances[customer % 2].run(order("warm-up", customer))

    const startedAt = performance.now()
    const replies = await Promise.all(
      instances.map((instance, half) =>
        instance.run(
          Array.from({ length: 100 }, (_, index) => order("tour", half * 100 + index)),
          { mayFail: true },
        ),
      ),
    )
    times[side] = performance.now() - startedAt
    const errors = replies.flatMap((reply) => reply.errors)
    const soldOut = errors.filter((error) => error === "sold_out").length
    report(
      `200 buyers for 50 seats, ${side}`,
      `${await project.count("holds", "listingId", "==", "tour")} holds, ${soldOut} sold out, ${errors.length - soldOut} errors`,
    )
    await Promise.all(instances.map((instance) => instance.stop()))
  }
  report(
    "  until the last answer",
    `${(times.baseline / times.product).toFixed(1)}x sooner (${(times.product / 1000).toFixed(1)} s against ${(times.baseline / 1000).toFixed(1)} s)`,
  )
}
