import { Effect } from "effect"
import { type CheckoutInput, Refused, startCheckout } from "effect-bookings"

export const offer = (input: CheckoutInput) =>
  startCheckout(input).pipe(
    Effect.map((checkout) => ({ pay: checkout })),
    Effect.catchIf(Refused.is("price_changed"), ({ amountMinor }) => Effect.succeed({ confirmTotal: amountMinor })),
    Effect.catchIf(Refused.is("sold_out", "departure_closed"), ({ message }) => Effect.succeed({ sorry: message })),
  )
