// One instance of a function: it loads the product or the baseline, and does what the benchmark sends it.
const isProduct = process.argv[2] !== "baseline"
const modules = { product: "../functions/lib/index.js", unbundled: "./unbundled.js", baseline: "./baseline.js" }
const functions = await import(modules[process.argv[2]])

/** The programs that a host calls are not in the deployable folder, so they come from the built library. */
const loadLibrary = async () => {
  const [programs, { bookingsLayer, stripeLayer }, Layer, ManagedRuntime] = await Promise.all(
    ["../dist/index.js", "../dist/firebase.js", "effect/Layer", "effect/ManagedRuntime"].map((id) => import(id)),
  )
  const runtime = ManagedRuntime.make(Layer.provideMerge(stripeLayer, bookingsLayer()))
  return (name, input) => runtime.runPromise(programs[name](input))
}
let library

const perform = async ({ name, id, fields, input }) => {
  if (functions[name]?.run !== undefined)
    return functions[name].run({ params: { id }, data: { id, data: () => fields } })
  return isProduct ? (await (library ??= loadLibrary()))(name, input) : functions[name](input)
}

process.on("message", async ({ jobs, isMetered }) => {
  const { metered } = isMetered ? await import("./meter.js") : { metered: (work) => work().then(() => ({})) }
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()]
  let results
  const counts = await metered(async () => (results = await Promise.allSettled(jobs.map(perform))))
  const { user, system } = process.cpuUsage(cpu)
  process.send({
    ...counts,
    ms: performance.now() - startedAt,
    cpuMs: (user + system) / 1000,
    peakMiB: process.resourceUsage().maxRSS / 1024,
    values: results.map(({ value }) => value),
    errors: results.flatMap(({ reason }) =>
      reason === undefined ? [] : [String(reason.reason ?? reason.code ?? reason.message)],
    ),
  })
})
