/** A departure with 200 paid bookings is canceled with the command, and the built functions finish the work. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, it, onTestFinished, vi } from "@effect/vitest"
import { deployedProject, postWebhook, project, servedStripe } from "../support/emulator.ts"
import { exec } from "../support/process.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const stripe = servedStripe()
const count = 200

/** Stores a confirmed booking of one seat, and gives the intent that paid for it. */
const seedBooking = async (put, id: string, listingId: string, date: string) => {
  const seats = { listingId, date, startTime: "13:00", quantity: 1 }
  const price = { amountMinor: 2000, currency: "usd" }
  const paid = { amount: 2000, currency: "usd", status: "succeeded", received: 2000, fee: 200, destination: "acct_1" }
  const intent = stripe.addIntent(paid)
  await put(`paymentSagas/${id}`, { ...price, status: "CAPTURED", paymentIntentId: intent.id, nextCheckAt: null })
  await put(`holds/${id}`, { ...seats, status: "BOOKED", expiresAt: new Date(0) })
  await put(`bookings/${id}`, { ...seats, ...price, status: "CONFIRMED", customerId: id, organizationId: "org" })
  await put(`fees/${id}`, { amountMinor: 200, currency: "usd", organizationId: "org", createdAt: new Date(0) })
  return intent
}

const seed = async ({ database }, date: string) => {
  const writer = database.bulkWriter()
  const put = (path: string, data) => void writer.set(database.doc(path), data)
  put("organizations/org", organization)
  put("listings/storm", listing({ slug: "storm" }))
  put(`listings/storm/availability/${date}`, { date, departures: [departure({ capacity: count, booked: count })] })
  for (let index = 0; index < count; index++) await seedBooking(put, `storm-${index}`, "storm", date)
  await writer.close()
}

/** One run of the built `paymentsReconcile`, in a process of its own. The emulator fires no schedules. */
const sweepScript = 'await (await import("./functions/lib/index.js")).paymentsReconcile.run({}); process.exit()'

it("200 paid bookings get one whole refund each, through an outage and a killed worker, inside Stripe's rate limit", async () => {
  const store = project()
  const date = dateAfter(Date.now(), 5)
  await seed(store, date)
  const env = {
    ...process.env,
    ...store.env,
    GCLOUD_PROJECT: store.projectId,
    FIREBASE_CONFIG: JSON.stringify({ projectId: store.projectId }),
  }
  const command = [
    "dist/bin/main.js",
    "cancel-departure",
    "storm",
    date,
    "1pm",
    "--project",
    store.projectId,
    "--reason",
    "Storm",
  ]
  const refunded = () => stripe.intents().filter((intent) => intent.refunded > 0).length
  const arrivals = []
  const handle = stripe.handle.bind(stripe)
  vi.spyOn(stripe, "handle").mockImplementation((request) => {
    arrivals.push({ at: performance.now(), operation: request.operation })
    return handle(request)
  })

  // The command starts the work, and is killed part of the way through an outage in which some refunds apply unseen.
  const operator = spawn(process.execPath, command, { env, stdio: "ignore" })
  await vi.waitFor(() => expect(refunded()).toBeGreaterThan(5), { timeout: 90_000 })
  stripe.failNext("refund", { status: 500, applied: true, stored: true }, 4)
  await sleep(2000)
  for (const operation of ["retrieve", "refund", "reverse"]) stripe.failNext(operation, { status: 503 }, Infinity)
  await sleep(4000)
  operator.kill("SIGKILL")
  await once(operator, "exit")
  stripe.heal()
  expect(refunded()).toBeLessThan(count / 2)

  // An attempt that failed is not due again for two minutes, so the sweep is run until nothing is left.
  const sagas = store.database.collection("paymentSagas")
  const unfinished = async () => (await sagas.where("nextCheckAt", ">", new Date(0)).count().get()).data().count
  for (let sweeps = 0; sweeps < 20 && (await unfinished()) > 0; sweeps++) {
    expect(
      (await exec(process.execPath, ["--input-type=module", "-e", sweepScript], { env, timeout: 240_000 })).code,
    ).toBe(0)
    if ((await unfinished()) > 0) await sleep(8000)
  }

  const books = stripe.intents().map(({ refunds, transfer, feeRefunded }) => ({
    refunds: refunds.map(({ amount }) => amount),
    reversed: transfer.reversed,
    feeRefunded,
  }))
  expect(books).toEqual(Array(count).fill({ refunds: [2000], reversed: 2000, feeRefunded: 200 }))
  const busiestSecondOf = (calls) =>
    Math.max(...calls.map((from) => calls.filter(({ at }) => at >= from.at && at < from.at + 1000).length))
  const inAll = busiestSecondOf(arrivals)
  const onEndpoint = Math.max(
    ...Object.values(Object.groupBy(arrivals, ({ operation }) => operation)).map(busiestSecondOf),
  )
  console.info(
    `${arrivals.length} calls to Stripe. The busiest second had ${onEndpoint} on one endpoint, and ${inAll} in all`,
  )
  expect(onEndpoint).toBeLessThanOrEqual(25)
  expect(inAll).toBeLessThanOrEqual(100)
  expect((await exec(process.execPath, command, { env })).stdout).toContain(
    "200 checkouts. Stripe has refunded $4,000.00 (400000 minor units) to them in all. Nothing is left",
  )
  expect(await store.list("paymentIncidents")).toEqual([])
}, 480_000)

it("the refund, cancel-booking and recover commands move money once, and a webhook over HTTP records a failure", async () => {
  const store = project({ projectId: deployedProject })
  onTestFinished(store.clear)
  const date = dateAfter(Date.now(), 6)
  await store.put("listings/commands", listing({ slug: "commands", status: "DRAFT" }))
  await store.put(`listings/commands/availability/${date}`, { date, departures: [departure({ booked: 1 })] })
  const intent = await seedBooking(store.put, "b1", "commands", date)
  const run = (...words) =>
    exec(process.execPath, ["dist/bin/main.js", ...words, "--project", deployedProject], {
      env: { ...process.env, ...store.env },
    })

  expect(await run("refund", "b1", "5.00")).toMatchObject({ code: 2, stderr: expect.stringContaining("minor units") })
  expect((await run("refund", "b1", "45", "--dry-run")).stdout).toContain("It would refund $0.45")
  expect(await run("refund", "b1", "500")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Stripe has the refund of $5.00"),
  })
  expect((await run("refund", "b1", " 500")).stdout).toContain("done already")
  stripe.refund(intent.id, 300, { reverseTransfer: false })
  expect((await run("recover", "b1")).code).toBe(0)
  expect(
    (await run("cancel-booking", "b1", "--cause", "Customer", "--refund", "all", "--borne-by", "platform")).stdout,
  ).toContain("CANCELED")
  expect(intent.refunds.map(({ amount }) => amount)).toEqual([500, 300, 1200])
  expect(intent.transfer.reversed).toBe(800)

  stripe.failRefund(intent.id)
  expect(await postWebhook(stripe.sign(stripe.events.pop()))).toBe(200)
  expect((await run("inspect", intent.id)).stdout).toContain("A refund has failed")

  const [{ key }] = JSON.parse((await run("inspect", "b1", "--json")).stdout).problems
  expect(await run("accept", "b1")).toMatchObject({ code: 2, stderr: expect.stringContaining("paid_elsewhere") })
  expect((await run("accept", "b1", "--problem", key, "--as", "paid_elsewhere")).code).toBe(0)
  expect(JSON.parse((await run("inspect", "b1", "--json")).stdout).problems).toEqual([])
})
