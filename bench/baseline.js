// The same happy paths by hand: plain firebase-admin and stripe, default runTransaction, reads in sequence.
// It writes the same documents, and handles no failure. Like the product, it loads Stripe only for a payment.
import { initializeApp } from "firebase-admin/app"
import { FieldValue, getFirestore } from "firebase-admin/firestore"
import { onDocumentCreated } from "firebase-functions/v2/firestore"

initializeApp()
const db = getFirestore()

let client
const stripe = () => {
  const { hostname, port } = new URL(process.env.STRIPE_API_URL)
  const options = { host: hostname, port, protocol: "http", telemetry: false }
  return (client ??= import("stripe").then(({ default: Stripe }) => new Stripe(process.env.STRIPE_SECRET_KEY, options)))
}

export const paymentsCaptureOnRequest = onDocumentCreated("paymentCaptureRequests/{id}", async ({ params }) => {
  const requestRef = db.doc(`paymentCaptureRequests/${params.id}`)
  const request = (await requestRef.get()).data()
  if (request.state !== "REQUESTED") return
  const sagaRef = db.doc(`paymentSagas/${request.sagaId}`)
  const { status, paymentIntentId } = (await sagaRef.get()).data()
  const { paymentIntents } = await stripe()
  if (status !== "AUTHORIZED" || (await paymentIntents.retrieve(paymentIntentId)).status !== "requires_capture") return

  const token = await db.runTransaction(async (transaction) => {
    const saga = (await transaction.get(sagaRef)).data()
    if (saga.lease?.expiresAt.toMillis() > Date.now()) throw new Error("busy")
    const fencingToken = (saga.fencingToken ?? 0) + 1
    transaction.update(sagaRef, {
      status: "RUNNING",
      fencingToken,
      lease: { owner: "me", expiresAt: new Date(Date.now() + 90_000) },
    })
    transaction.update(requestRef, { attempts: FieldValue.increment(1) })
    return fencingToken
  })
  await paymentIntents.capture(paymentIntentId, {}, { idempotencyKey: `${request.sagaId}:CAPTURE` })
  await db.runTransaction(async (transaction) => {
    if ((await transaction.get(sagaRef)).get("fencingToken") !== token) return
    transaction.update(sagaRef, { status: "CAPTURED", lease: null, "steps.CAPTURE": { completedAt: new Date() } })
    transaction.update(requestRef, { state: "CAPTURED", outcome: "CAPTURED" })
  })
})

const offsetMs = (at, timeZone) => Date.parse(`${new Date(at).toLocaleString("sv", { timeZone })}Z`) - at

export const catalogProjectOnOutbox = onDocumentCreated("outbox/{id}", ({ params }) =>
  db.runTransaction(async (transaction) => {
    const { listingId, slug } = (await transaction.get(db.doc(`outbox/${params.id}`))).get("payload")
    const receipt = await transaction.get(db.doc(`catalogProjections/${params.id}`))
    if (receipt.exists) return
    const listing = (await transaction.get(db.doc(`listings/${listingId}`))).data()
    const organization = (await transaction.get(db.doc(`organizations/${listing.organizationId}`))).data()
    const experience = await transaction.get(db.doc(`experiences/${slug}`))
    const today = new Date().toLocaleDateString("sv", { timeZone: listing.timeZone })
    const days = await transaction.get(
      db.collection(`listings/${listingId}/availability`).where("date", ">=", today).limit(366),
    )

    const departures = days.docs.flatMap((day) => day.get("departures").map((each) => ({ ...each, date: day.id })))
    if (
      listing.status !== "PUBLISHED" ||
      !organization.verified ||
      departures.some((each) => each.held + each.booked > each.capacity)
    )
      return
    const { date, startTime, capacity, held, booked } = departures.find(
      (each) => each.held + each.booked < each.capacity,
    )
    const local = Date.parse(`${date}T${startTime}Z`)
    const startsAt = new Date(local - offsetMs(local, listing.timeZone))
    const shown = {
      availability: (held + booked) * 2 > capacity ? "LIMITED" : "AVAILABLE",
      serviceDate: date,
      startsAt,
    }
    const { title, summary, priceMinor, currency } = listing
    const keywords = `${title} ${summary}`.toLowerCase().split(/\W+/)

    const remainingCapacity = capacity - held - booked
    transaction.set(experience.ref, {
      ...listing,
      ...shown,
      listingId,
      remainingCapacity,
      bookableUntil: startsAt,
      projectedAt: new Date(),
    })
    transaction.set(db.doc(`searchProjection/${slug}`), {
      slug,
      title,
      summary,
      keywords,
      soldOut: shown.availability === "SOLD_OUT",
      priceMinor,
      currency,
      ...shown,
    })
    transaction.create(receipt.ref, { outcome: "PROJECTED", reason: null, createdAt: new Date() })
    transaction.create(db.collection("audit").doc(), {
      action: "catalogProject",
      outboxId: params.id,
      createdAt: new Date(),
    })
  }),
)

export const startCheckout = async ({ key, customerId, ...seats }) => {
  const id = `${customerId}-${key}`
  const { amount, currency, destination } = await db.runTransaction(async (transaction) => {
    if ((await transaction.get(db.doc(`paymentSagas/${id}`))).exists) throw new Error("key_reused")
    const listing = (await transaction.get(db.doc(`listings/${seats.listingId}`))).data()
    const organization = (await transaction.get(db.doc(`organizations/${listing.organizationId}`))).data()
    const day = await transaction.get(db.doc(`listings/${seats.listingId}/availability/${seats.date}`))
    const { departures } = day.data()
    const departure = departures.find(({ startTime }) => startTime === seats.startTime)
    if (departure.held + departure.booked + seats.quantity > departure.capacity) throw new Error("sold_out")
    departure.held += seats.quantity

    const price = { amountMinor: listing.priceMinor * seats.quantity, currency: listing.currency }
    transaction.update(day.ref, { departures })
    transaction.create(db.doc(`paymentSagas/${id}`), { status: "PENDING", paymentIntentId: null, ...price })
    transaction.create(db.doc(`holds/${id}`), { ...seats, status: "HELD", expiresAt: new Date(Date.now() + 900_000) })
    transaction.create(db.doc(`bookings/${id}`), { ...seats, ...price, status: "PENDING", customerId })
    transaction.create(db.collection("outbox").doc(), {
      type: "listing.refresh_requested",
      payload: { listingId: seats.listingId, slug: listing.slug },
    })
    return { amount: price.amountMinor, currency: price.currency, destination: organization.stripeAccountId }
  })
  const parameters = {
    amount,
    currency,
    capture_method: "manual",
    transfer_data: { destination },
    metadata: { sagaId: id },
  }
  const intent = await (await stripe()).paymentIntents.create(parameters, { idempotencyKey: `${id}:CREATE` })
  await db.doc(`paymentSagas/${id}`).update({ paymentIntentId: intent.id })
}
