/** The built command, where it needs no Firestore. The emulator's drill covers the rest. */
import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { json, shellWord, table } from "../../src/entry/cli/text.ts"
import { command } from "../support/process.ts"

it("demo tells the whole story, the same each time, with no settings at all", async () => {
  const [first, second] = await Promise.all([command(["demo"]), command(["demo"])])
  const story = [
    "catalogue +PROJECTED",
    "remainingCapacity 5",
    "capture +CAPTURED",
    "webhook +CONFIRMED",
    "remainingCapacity 4",
    "WITHDRAWN",
    "PROJECTED",
    "PROVIDER_UNAVAILABLE",
    "capture +CAPTURED",
    "ADOPTED_ALREADY_CAPTURED",
    "capture_request_frozen",
    "FROZEN",
    "status CANCELED",
  ]
  expect(first).toEqual({ code: 0, stderr: "", stdout: expect.stringMatching(new RegExp(story.join("[^]*"))) })
  expect(second).toEqual(first)
})

it.each([
  "status",
  "inspect",
  "retry",
  "cancel",
  "accept",
  "release",
  "rebuild",
  "check",
  "doctor",
  "demo",
  "refund",
  "cancel-booking",
  "cancel-departure",
  "recover",
  "fake-stripe",
  "init",
  "dev",
])("%s has help with an example", async (name) => {
  expect(await command([name, "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(new RegExp(`EXAMPLES[^]*effect-bookings ${name}`)),
  })
})

it.each([
  [["nonsense"], /nonsense/],
  [["inspect"], /id/],
  [["retry"], /either an id or --all/],
  [["retry", "x", "--all"], /either an id or --all/],
  [["dev"], /inside firebase emulators:exec.*npm run dev/],
  [["fake-stripe"], /forward-to/],
  [["fake-stripe", "--forward-to", "ftp://127.0.0.1"], /--forward-to: Expected an http or https URL/],
  [["fake-stripe", "--forward-to", "127.0.0.1:1", "--port", "70000"], /--port/],
  [["doctor", "--webhook-url", "not a url"], /--webhook-url: Expected a URL/],
  [["doctor", "--max-listings", "0"], /--max-listings: Expected at least 1/],
  [["status"], /--project/],
  [["status", "--project", " "], /--project: It is blank/],
  [["status", "--project", "demo-none"], /gcloud auth application-default login/],
])("%j exits 2 and names the cause, with no stack trace", async (args, cause) => {
  const { code, stderr } = await command(args, { HOME: mkdtempSync(join(tmpdir(), "home-")) })
  expect(code).toBe(2)
  expect(stderr).toEqual(expect.stringMatching(cause))
  expect(/\n\s+at /.test(stderr)).toBe(false)
})

it("prints stored text as text", () => {
  expect(
    table([
      ["a\tb", null],
      ["\u202eevil", 2],
    ]),
  ).toBe("a\\u0009b    -\n\\u202eevil  2")
  expect(JSON.parse(json({ id: "\u009b\n", departsAt: 0, deadline: null }))).toEqual({
    id: "\u009b\n",
    departsAt: "1970-01-01T00:00:00.000Z",
    deadline: null,
  })
  expect(["abc-1", "a'; rm", "--all"].map(shellWord)).toEqual(["abc-1", String.raw`'a'\''; rm'`, "-- --all"])
})
