/** What a visitor is told when something is refused or fails. Each sentence says what they can do next. */
import type { RefusalReason } from "effect-bookings/browser"

/** A callable's error has its reason in `details`. The errors of the SDKs and of the fake Stripe have only a code. */
export interface Failure {
  readonly code?: string
  readonly details?: { readonly reason?: string; readonly field?: string }
}

/** A failure whose message was written for the visitor, as Stripe's are for a card. */
export class Explained extends Error {}

const offSale = "This tour is not on sale at the moment. Please choose another."
const cannotBePaid = "This tour cannot take payments at the moment. You have not been charged, so please try later."
const startAgain = "That attempt has ended, and you have not been charged. Please book again."
const noConnection = "We could not get an answer. Check your connection and try again, which is safe to do."
const signInAgain = "Sign-in did not finish. Allow pop-ups for this site, and try again."

const byReason: Partial<Record<RefusalReason | "too_late_to_move", string>> = {
  sold_out: "There are too few seats left for your party. Choose another departure, or book fewer tickets.",
  departure_closed: "That departure is no longer on sale. Please choose another.",
  departure_not_found: "That departure is no longer on sale. Please choose another.",
  departure_left: "This tour has already left, so the booking cannot be changed here. Please contact us.",
  party_size: "That departure does not take a party like yours. Please choose another.",
  unaccompanied: "Some of your tickets cannot travel alone on that departure. Please choose another.",
  invalid_input: "Choose at least one ticket that takes a seat. If you have, reload the page for the current tickets.",
  price_changed: "The price has just changed. Check the new total, and book again if it suits you.",
  nothing_to_pay: "The price has just changed. Check the new total, and book again if it suits you.",
  payment_required: "That departure costs more than you paid. Choose one that costs no more, or cancel and book again.",
  too_many_holds: "You have held seats on this tour without paying for too long today. Please try again tomorrow.",
  too_late_to_move: "A booking can be moved only until 24 hours before it starts. You can still cancel it.",
  checkout_closed: startAgain,
  key_reused: startAgain,
  listing_not_found: offSale,
  listing_not_published: offSale,
  organization_ineligible: offSale,
  organization_unconnected: cannotBePaid,
  request_rejected: cannotBePaid,
  fee_not_set: cannotBePaid,
  disputed: "Your bank is disputing this payment, so we cannot refund it. Please contact us about the booking.",
  refund_unexplained: "We are checking an earlier refund of this booking. Please contact us to cancel it.",
  not_applicable: "This booking has changed meanwhile. Close this, and look at how it stands now.",
}

const byCode: Readonly<Record<string, string>> = {
  unavailable: noConnection,
  "functions/unavailable": noConnection,
  "functions/deadline-exceeded": noConnection,
  // The SDK gives this code for a lost connection too.
  "functions/internal": noConnection,
  "auth/network-request-failed": noConnection,
  "auth/popup-blocked": signInAgain,
  "auth/popup-closed-by-user": signInAgain,
  "functions/unauthenticated": "You have been signed out. Sign in, and try again.",
  "functions/permission-denied": "This booking is not in your account. Sign in with the account that made it.",
  card_declined: "Your card was declined, and has not been charged. Please try another card.",
  payment_intent_unexpected_state: "This payment has already been made or has expired. This page will soon say which.",
}

export const reasonOf = (error: unknown): string | undefined => (error as Failure).details?.reason

export const sentenceFor = (error: unknown): string => {
  if (error instanceof Explained) return error.message
  const [reason, { code = "unknown" }] = [reasonOf(error), error as Failure]
  const sentence = byReason[reason as RefusalReason] ?? byCode[code]
  if (sentence === undefined) console.error(error)
  return sentence ?? `Something went wrong on our side. Try again later, or contact us and quote “${reason ?? code}”.`
}
