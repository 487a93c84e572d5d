/** Round trips and documents, counted at the SDK. The figures in the docs are these. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { metered } from "../../bench/meter.js"
import {
  answerStripeWebhook,
  capturePayment,
  projectOutboxEvent,
  reconcilePayments,
  redriveCaptures,
  startCheckout,
  sweepCatalog,
} from "../../src/index.ts"
import { project, servedStripe } from "../support/emulator.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const stripe = servedStripe()
const today = dateAfter(Date.now(), 0)

const withTour = async () => {
  const store = project()
  const dates = Array.from({ length: 366 }, (_, days) => dateAfter(Date.now(), days))
  const batch = store.database.batch()
  for (const date of dates)
    batch.set(store.database.doc(`listings/l1/availability/${date}`), {
      date,
      departures: [departure({ closed: date === today })],
    })
  await Promise.all([
    batch.commit(),
    store.put("organizations/org", organization),
    store.put("listings/l1", listing({ timeZone: "UTC" })),
  ])

  const cost = async (program) => {
    const before = stripe.requests.length
    return { ...(await metered(() => store.run(program))), stripe: stripe.requests.length - before }
  }
  const event = async (id: string, type: string) => {
    const row = { type, payload: { listingId: "l1", slug: "old-town" }, createdAt: new Date(Date.now() - 600_000) }
    await store.put(`outbox/${id}`, row)
    return cost(projectOutboxEvent({ id, ...row }))
  }
  return { ...store, cost, event, dates }
}

it("a publication and each step of a booking cost what the docs say", async () => {
  const { cost, event, list, dates } = await withTour()
  const webhook = () => cost(answerStripeWebhook(stripe.sign(stripe.events.pop())))
  expect(await event("e1", "listing.published")).toEqual({ trips: 4, reads: 374, writes: 4, stripe: 0 })

  const seen = new Set(["e1"])
  const refreshes = async () => {
    const rows = (await list("outbox")).filter(
      ({ id, type }) => type.startsWith("listing.") && !seen.has(id) && seen.add(id),
    )
    return Promise.all(rows.map((row) => cost(projectOutboxEvent(row))))
  }
  const book = async (date: string) => {
    const checkout = await cost(
      startCheckout({ key: date, customerId: date, listingId: "l1", date, startTime: "13:00", quantity: 1 }),
    )
    const afterHold = await refreshes()
    const { id, paymentIntentId } = (await list("paymentSagas")).find(({ status }) => status === "PENDING")
    stripe.authorize(paymentIntentId)
    const steps = {
      checkout,
      authorised: await webhook(),
      capture: await cost(capturePayment(id)),
      succeeded: await webhook(),
    }
    return { ...steps, refreshes: [...afterHold, ...(await refreshes())] }
  }
  const shown = {
    checkout: { trips: 4, reads: 10, writes: 8, stripe: 1 },
    authorised: { trips: 2, reads: 6, writes: 5, stripe: 1 },
    capture: { trips: 3, reads: 2, writes: 5, stripe: 2 },
    succeeded: { trips: 3, reads: 13, writes: 9, stripe: 0 },
    refreshes: [{ trips: 3, reads: 15, writes: 8, stripe: 0 }],
  }
  const both = { shown: await book(dates[1]), later: await book(dates[9]) }
  expect(both).toEqual({ shown, later: { ...shown, refreshes: [] } })

  const again = { key: "again", customerId: dates[9], listingId: "l1", date: dates[9], startTime: "13:00", quantity: 1 }
  expect(await cost(startCheckout(again))).toEqual({ trips: 5, reads: 16, writes: 8, stripe: 1 })
})

it("idle sweeps read three documents and write none, however many rows are stored", async () => {
  const { cost, event, run } = await withTour()
  const sweeps = Effect.all([sweepCatalog, redriveCaptures, reconcilePayments])
  for (const rows of [1, 30]) {
    for (let index = 0; index < rows; index++) await event(`e${rows}-${index}`, "listing.refresh_requested")
    await run(sweeps)
    expect(await cost(sweeps)).toEqual({ trips: 11, reads: 3, writes: 0, stripe: 1 })
  }
})
