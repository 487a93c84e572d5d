/**
 * format-2-money.json is a store as release 0.2.0 wrote it, without its journal and its catalogue. Each payment is for
 * 4000, and its customer's id names the state that its money was left in. `inFlight` holds requests that the release
 * had sent, and that had not reached Stripe.
 */
import { expect } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { TestClock } from "effect/testing"
import { Format2Record } from "../../src/domain/money/format-2.ts"
import { acceptPayment, inspectCheckout, recoverPayment, retryPayment } from "../../src/index.ts"
import { books, findings } from "../support/money.ts"
import { patch, rows, scenario, sweepAfter } from "../support/scenario.ts"
import { expectToOpenWhole, storedSample } from "../support/stored.ts"

const { at, inFlight, documents } = storedSample("2-money")

const ids = Object.fromEntries(
  Object.entries(documents).flatMap(([path, { customerId }]) =>
    path.startsWith("bookings/") ? [[customerId, path.slice("bookings/".length)]] : [],
  ),
)
const nameIn = (text: string) => Object.keys(ids).find((name) => text.includes(ids[name]))
const intentOf = (name: string) => documents[`paymentSagas/${ids[name]}`].paymentIntentId

const open = Effect.fnUntraced(function* (world) {
  yield* TestClock.setTime(at.getTime())
  for (const [path, data] of Object.entries(documents)) world.write(path, data)
  // The fake changes the intents that it is given, so each test reads its own.
  for (const intent of storedSample("2-money").intents) world.stripe.addIntent(intent)
  world.stripe.shortAccounts.add("acct_short")
  world.drop("triggers")
})

/** Makes reconciliation read every payment, which stores each in the present format. */
const upgradeAll = (world) => {
  for (const id of Object.values(ids)) patch(world, `paymentSagas/${id}`, { nextCheckAt: at })
  return world.sweep
}

const openUpgraded = Effect.fnUntraced(function* (world) {
  yield* open(world)
  yield* upgradeAll(world)
  yield* sweepAfter(world, "10 minutes")
})

/** What the customer has had back, and what the organization has given back. */
const moved = (world, name: string) => {
  const { refunds, reversed } = books(world, intentOf(name))
  return [refunds, reversed]
}

const signals = (world) => rows(world, "payments.").map(({ sagaId, reason }) => [nameIn(sagaId), reason])

const problems = (name: string) =>
  Effect.map(inspectCheckout({ sagaId: ids[name] }), (found) => found.problems.map(({ reason }) => reason))

/** What `check --stripe` says of each payment. */
const findingsByName = Effect.map(findings, (found) =>
  Object.fromEntries(
    found
      .filter(({ kind }) => kind !== "catalog_stale")
      .map(({ kind, path, detail }) => [nameIn(path), `${kind} ${/\w+_\w+|disputed/.exec(detail)}`]),
  ),
)

scenario("each payment in format 2 is paid once, and keeps the problems that it had", function* (world) {
  expectToOpenWhole(documents)
  yield* openUpgraded(world)
  yield* sweepAfter(world, "2 days")

  expect(Object.fromEntries(Object.keys(ids).map((name) => [name, moved(world, name)]))).toEqual({
    refunded: [[1000], 1000],
    "repeated twice": [[1000], 1000],
    "given up": [[], 1000],
    "made up by the host": [[1000], 1000],
    "made up in the Dashboard": [[1000], 1000],
    failed: [[], 1000],
    refused: [[], 1000],
    "repeat stalled": [[], 1000],
    "stalled, then part by hand": [[400], 0],
    "held by a dispute": [[], 1000],
    "dashboard, accepted": [[1000], 0],
    "dashboard, undecided": [[1000], 0],
    "reversed by hand": [[1000], 1000],
    "lost, recovered": [[], 4000],
    "lost, undecided": [[], 0],
    "in euros": [[333, 777], 928],
    "part captured": [[1000], 1000],
    waived: [[1000], 0],
    overdue: [[1000], 0],
    "departure, given up": [[], 4000],
    "departure, owed": [[4000], 4000],
    "departure, unpaid": [[], 0],
    "answer lost": [[1000], 1000],
    "in flight": [[1000], 1000],
    "reversal in flight": [[1000], 1000],
  })
  expect(world.stripe.intent(intentOf("departure, unpaid")).status).toBe("canceled")
  expect(signals(world)).toEqual([["stalled, then part by hand", "refund_unexplained"]])
  expect(yield* findingsByName).toEqual({
    "given up": "needs_review organization_overcharged",
    "departure, given up": "needs_review organization_overcharged",
    "made up by the host": "needs_review refund_guessed",
    "made up in the Dashboard": "needs_review refund_guessed",
    failed: "stripe_mismatch refund_failed",
    refused: "stripe_mismatch refund_refused",
    "repeat stalled": "stripe_mismatch refund_stalled",
    "stalled, then part by hand": "stripe_mismatch refund_unexplained",
    "dashboard, undecided": "stripe_mismatch transfer_not_reversed",
    "lost, undecided": "stripe_mismatch dispute_lost",
    overdue: "stripe_mismatch transfer_not_reversed",
  })
  expect(yield* problems("held by a dispute")).toEqual(["disputed"])
})

scenario("the problems that format 2 left open end with the right amounts", function* (world) {
  yield* openUpgraded(world)
  world.stripe.shortAccounts.clear()
  for (const name of ["failed", "refused", "repeat stalled"]) yield* retryPayment({ sagaId: ids[name] })
  for (const name of ["dashboard, undecided", "lost, undecided", "overdue"])
    yield* recoverPayment({ sagaId: ids[name] })
  yield* sweepAfter(world, "2 days")

  for (const name of ["failed", "refused", "repeat stalled", "dashboard, undecided", "overdue"])
    expect([moved(world, name), yield* problems(name)], name).toEqual([[[1000], 1000], []])
  expect(moved(world, "lost, undecided")).toEqual([[], 4000])
  expect(moved(world, "waived")).toEqual([[1000], 0])
})

for (const when of ["before", "after"]) {
  scenario(`a request in flight that lands ${when} the new release's own has one effect`, function* (world) {
    const names = ["in flight", "reversal in flight"]
    yield* open(world)
    yield* upgradeAll(world)
    if (when === "after") yield* sweepAfter(world, "10 minutes")
    for (const name of names) expect(world.stripe.handle(inFlight[name]).status).toBe(200)
    yield* sweepAfter(world, "10 minutes")
    for (const name of names) expect([moved(world, name), yield* problems(name)]).toEqual([[[1000], 1000], []])
  })
}

scenario("a refund that a dispute held up is sent if the dispute is won before the upgrade sees it", function* (world) {
  yield* open(world)
  world.stripe.closeDispute(intentOf("held by a dispute"), "won")
  yield* world.deliver
  expect([moved(world, "held by a dispute"), yield* problems("held by a dispute")]).toEqual([[[1000], 1000], []])
})

scenario("a guess is listed before anything is written, and until it is sent or accepted", function* (world) {
  const [sent, accepted] = ["made up by the host", "made up in the Dashboard"]
  yield* open(world)
  const guessed = Effect.map(findingsByName, (found) =>
    Object.keys(found).filter((name) => found[name] === "needs_review refund_guessed"),
  )
  expect((yield* guessed).toSorted()).toEqual([sent, accepted])

  yield* retryPayment({ sagaId: ids[sent], problem: "refund_guessed" })
  expect(yield* guessed).toEqual([accepted])
  yield* acceptPayment({ sagaId: ids[accepted], problem: "refund_guessed" })
  expect(yield* guessed).toEqual([])
  expect(moved(world, sent)).toEqual([[1000, 1000], 2000])
  expect(moved(world, accepted)).toEqual([[1000], 1000])
  expect(signals(world)).toEqual([])
})

scenario(
  "a refund that was taken as made up, and lands after all, is no guess, and is shown to an operator",
  function* (world) {
    const name = "made up in the Dashboard"
    yield* openUpgraded(world)
    world.stripe.handle(inFlight[name])
    yield* world.deliver
    expect([moved(world, name), yield* problems(name)]).toEqual([[[1000, 1000], 1000], ["transfer_not_reversed"]])
  },
)

for (const [as, refunds] of [
  ["pays_what_is_owed", [400, 600]],
  ["separate", [400, 1000]],
] as const) {
  scenario(`a Dashboard refund made while ours was stalled can be answered with ${as}`, function* (world) {
    const name = "stalled, then part by hand"
    yield* openUpgraded(world)
    yield* sweepAfter(world, "1 day")
    yield* acceptPayment({ sagaId: ids[name], problem: "refund_unexplained", as })
    if (as === "separate") yield* retryPayment({ sagaId: ids[name] })
    expect([moved(world, name), yield* problems(name)]).toEqual([[refunds, 0], []])
  })
}

scenario("an overcharge that arises after the upgrade is signalled, where an older one is not", function* (world) {
  yield* openUpgraded(world)
  world.stripe.winLostDispute(intentOf("lost, recovered"))
  yield* world.deliver
  expect(signals(world).filter(([, reason]) => reason === "organization_overcharged")).toEqual([
    ["lost, recovered", "organization_overcharged"],
  ])
  yield* acceptPayment({ sagaId: ids["given up"] })
  expect(yield* problems("given up")).toEqual([])
})

scenario("a record in format 3 decodes in format 2, and names a refund that does not exist", function* (world) {
  yield* openUpgraded(world)
  for (const id of Object.values(ids)) {
    const { moneyBack } = world.read(`paymentSagas/${id}`)
    const { refundIds, recovery } = Schema.decodeUnknownSync(Format2Record)(moneyBack)
    const stored = refundIds.map((each) => world.read(`paymentRefunds/${each}`))
    expect([moneyBack.format, recovery, stored]).toEqual([3, null, [undefined]])
  }
})

/**
 * What release 0.2.0 does with a record in format 3 when the departure is long past. It takes the webhook, signals a
 * block, and stops polling.
 */
const blockAsFormat2 = (world, name: string) => {
  const path = `paymentIncidents/${ids[name]}`
  const { reasons = [], signalIds = [] } = world.read(path) ?? {}
  patch(world, path, {
    open: true,
    reasons: [...reasons, "settlement_blocked"],
    signalIds: [...signalIds, "attention-1"],
  })
  patch(world, `paymentSagas/${ids[name]}`, { nextCheckAt: null })
  world.drop("webhooks")
}

scenario("a block that the old release raises during a deploy closes by itself, and loses nothing", function* (world) {
  yield* open(world)
  yield* upgradeAll(world)
  const before = signals(world)
  const names = ["refunded", "repeated twice", "failed", "in flight"]
  expect(moved(world, "in flight")[0]).toEqual([])
  for (const name of names) blockAsFormat2(world, name)
  yield* sweepAfter(world, "5 minutes")

  expect(yield* Effect.forEach(names, problems)).toEqual([[], [], ["refund_failed"], []])
  expect(names.map((name) => world.read(`paymentIncidents/${ids[name]}`).open)).toEqual([false, false, true, false])
  expect(moved(world, "in flight")).toEqual([[1000], 1000])
  expect(signals(world)).toEqual(before)
})

scenario("a block by the old release does not reopen a stop that an operator has accepted", function* (world) {
  const path = `paymentIncidents/${ids["repeated twice"]}`
  yield* openUpgraded(world)
  patch(world, path, { reasons: ["captured_after_release"] })
  blockAsFormat2(world, "repeated twice")
  yield* sweepAfter(world, "5 minutes")
  expect(world.read(path)).toMatchObject({ open: false, reasons: ["captured_after_release"] })
})

scenario("an incident that the old release closes after the new one has written it stays closed", function* (world) {
  const path = `paymentIncidents/${ids.refunded}`
  yield* open(world)
  world.write(path, { open: false, paymentOpen: true, reasons: ["booking_overdue"], problems: [], signalIds: [] })
  yield* upgradeAll(world)
  expect([world.read(path).open, yield* problems("refunded")]).toEqual([false, []])
})
