/** Each line of `doctor`, on the in-memory store and the served fake. The emulator's suite has the indexes. */
import { readFileSync } from "node:fs"
import { expect, it, onTestFinished, vi } from "@effect/vitest"
import { Clock, ConfigProvider, Duration, Effect } from "effect"
import { moneyBackEventTypes, paymentEventTypes } from "../../src/domain/payment/stripe-events.ts"
import { examine } from "../../src/entry/cli/doctor/examine.ts"
import { queriedAlone } from "../../src/entry/cli/doctor/queries.ts"
import { examinationView, exitCodeOf } from "../../src/entry/cli/doctor/view.ts"
import { NamesConfirmed } from "../../src/entry/cli/names.ts"
import { json } from "../../src/entry/cli/text.ts"
import { startCheckout } from "../../src/index.ts"
import { MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import { recordHeartbeat, scheduledFunctions } from "../../src/support/heartbeat.ts"
import { serveFakeStripe, testLayer, TestWorld } from "../../src/testing.ts"
import { runEveryQuery } from "../support/every-query.ts"
import { logged, minute, patch } from "../support/scenario.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const url = "https://us-west4-tours.cloudfunctions.net/stripeWebhook"
const events = [...paymentEventTypes, ...moneyBackEventTypes]

/** In place of the Admin SDK, a database that has every index. */
const indexed = new Proxy({}, { get: (_, name) => () => (name === "get" ? Promise.resolve() : indexed) })

/** A test on a deployment that is in order, with one tour and one open checkout. */
const deployed = (name: string, body, policy = {}) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const world = yield* TestWorld
      const date = dateAfter(Date.now(), 9)
      world.write("organizations/org", organization)
      world.write("listings/l1", listing())
      world.write(`listings/l1/availability/${date}`, { date, departures: [departure()] })
      const order = { key: "k", customerId: "c", listingId: "l1", date, startTime: "13:00", quantity: 1 }
      const { sagaId } = yield* startCheckout(order)
      yield* Effect.forEach(scheduledFunctions, recordHeartbeat)
      const { platform } = world.stripe
      platform.webhookEndpoints = [{ url, enabled_events: events }]
      const STRIPE_API_URL = yield* serveFakeStripe(world.stripe)
      const answer = vi.spyOn(platform, "answer")

      const doctor = Effect.fnUntraced(function* ({ isEmulator = false, env = {}, ...options } = {}) {
        const settings = { STRIPE_API_URL, STRIPE_SECRET_KEY: world.stripe.secretKey, ...env }
        const result = yield* Effect.provide(
          examine({ project: "tours", isEmulator }, indexed, { maxListings: 2000, ...options }),
          ConfigProvider.layer(ConfigProvider.fromEnv({ env: settings })),
        )
        const rest = result.lines.filter(({ status }) => status !== "passed")
        expect(rest.filter(({ remedy }) => !remedy)).toEqual([])
        return {
          exit: exitCodeOf(result),
          /** Every line that did not pass. */
          rest: rest.map(({ status, check, detail, remedy }) => `${status} ${check}: ${detail} ${remedy}`),
          text: examinationView(result),
          json: json(result),
        }
      })
      const sent = () => answer.mock.calls.map(([request]) => `${request.method} ${request.url}`)
      yield* body({ world, platform, doctor, sagaId, sent, answer })
    }).pipe(Effect.scoped, Effect.provide(testLayer({ feeBps: 1000, ...policy }))),
  )

/** Exactly these lines did not pass, and the command exits with that code. */
const says = (result, exit: number, ...lines: ReadonlyArray<RegExp>) =>
  expect({ exit: result.exit, rest: result.rest }).toEqual({
    exit,
    rest: lines.map((line) => expect.stringMatching(line)),
  })

const addSellers = (world, count: number, fields = {}) => {
  for (let index = 0; index < count; index++) {
    world.write(`organizations/o${index}`, { ...organization, stripeAccountId: `acct_o${index}`, ...fields })
    world.write(`listings/o${index}`, listing({ organizationId: `o${index}` }))
  }
}

deployed("passes a deployment that is in order, and only reads", function* ({ world, doctor, sent }) {
  const before = world.calls.length
  const result = yield* doctor()
  says(result, 0)
  expect(result.text).toMatch(/^passed +fee +The fee is 10%\.$[^]*\n\ntours: 10 passed, 0 failed, 0 not checked\.$/m)
  expect(new Set(world.calls.slice(before))).toEqual(new Set(["firestore.get", "firestore.query"]))
  expect(new Set(sent().map((line) => line.split(" ")[0]))).toEqual(new Set(["GET"]))
})

it.live("knows every field that a program queries alone", () =>
  Effect.gen(function* () {
    const spy = vi.spyOn(MemoryDatabase.prototype, "query")
    onTestFinished(() => spy.mockRestore())
    const world = yield* TestWorld
    yield* runEveryQuery(world.write, world.stripe)
    const alone = spy.mock.calls.flatMap(([{ collection, where = [], orderBy = [] }]) => {
      const fields = new Set([...where.map(([field]) => field), orderBy].flat().filter((field) => field !== "__name__"))
      return fields.size === 1 ? [`${collection.name} ${[...fields][0]}`] : []
    })
    expect(
      new Set(Object.entries(queriedAlone).flatMap(([name, fields]) => fields.map((field) => `${name} ${field}`))),
    ).toEqual(new Set(alone))
    // An override that adds an index would need a query of its own.
    const { fieldOverrides } = JSON.parse(readFileSync("firestore.indexes.json", "utf8"))
    expect(fieldOverrides.flatMap(({ indexes }) => indexes)).toEqual([])
  }).pipe(Effect.provide(testLayer())),
)

deployed("fails a sweep that has never finished, or not for 20 minutes", function* ({ world, doctor }) {
  const finished = (minutes) => ({ at: new Date(Date.now() - minutes * minute), afterId: null })
  world.write("sweepCursors/paymentsCaptureRedrive", finished(15))
  world.write("sweepCursors/paymentsReconcile", finished(21))
  world.write("sweepCursors/catalogSweep", undefined)
  says(yield* doctor(), 1, /^failed paymentsReconcile: .*over 20 minutes/, /^failed catalogSweep: No finished run/)
})

deployed("a heartbeat that cannot be stored is logged, and fails nothing", function* ({ world }) {
  world.inject("firestore.commit", "request_lost", { times: Infinity })
  yield* recordHeartbeat("catalogSweep")
  expect(logged(world, "sweep_not_recorded")).toEqual([{ level: "Warn", function: "catalogSweep" }])
})

deployed(
  "does not check the fee until the functions have recorded it",
  function* ({ doctor }) {
    says(yield* Effect.provideService(doctor(), NamesConfirmed, false), 0, /^not_checked fee/)
    expect((yield* doctor()).text).toContain("The fee is 0%, so Stripe's own fee makes each sale a loss")
  },
  { feeBps: 0 },
)

deployed("fails a key that Stripe rejects, and passes nothing that needs it", function* ({ doctor }) {
  const rest = ["mode", "webhook", "balance", "organizations"].map((name) => new RegExp(`^not_checked ${name}`))
  says(yield* doctor({ env: { STRIPE_SECRET_KEY: "sk_test_old" } }), 1, /^failed key: Stripe rejects/, ...rest)
  says(yield* doctor({ env: { STRIPE_SECRET_KEY: "" } }), 2, /^not_checked key: .*STRIPE_SECRET_KEY/, ...rest)
})

deployed("names what was pasted in place of the key, and sends it nowhere", function* ({ doctor, world }) {
  const mistakes = {
    pk_test_hunter2: "a publishable key",
    whsec_hunter2: "a webhook's signing secret",
    sk_org_live_hunter2: "the key of a Stripe organization",
    hunter2: "not a Stripe key",
  }
  for (const [key, what] of Object.entries(mistakes)) {
    // The fake would accept it, so any call that was made would pass its line.
    world.stripe.secretKey = key
    const result = yield* doctor()
    says(result, 1, new RegExp(`^failed key: STRIPE_SECRET_KEY is ${what}`), ...Array(4).fill(/^not_checked/))
    expect(result.text + result.json).not.toContain("hunter2")
  }
})

deployed("never passes a restricted key's writes, and names the reads that it lacks", function* (test) {
  const { world, platform, doctor } = test
  world.stripe.secretKey = "rk_test_hunter2"
  const writes = /^not_checked key: No read can show/
  says(yield* doctor(), 0, writes)
  for (const list of ["charges", "refunds", "disputes"]) platform.unreadable.add(list)
  const result = yield* doctor()
  says(result, 1, /^failed key: The key may not read Charges and Refunds, Disputes\./, writes)
  expect(result.text + result.json).not.toContain("hunter2")
})

deployed("does not check what a restricted key may not read", function* ({ world, platform, doctor, sent }) {
  world.stripe.secretKey = "rk_test_1"
  addSellers(world, 30)
  for (const resource of ["webhook_endpoints", "balance", "accounts"]) platform.unreadable.add(resource)
  says(
    yield* doctor(),
    0,
    /^not_checked key/,
    /^not_checked webhook: The key may not read webhook endpoints/,
    /^not_checked balance: The key may not read the balance/,
    /^not_checked organizations: The key may not read connected accounts/,
  )
  expect(sent().filter((line) => line.includes("/accounts/")).length).toBeLessThanOrEqual(4)
})

deployed("fails a key that cannot find the current payments", function* ({ world, doctor, sagaId }) {
  patch(world, `paymentSagas/${sagaId}`, { paymentIntentId: "pi_of_the_other_mode" })
  says(yield* doctor(), 1, new RegExp(`^failed mode: It is a test key, and cannot find 1 of the 1 .*${sagaId}`))
  patch(world, `bookings/${sagaId}`, { date: "2020-01-01" })
  says(yield* doctor(), 0, /^not_checked mode: .*no current payment/)
})

deployed("on the emulator, fails a live key and passes nothing that it cannot show", function* (test) {
  const { world, doctor } = test
  world.stripe.secretKey = "sk_live_1"
  world.write("sweepCursors/catalogSweep", undefined)
  says(
    yield* doctor({ isEmulator: true }),
    1,
    /^not_checked indexes/,
    /^not_checked catalogSweep/,
    /^failed mode: It is a live key/,
    /^not_checked webhook: .*stripe listen/,
  )
})

const otherProject = { url: "https://us-west4-staging-tours.cloudfunctions.net/stripeWebhook" }
const cloudRun = { url: "https://user:hunter2@stripewebhook-abc-wn.a.run.app/hunter2?token=hunter2" }
const lacking = { url, enabled_events: events.filter((type) => !type.startsWith("charge.dispute.funds")) }

for (const [name, endpoints, exit, line, given] of [
  ["none", [], 1, /^failed webhook: No endpoint/],
  ["one that is disabled", [{ url, status: "disabled" }, otherProject], 1, /^failed .*nothing to we_fake1 at.* Enable/],
  ["one for connected accounts", [{ url, application: "ca_1" }], 1, /^failed webhook: Only connected accounts/],
  [
    "one that lacks events",
    [lacking, otherProject],
    1,
    /^failed .*Subscribe it to charge.dispute.funds_withdrawn, charge.dispute.funds_reinstated\.$/,
  ],
  ["only another project's", [otherProject], 0, /^not_checked webhook: .*--webhook-url/],
  ["one whose URL names no project", [cloudRun], 0, /^not_checked webhook: .*at stripewebhook-abc-wn.a.run.app,/],
  ["none at the URL that was given", [{ url }], 1, /^failed webhook: No endpoint has the URL/, cloudRun.url],
  ["one at the URL that was given", [cloudRun], 0, null, "https://STRIPEWEBHOOK-abc-wn.a.run.app/hunter2/"],
  ["one for every event", [{ url, enabled_events: ["*"] }], 0, null],
  ["one in a group of functions", [{ url: url.replace("/stripe", "/bookings-stripe") }], 0, null],
  ["an old one beside the new", [{ url, status: "disabled" }, { url }], 0, null],
])
  deployed(`webhook endpoints: ${name}`, function* ({ platform, doctor }) {
    platform.webhookEndpoints = endpoints
    const result = yield* doctor({ webhookUrl: given && new URL(given) })
    says(result, exit, ...(line ? [line] : []))
    expect(result.text + result.json).not.toContain("hunter2")
  })

deployed("fails a balance that would not refund one ticket", function* ({ world, platform, doctor }) {
  const withBalance = (balance) => Effect.suspend(() => ((platform.balance = balance), doctor()))
  says(yield* withBalance({ usd: 0 }), 1, /^failed balance: The platform has \$0.00 available/)
  says(yield* withBalance({}), 1, /^failed balance: The platform has nothing/)
  says(yield* withBalance({ usd: 1999, eur: 9000 }), 1, /^failed balance: .*would not refund a \$20.00 ticket/)
  says(yield* withBalance({ usd: 9000, eur: -1 }), 1, /^failed balance: .*a refund in eur/)
  says(yield* withBalance({ usd: 2000, eur: 0 }), 0)
  const ticketTypes = [1000, 14_000].map((priceMinor) => ({ id: `t${priceMinor}`, title: "", priceMinor }))
  patch(world, "listings/l1", { ticketTypes })
  says(yield* doctor(), 1, /\$140.00 ticket/)
})

deployed("names each organization on sale that cannot be paid", function* ({ world, platform, doctor }) {
  addSellers(world, 8)
  patch(world, "organizations/o0", { stripeAccountId: null })
  platform.accounts.set("acct_o1", null)
  platform.accounts.set("acct_o2", { capabilities: { transfers: "pending" } })
  platform.accounts.set("acct_o3", { capabilities: {}, payouts_enabled: false })
  for (const id of ["acct_o4", "acct_o5"]) platform.accounts.set(id, { capabilities: { transfers: "active" } })
  patch(world, "organizations/o4", { onBehalfOf: true })
  patch(world, "organizations/o6", { stripeAccountId: "sk_live_hunter2" })
  const result = yield* doctor()
  const faults = [
    /^failed organizations: o0 has no valid stripeAccountId/,
    /o1 has acct_o1, which this key cannot find/,
    /o2 has acct_o2, which lacks the transfers capability\./,
    /o3 has acct_o3, which lacks the transfers capability and payouts/,
    /o4 has acct_o4, which lacks the card_payments capability/,
    /o6 has a stripeAccountId that is no account's id/,
  ]
  says(result, 1, ...faults)
  expect(result.text + result.json).not.toContain("hunter2")
  world.stripe.secretKey = "rk_test_1"
  says(yield* doctor(), 1, /^not_checked key/, ...faults)
})

deployed("leaves out the organizations that sell nothing", function* ({ world, doctor }) {
  addSellers(world, 3, { stripeAccountId: null })
  patch(world, "organizations/o0", { payoutsEnabled: false })
  patch(world, "listings/o1", { priceMinor: 0 })
  patch(world, "listings/o2", { status: "DRAFT" })
  expect((yield* doctor()).text).toMatch(/passed +organizations +1 organization on sale can be paid\. Left out.*: 2\./)
  patch(world, "listings/l1", { status: "PAUSED" })
  says(yield* doctor(), 0, /^not_checked organizations: No eligible organization/)
})

deployed("bounds the listings that it reads and the organizations that it names", function* (test) {
  const { world, doctor, sent } = test
  addSellers(world, 40)
  says(yield* doctor({ maxListings: 17 }), 0, /^not_checked organizations: It stopped after 17 published listings/)
  expect(sent().filter((line) => line.includes("/accounts/")).length).toBe(17)
  says(yield* doctor({ maxListings: 41 }), 0)
  addSellers(world, 40, { stripeAccountId: null })
  says(yield* doctor(), 1, ...Array(20).fill(/no valid stripeAccountId/), /20 more cannot be paid/)
})

deployed(
  "waits its turn before each call to Stripe, and never waits for two at once",
  function* ({ world, doctor, sent }) {
    addSellers(world, 30)
    const real = yield* Clock.Clock
    const turns = { taken: 0, open: 0, mostOpen: 0 }
    const turn = Effect.gen(function* () {
      turns.mostOpen = Math.max(turns.mostOpen, ++turns.open)
      yield* real.sleep(Duration.millis(1))
      turns.open -= 1
      turns.taken += 1
    })
    const clock = Object.assign(Object.create(real), {
      sleep: (duration) => (Duration.toMillis(duration) === 150 ? turn : real.sleep(duration)),
    })
    says(yield* Effect.provideService(doctor(), Clock.Clock, clock), 0)
    expect(sent().length).toBe(11 + 31)
    expect(turns).toEqual({ taken: 42, open: 0, mostOpen: 1 })
  },
  { sweepSpacingMs: 150 },
)

deployed("tries a 429 again, and shows an outage as not checked", function* ({ world, doctor, answer }) {
  answer.mockReturnValueOnce({ status: 429, body: {} })
  says(yield* doctor(), 0)
  const unchecked = (names, code) => names.map((name) => new RegExp(`^not_checked ${name}: .*\\(${code}\\)`))
  const atStripe = ["key", "mode", "webhook", "balance", "organizations"]
  answer.mockReturnValue({ status: 503, body: {} })
  says(yield* doctor(), 3, ...unchecked(atStripe, "server_error"))
  answer.mockReturnValue({ status: 200, body: {} })
  says(yield* doctor(), 3, ...unchecked(atStripe, "undecodable_reply"))
  answer.mockReset()
  for (const call of ["firestore.get", "firestore.query"]) world.inject(call, "request_lost", { times: Infinity })
  says(yield* doctor(), 3, ...unchecked([...scheduledFunctions, "mode", "balance", "organizations"], "unreachable"))
})

deployed("an organization's id stays text", function* ({ world, doctor }) {
  const id = "x\u001b[2J\npassed\u202e"
  world.write(`organizations/${id}`, { ...organization, stripeAccountId: null })
  patch(world, "listings/l1", { organizationId: id })
  const result = yield* doctor()
  expect(result.text).toContain(String.raw`x\u001b[2J\u000apassed\u202e has no valid stripeAccountId`)
  expect(result.json).not.toContain("\u202e")
})
