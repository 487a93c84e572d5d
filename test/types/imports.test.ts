/** What each entry loads. The order of the folders, and the absence of cycles, are the linter's. */
import { relative } from "node:path"
import { expect, it } from "@effect/vitest"
import { build } from "rolldown"

/** Every file and package that importing this file loads. */
const loadedBy = async (input: string) => {
  const loaded = []
  const list = {
    name: "list",
    buildEnd() {
      loaded.push(...this.getModuleIds())
    },
  }
  await build({ input, external: [/^(node:|effect\b)/], plugins: [list], write: false })
  return loaded.map((id) => relative(".", id))
}

it("the entry for browsers loads no other package, and nothing of Node's", async () => {
  const loaded = await loadedBy("src/browser.ts")
  expect(loaded).toContain("src/domain/catalog/keywords.ts")
  expect(loaded.filter((id) => !id.startsWith("src/"))).toEqual([])
})

it("the two handlers reach nothing about bookings, refunds, tickets or the command", async () => {
  const capture = await loadedBy("src/programs/capture/handle-capture-request.ts")
  const catalog = await loadedBy("src/programs/catalog/project-outbox-event.ts")
  expect([...capture, ...catalog]).toEqual(
    expect.arrayContaining(["src/domain/payment/lease.ts", "src/domain/inventory/ledger.ts"]),
  )
  expect([...capture, ...catalog].filter((file) => /booking|refund|money|ticket|operator|entry/.test(file))).toEqual([])
  expect(capture.filter((file) => /catalog|inventory/.test(file))).toEqual([])
  expect(catalog.filter((file) => /payment/.test(file))).toEqual([])
})
