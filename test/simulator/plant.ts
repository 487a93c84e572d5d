import { execFile } from "node:child_process"
import { resolve } from "node:path"
import { build } from "rolldown"

/**
 * Builds the simulator from a copy of the source in which `original` is replaced, and runs it until its first
 * violation. Space is not compared, so a change of layout does not move a control.
 */
export const simulateWith = async ({ bug, file, original, replacement }, seed: number, runs: number) => {
  const output = `.cache/controls/${bug.replace(/\W+/g, "-")}.js`
  const pattern = new RegExp(original.replace(/[^\w\s]/g, "\\$&").replace(/\s+/g, "\\s*"))
  let isPlanted = false
  const plant = (source: string) => source.replace(pattern, () => ((isPlanted = true), replacement))
  await build({
    input: "test/simulator/main.ts",
    platform: "node",
    plugins: [{ name: "plant", transform: { filter: { id: resolve("src", file) }, handler: plant } }],
    output: { file: output },
  })
  if (!isPlanted) throw new Error(`The code is no longer where the control "${bug}" looks for it`)
  const flags = ["--seed", seed, "--runs", runs, "--threads", 1].map(String)
  return new Promise((done) =>
    execFile(process.execPath, [output, ...flags], { maxBuffer: 2 ** 26 }, (error, stdout) => {
      const [, foundAt, rule] = /VIOLATION at seed (\d+), of "(.*?)"/.exec(stdout) ?? []
      done({ code: error?.code ?? 0, seed: Number(foundAt), rule })
    }),
  )
}
