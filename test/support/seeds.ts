/**
 * Documents with only the fields that a host must write. `put(path, data)` stores one, in memory or on the emulator.
 */

export const seedCapture = async (put, stripe, id: string, { saga = {}, request = {}, intent = {} } = {}) => {
  const { id: paymentIntentId } = stripe.addIntent({
    amount: 2000,
    currency: "usd",
    status: "requires_capture",
    captureBefore: 4e12,
    ...intent,
  })
  await Promise.all([
    put(`paymentSagas/${id}`, { status: "AUTHORIZED", paymentIntentId, amountMinor: 2000, currency: "usd", ...saga }),
    put(`paymentCaptureRequests/${id}`, { sagaId: id, state: "REQUESTED", createdAt: new Date(0), ...request }),
  ])
  return paymentIntentId
}

export const organization = { verified: true, payoutsEnabled: true, stripeAccountId: "acct_1" }

export const listing = (fields = {}) => ({
  organizationId: "org",
  slug: "old-town",
  status: "PUBLISHED",
  version: 1,
  title: "Old Town Café Walk",
  summary: "Two hours on foot.",
  priceMinor: 2000,
  currency: "usd",
  timeZone: "America/New_York",
  ...fields,
})

export const departure = (fields = {}) => ({ startTime: "13:00", capacity: 5, held: 0, booked: 0, ...fields })

export const dateAfter = (at: number, days: number) => new Date(at + days * 86_400_000).toISOString().slice(0, 10)

/** A listing's `details` whose longest field path, from "details" on and through an array, has that many bytes. */
export const detailsWithPathOf = (bytes: number) => {
  const key = "字".repeat(150)
  const last = "k".repeat(bytes - Buffer.byteLength(`details.${key}.${key}.${key}.`))
  return { [key]: [{ [key]: { [key]: { [last]: 1 } } }] }
}
