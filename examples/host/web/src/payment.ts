/** Paying for a checkout: with Stripe's Payment Element if the page has a publishable key, and otherwise at the fake. */
import { loadStripe } from "@stripe/stripe-js/pure"
import type { OrderInput } from "effect-bookings/browser"
import { el, form } from "./dom.ts"
import { price } from "./format.ts"
import { Explained } from "./refusals.ts"
import { checkOut, type Payable } from "./server.ts"

/** The same order gives the same checkout, so the form survives a reload without its client secret being stored. */
export const rememberOrder = (sagaId: string, order: OrderInput): void =>
  sessionStorage.setItem(sagaId, JSON.stringify(order))

export const unpaidOrder = (sagaId: string): OrderInput | null => JSON.parse(sessionStorage.getItem(sagaId) ?? "null")

interface CardField {
  readonly element: HTMLElement
  readonly authorise: () => Promise<void>
}

const paymentElement = async (publishableKey: string, { clientSecret }: Payable): Promise<CardField> => {
  const stripe = await loadStripe(publishableKey).catch(() => null)
  if (stripe === null) throw new Explained("The card form could not be loaded. Check your connection, and try again.")
  const [element, elements] = [el("div"), stripe.elements({ clientSecret })]
  // Stripe mounts only into an element that is on the page, which this one is by the next frame.
  requestAnimationFrame(() => element.isConnected && elements.create("payment").mount(element))
  const authorise = async (): Promise<void> => {
    const confirmParams = { return_url: location.href }
    const { error } = await stripe.confirmPayment({ elements, confirmParams, redirect: "if_required" })
    if (error === undefined) return
    const isForVisitor = error.type === "card_error" || error.type === "validation_error"
    throw isForVisitor ? new Explained(error.message) : error
  }
  return { element, authorise }
}

const testCards = {
  pm_card_visa: "Visa, which pays",
  pm_card_chargeDeclined: "A card that is declined",
  pm_card_riskLevelElevated: "A card that is held for review",
  pm_card_refundFail: "A card whose refunds fail",
}

const testCardField = ({ paymentIntentId, clientSecret }: Payable): CardField => {
  const card = el("select", {}, ...Object.entries(testCards).map(([id, title]) => new Option(title, id)))
  const authorise = async (): Promise<void> => {
    const url = `${import.meta.env["VITE_FAKE_STRIPE_URL"]}/v1/payment_intents/${paymentIntentId}/confirm`
    const body = new URLSearchParams({ client_secret: clientSecret, payment_method: card.value })
    const response = await fetch(url, { method: "POST", body }).catch(() => Promise.reject({ code: "unavailable" }))
    if (!response.ok) throw (await response.json()).error
  }
  return { element: el("label", { className: "field" }, "Test card", card), authorise }
}

export const paymentForm = async (order: OrderInput, onAuthorised: () => void): Promise<HTMLElement> => {
  const checkout = await checkOut(order)
  const publishableKey: string | undefined = import.meta.env["VITE_STRIPE_PUBLISHABLE_KEY"]?.trim()
  const card = publishableKey ? await paymentElement(publishableKey, checkout) : testCardField(checkout)
  const until = new Date(checkout.expiresAt).toLocaleTimeString("en", { timeStyle: "short" })
  const submit = el("button", {}, `Pay ${price(checkout.amountMinor, checkout.currency)}`)
  return form([card.element, el("small", {}, `Your seats are held until ${until}.`)], submit, async () => {
    await card.authorise()
    sessionStorage.removeItem(checkout.sagaId)
    onAuthorised()
  })
}
