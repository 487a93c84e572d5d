import { Context, Effect, Layer, Redacted } from "effect"
import { Checkout, OrderInput, Quote, quoteCheckout, QuoteInput, startCheckout } from "effect-bookings"
import { errorsOf } from "effect-bookings/http"
import {
  HttpApi,
  HttpApiBuilder,
  HttpApiEndpoint,
  HttpApiError,
  HttpApiGroup,
  HttpApiMiddleware,
  HttpApiSecurity,
} from "effect/http-api"

export class CustomerId extends Context.Service<CustomerId, string>()("shop/CustomerId") {}

export class SignedIn extends HttpApiMiddleware.Service<SignedIn, { provides: CustomerId }>()("shop/SignedIn", {
  security: { bearer: HttpApiSecurity.bearer },
  error: HttpApiError.Unauthorized,
}) {}

export const Shop = HttpApi.make("shop").add(
  HttpApiGroup.make("tickets").add(
    HttpApiEndpoint.post("quote", "/quotes", { payload: QuoteInput, success: Quote, error: errorsOf("quoteCheckout") }),
    HttpApiEndpoint.post("buy", "/checkouts", {
      payload: OrderInput,
      success: Checkout,
      error: errorsOf("startCheckout"),
    }).middleware(SignedIn),
  ),
)

export const ticketsLayer = HttpApiBuilder.group(Shop, "tickets", (handlers) =>
  handlers.handleAll({
    quote: ({ payload }) => quoteCheckout(payload),
    buy: ({ payload }) => CustomerId.use((customerId) => startCheckout({ ...payload, customerId })),
  }),
)

/** `verify` is your own sign-in, such as Firebase Auth's `verifyIdToken`. It gives the user's id. */
export const signedInLayer = (verify: (token: string) => Effect.Effect<string, HttpApiError.Unauthorized>) =>
  Layer.succeed(SignedIn, {
    bearer: (endpoint, { credential }) =>
      Effect.provideServiceEffect(endpoint, CustomerId, verify(Redacted.value(credential))),
  })
