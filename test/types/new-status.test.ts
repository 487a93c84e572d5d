/** Adding a booking status must make the compiler list every decision about it. */
import { spawnSync } from "node:child_process"
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"

const files = readdirSync("src", { recursive: true }).filter((path) => path.endsWith(".ts"))
const read = (path: string) => readFileSync(`src/${path}`, "utf8")

it("the compiler lists each switch and table over a booking's status when one is added", () => {
  const copy = ".cache/new-status"
  rmSync(copy, { recursive: true, force: true })
  for (const path of ["src", "tsconfig.json", "package.json", "firestore.indexes.json"])
    cpSync(path, `${copy}/${path}`, { recursive: true })
  const documents = "domain/booking/documents.ts"
  writeFileSync(
    `${copy}/src/${documents}`,
    read(documents).replace("bookingStatuses = [", 'bookingStatuses = ["NO_SHOW", '),
  )
  const { stdout } = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", copy, "--pretty", "false"], {
    encoding: "utf8",
  })

  const tally = (count: (path: string) => number) =>
    Object.fromEntries(files.map((path) => [path, count(path)]).filter(([, n]) => n > 0))
  const decisions = tally((path) => read(path).match(/case "REFUNDED":|Record<BookingStatus,/g)?.length ?? 0)
  expect(Object.keys(decisions).length).toBeGreaterThan(5)
  expect(tally((path) => stdout.split(`src/${path}(`).length - 1)).toEqual(decisions)
})

it("no code compares a booking's status with one value, which the compiler could not list", () => {
  const comparison = /[=!]== "(CONFIRMED|REFUNDED)"|booking(Status|\.status|\.value\.status)? [=!]== "[A-Z]/
  expect(files.filter((path) => !path.startsWith("testing/") && comparison.test(read(path)))).toEqual([])
})
