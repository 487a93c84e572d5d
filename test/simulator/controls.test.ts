/** The simulator can fail: each control takes one guard out of a copy of the source, and it must notice. */
import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { expect, it } from "@effect/vitest"
import { build } from "rolldown"

const controls = [
  [
    "the fence",
    "domain/payment/lease.ts",
    "return saga.value.fencingToken === this.#token",
    "return true",
    /no write under an old token/,
  ],
  [
    "the live lease",
    "domain/payment/capture.ts",
    "if (hasLiveLease(saga.value, now))",
    "if (false)",
    /a live lease is not taken/,
  ],
  [
    "raising the token",
    "domain/payment/lease.ts",
    "fencingToken: nextToken(current),",
    "",
    /no write under an old token/,
  ],
  [
    "the idempotency key",
    "domain/payment/lease.ts",
    "`${sagaId}:CAPTURE`",
    "`${sagaId}:${Math.random()}`",
    /a capture is under its key/,
  ],
  [
    "the amount check",
    "domain/payment/proof.ts",
    " && movedMinor === saga.amountMinor",
    "",
    /confirmed at the agreed amount/,
  ],
  [
    "cancel before release",
    "programs/settlement/follow-stripe.ts",
    "if (intentId === null) return",
    'if (intentId === null || goal === "give_up") return Object.assign(checkout.payment, { intentId: null }) &&',
    /seats go back only on Stripe's word/,
  ],
  [
    "the capacity check",
    "domain/inventory/ledger.ts",
    "if (seatsLeft(departure) < wanted.quantity)",
    "if (false)",
    /no seat is sold twice/,
  ],
  [
    "reading the intent's status",
    "domain/payment/proof.ts",
    'if (intent.status === "succeeded") return examineSucceeded(intent, saga)',
    'if (intent.status !== "canceled") return examineSucceeded(Object.assign(intent, { receivedMinor: intent.amountMinor }), saga)',
    /success only with the money taken/,
  ],
  [
    "dropping Stripe's message",
    "layers/stripe/make.ts",
    "new Refused({ reason, detail })",
    "new Refused({ reason, detail: body.error.message })",
    /nothing sensitive leaks/,
  ],
  [
    "the version condition on a write",
    "layers/firestore/memory-database.ts",
    'if ("version" in write && ',
    'if ("version" in write && paths[index].includes("availability") === false && ',
    /counters equal holds|no seat is sold twice/,
  ],
  [
    "the receipt",
    "programs/catalog/project-outbox-event.ts",
    ["create(receipts.doc(outboxId), { ...receipt, createdAt: stamp.at }),"],
    "",
    /an event is projected once/,
  ],
  [
    "the version rule",
    "domain/catalog/projection.ts",
    "(readable(listing).version ?? version) > version",
    "false",
    /reordering wakes nobody/,
  ],
  [
    "signalling once",
    "domain/operator/incident.ts",
    "isKnown(incident, reason) ? incident :",
    "",
    /one signal for an incident/,
  ],
  [
    "the re-drive",
    "programs/capture/redrive-captures.ts",
    '["state", "==", "REQUESTED"]',
    '["state", "==", "NONE"]',
    /every checkout ends as promised/,
  ],
  [
    "the outbox sweep",
    "programs/catalog/sweep-catalog.ts",
    "sweepOutbox(sweep, outboxCursor), ",
    "",
    /the catalogue is current|a rebuild changes nothing/,
  ],
]

it.each(controls)("without %s, the simulator finds a violation", async (guard, file, originals, replacement, rule) => {
  const output = `.cache/controls/${guard.replaceAll(" ", "-")}.js`
  let removed = 0
  const removeGuard = (source: string) =>
    [originals].flat().reduce((text, original) => text.replace(original, () => (removed++, replacement)), source)
  await build({
    input: "test/simulator/main.ts",
    platform: "node",
    plugins: [
      {
        name: "remove-guard",
        transform: (source, id) => (resolve(id) === resolve("src", file) ? removeGuard(source) : null),
      },
    ],
    output: { file: output },
  })
  expect(removed, "the guard is no longer where this control looks for it").toBe([originals].flat().length)

  const { status, stdout } = spawnSync(process.execPath, [output, "--runs", "1500"], {
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  })
  expect(/VIOLATION.*/.exec(stdout)?.[0]).toMatch(rule)
  expect(status).toBe(1)
  expect(/Replay: npm run simulate -- --seed \d+ --runs 1/.test(stdout)).toBe(true)
})
