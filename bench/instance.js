// One instance of a function: it loads the module that it is given, and does what the benchmark sends it.
import { pathToFileURL } from "node:url"

const loaded = await import(pathToFileURL(process.argv[2]).href)
// The exports of a CommonJS module are its default.
const functions = loaded.default ?? loaded

/** The programs that a host calls are not in the deployable folder, so they come from the built library. */
const loadLibrary = async () => {
  const [programs, { bookingsLayer, stripeLayer, stripeWebhooksLayer }, Layer, ManagedRuntime] = await Promise.all(
    ["../dist/index.js", "../dist/firebase.js", "effect/Layer", "effect/ManagedRuntime"].map((id) => import(id)),
  )
  const runtime = ManagedRuntime.make(
    Layer.provideMerge(Layer.merge(stripeLayer, stripeWebhooksLayer), bookingsLayer()),
  )
  return (name, input) => runtime.runPromise(programs[name](input))
}
let library

const perform = async ({ name, id, fields, input, request }) => {
  if (request !== undefined) return functions[name].run(request)
  if (functions[name]?.run !== undefined)
    return functions[name].run({ params: { id }, data: { id, data: () => fields } })
  return name in functions ? functions[name](input) : (await (library ??= loadLibrary()))(name, input)
}

process.on("message", async ({ number, jobs, isMetered }) => {
  const { metered } = isMetered ? await import("./meter.js") : { metered: (work) => work().then(() => ({})) }
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()]
  let results
  const counts = await metered(async () => (results = await Promise.allSettled(jobs.map(perform))))
  const { user, system } = process.cpuUsage(cpu)
  process.send({
    ...counts,
    number,
    ms: performance.now() - startedAt,
    cpuMs: (user + system) / 1000,
    peakMiB: process.resourceUsage().maxRSS / 1024,
    values: results.map(({ value }) => value),
    errors: results.flatMap(({ reason }) =>
      reason === undefined ? [] : [String(reason.reason ?? reason.code ?? reason.message)],
    ),
  })
})
