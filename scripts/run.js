// Runs a TypeScript program of this repository on any supported Node, by bundling it first.
import { basename, dirname, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { build } from "rolldown"

const [input] = process.argv.splice(2, 1)
const file = resolve(".cache", `${basename(dirname(input))}.js`)
await build({
  input,
  platform: "node",
  external: [/^(firebase-|@google-cloud\/|stripe$|rolldown$)/],
  output: { file, codeSplitting: false },
})
await import(pathToFileURL(file).href)
