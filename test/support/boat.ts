import { publishedTour } from "../../src/testing.ts"

export const ticketTypes = [
  { id: "adult", title: "Adult", priceMinor: 4500 },
  { id: "child", title: "Child", priceMinor: 2000 },
  { id: "infant", title: "Infant", priceMinor: 0, seats: 0 },
  { id: "boat", title: "The whole boat", priceMinor: 50_000, seats: 14 },
]

/** A published tour with those tickets, on a boat with 14 seats. */
export const boat = (options = {}) => publishedTour({ ticketTypes, capacity: 14, ...options })

export const order = (tour, tickets, customerId = "customer") => ({ ...tour, key: "k", customerId, tickets })
