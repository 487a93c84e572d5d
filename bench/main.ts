import { cpus } from "node:os"
import { expiry } from "./expiry.ts"
import { capture, cold, hosts, publish, race, refresh } from "./handlers.ts"
import { full, killed, sale } from "./sale.ts"
import { burst, rebuild, redrive, stored } from "./scale.ts"

const measures = {
  capture,
  publish,
  refresh,
  cold,
  hosts,
  race,
  sale,
  full,
  killed,
  expiry,
  redrive,
  burst,
  stored,
  rebuild,
}
const asked = process.env.BENCH_MEASURES.split(" ").filter(Boolean)
const unknown = asked.filter((name) => !(name in measures))
if (unknown.length > 0) {
  console.error(`No such measure: ${unknown.join(", ")}. There are: ${Object.keys(measures).join(", ")}`)
  process.exit(2)
}

console.log(
  `Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}. Times are medians; a ratio is the product's over the baseline's.\n`,
)
for (const name of asked.length > 0 ? asked : Object.keys(measures)) {
  await measures[name]((measure: string, figure: string) => console.log(`${measure.padEnd(48)}${figure}`))
}
process.exit()
