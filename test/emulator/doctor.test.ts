/** The built `doctor` on the emulator, and the queries with which it tries each index. */
import { afterEach, expect, it, vi } from "@effect/vitest"
import { Logger } from "effect"
import { Query } from "firebase-admin/firestore"
import { checkIndexes } from "../../src/entry/cli/doctor/indexes.ts"
import { neededIndexes } from "../../src/entry/cli/doctor/queries.ts"
import { makeFunctions } from "../../src/firebase.ts"
import { recordDeployment } from "../../src/programs/operator/deployment.ts"
import { indexesNeeded, project, servedStripe } from "../support/emulator.ts"
import { command, terminal } from "../support/process.ts"
import { listing, organization } from "../support/seeds.ts"

const stripe = servedStripe()
afterEach(() => vi.restoreAllMocks())

const onSale = async () => {
  const store = project()
  await Promise.all([store.put("organizations/org", organization), store.put("listings/l1", listing())])
  await store.run(recordDeployment)
  return store
}

const statuses = ({ stdout }) => Object.fromEntries(JSON.parse(stdout).lines.map((line) => [line.check, line.status]))

it("is clean for a local project on the default fake, and passes nothing that the emulator cannot show", async () => {
  const { withKey, withoutKey } = terminal(await onSale())
  const result = await withKey("doctor", "--json")
  expect(result).toMatchObject({ code: 0, stderr: "" })
  expect(statuses(result)).toEqual({
    indexes: "not_checked",
    paymentsCaptureRedrive: "not_checked",
    paymentsReconcile: "not_checked",
    catalogSweep: "not_checked",
    fee: "passed",
    key: "passed",
    mode: "passed",
    webhook: "passed",
    balance: "passed",
    organizations: "passed",
  })
  expect(await withoutKey("doctor")).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(
      /not checked +key .*STRIPE_SECRET_KEY[^]*emulator: 1 passed, 0 failed, 9 not checked/,
    ),
  })
})

it("fails a fee that the functions lack, whatever this shell has, and an endpoint that is not there", async () => {
  const store = await onSale()
  await store.put("effectBookingsDeployments/paymentSagas", { namespace: "n", collections: {}, policy: {} })
  const { code, stdout } = await terminal(store).withKey("doctor", "--webhook-url", " example.com/hooks ")
  expect(code).toBe(1)
  expect(stdout.match(/^FAILED.*/gm)).toEqual([
    expect.stringMatching(/fee +No fee is stated.*PLATFORM_FEE_BPS/),
    expect.stringMatching(/webhook +No endpoint has the URL/),
  ])
})

it("examines a project that is still empty, and another database", async () => {
  const store = project({ database: "tours" })
  const env = { ...store.env, FIRESTORE_EMULATOR_HOST: process.env.FIRESTORE_EMULATOR_HOST }
  const doctor = () => command(["doctor", "--json", "--project", store.projectId, "--database", "tours"], env)
  expect(statuses(await doctor())).toMatchObject({ fee: "not_checked", key: "passed", organizations: "not_checked" })
  await Promise.all([store.put("organizations/org", organization), store.put("listings/l1", listing())])
  stripe.platform.accounts.set("acct_1", { payouts_enabled: false })
  expect(statuses(await doctor())).toMatchObject({ organizations: "failed" })
  stripe.platform.accounts.clear()
})

const tryIndexes = (store, needed?) => store.run(checkIndexes({ isEmulator: false }, store.database, needed))

it("tries each composite index with a query that needs exactly that one", async () => {
  const field = (fieldPath, order = "ASCENDING") => ({ fieldPath, order })
  const keywords = { fieldPath: "keywords", arrayConfig: "CONTAINS" }
  const otherShapes = [
    { collectionGroup: "a", queryScope: "COLLECTION", fields: [field("z"), field("y", "DESCENDING")] },
    { collectionGroup: "b", queryScope: "COLLECTION", fields: [keywords, field("z"), field("y")] },
    { collectionGroup: "c", queryScope: "COLLECTION_GROUP", fields: [field("z"), field("y")] },
  ]
  const all = [...neededIndexes, ...otherShapes]
  const store = project({ checkIndexes: false })
  expect(await tryIndexes(store, all)).toMatchObject([{ status: "passed" }])
  const composite = all
    .filter(({ fields }) => fields.length > 1)
    .map(({ collectionGroup, fields }) =>
      [
        collectionGroup,
        ...fields.map(({ fieldPath, order, arrayConfig }) => `${fieldPath} ${order ?? arrayConfig}`),
      ].join(", "),
    )
  expect((await indexesNeeded(store.projectId)).toSorted()).toEqual(composite.toSorted())
})

/** The emulator serves any query, so those on the collections named are refused here, with production's codes. */
const refusing = (errors) => {
  const get = Object.getOwnPropertyDescriptor(Query.prototype, "get").value
  vi.spyOn(Query.prototype, "get").mockImplementation(function () {
    const [code, message] = errors[this._queryOptions.collectionId] ?? []
    return code === undefined ? get.call(this) : Promise.reject(Object.assign(new Error(message), { code }))
  })
}

it("fails an index that is missing, exempt or being built, under the deployment's names", async () => {
  refusing({
    tourOutbox: [9, "The query requires an index. You can create it here"],
    audit: [9, ""],
    checkoutHolders: [9, "The query requires an index. That index is currently building and cannot be used yet."],
  })
  const verdicts = await tryIndexes(project({ collections: { outbox: "tourOutbox" }, checkIndexes: false }))
  expect(verdicts.map(({ status, detail, remedy }) => `${status}: ${detail} ${remedy}`)).toEqual([
    expect.stringMatching(/^failed: tourOutbox \(type, createdAt\) is missing\. Add it/),
    expect.stringMatching(/^failed: audit \(sagaId\) is missing\. Remove the fieldOverrides entry/),
    expect.stringMatching(/^failed: checkoutHolders \(forgetAt\) is still being built/),
  ])
})

it("does not pass the indexes when one query is denied", async () => {
  refusing({ audit: [7, "Missing or insufficient permissions"] })
  expect(await tryIndexes(project())).toMatchObject([{ status: "not_checked", code: "denied" }])
})

it("passes a sweep that has finished, and not one that ran and failed", async () => {
  const store = await onSale()
  const { catalogSweep } = makeFunctions({ app: store.app, layer: Logger.layer([]) })
  const afterSweep = async () => {
    await catalogSweep.run({})
    return statuses(await terminal(store).withoutKey("doctor", "--json")).catalogSweep
  }
  refusing({ outbox: [9, "The query requires an index"] })
  expect(await afterSweep()).toBe("not_checked")
  vi.restoreAllMocks()
  expect(await afterSweep()).toBe("passed")
})
