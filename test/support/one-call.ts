/** A process that runs one program on the live layer, and prints its result and its own peak memory as JSON. */
import { readFileSync } from "node:fs"
import { Effect, Logger } from "effect"
import { initializeApp } from "firebase-admin/app"
import { bookingsLayer } from "../../src/firebase.ts"
import * as programs from "../../src/index.ts"

const { projectId, name, input } = JSON.parse(readFileSync(process.argv[2], "utf8"))
const layer = bookingsLayer({ app: initializeApp({ projectId }), layer: Logger.layer([]) })
const program = Reflect.get(programs, name)(input)
const result = await Effect.runPromise(Effect.provide(program, layer))
console.log(JSON.stringify({ result, peakMiB: Math.round(process.resourceUsage().maxRSS / 1024) }))
