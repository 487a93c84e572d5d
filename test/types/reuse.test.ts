/** What the compiler tells someone who calls the programs from their own Effect code. */
import { readFileSync } from "node:fs"
import { beforeAll, expect, it } from "@effect/vitest"
import { compile } from "../support/compile.ts"

const prelude = `
import { Effect, Schema } from "effect"
import { HttpApi, HttpApiBuilder, HttpApiEndpoint, HttpApiGroup } from "effect/http-api"
import { errorsOf } from "../../src/http.ts"
import * as B from "../../src/index.ts"
import { Refused } from "../../src/index.ts"
declare const input: B.CheckoutInput, order: B.OrderInput, refund: B.RefundBookingInput, draft: B.ListingCreateInput
declare const unknown: unknown, anyReason: B.RefusalReason
type Same<A, B> = [A, B] extends [B, A] ? true : false
const buy = B.startCheckout(input)
const shop = HttpApi.make("shop").add(HttpApiGroup.make("shop").add(
  HttpApiEndpoint.post("quote", "/quote", { payload: B.OrderInput, error: errorsOf("quoteCheckout") }),
  HttpApiEndpoint.post("buy", "/buy", { payload: B.OrderInput, error: errorsOf("startCheckout") }),
  HttpApiEndpoint.get("booking", "/booking", { success: Schema.NullOr(B.Booking), error: errorsOf("findDocument") }),
))
`

/** Each must compile, apart from the lines that it says must not. */
const cases = {
  "a handled reason leaves the error type, and the others stay": `
    const rest = buy.pipe(Effect.catchIf(Refused.is("sold_out"), () => Effect.void))
    true satisfies Same<Effect.Error<typeof rest>, Exclude<Effect.Error<typeof buy>, { reason: "sold_out" }>>
    Effect.catchTag(rest, "Refused", ({ reason }) => Effect.succeed(reason === "party_size"))
    // @ts-expect-error
    Effect.catchTag(rest, "Refused", ({ reason }) => Effect.succeed(reason === "sold_out"))`,
  "handling every reason leaves no refusal": `
    const rest = Effect.catchIf(B.listingCreate(draft), Refused.is("invalid_input", "listing_exists"), () => Effect.void)
    true satisfies Same<Effect.Error<typeof rest>, B.StoreUnavailable>`,
  "a reason that the program cannot give does not keep the others in the error type": `
    const rest = B.listingCreate(draft).pipe(Effect.catchIf(Refused.is("invalid_input", "sold_out"), () => Effect.void))
    true satisfies Same<Effect.Error<typeof rest>, Refused<"listing_exists"> | B.StoreUnavailable>`,
  "amountMinor is a number for the reasons that have one": `
    buy.pipe(Effect.catchIf(Refused.is("price_changed"), (error) => Effect.succeed(error.amountMinor satisfies number)))
    Effect.catchIf(B.refundBooking(refund), Refused.is("refund_too_large"), (error) => Effect.succeed(error.amountMinor satisfies number))
    if (Refused.is("price_changed")(unknown)) unknown.amountMinor satisfies number
    // @ts-expect-error
    buy.pipe(Effect.catchIf(Refused.is("sold_out"), (error) => Effect.succeed(error.amountMinor satisfies number)))`,
  "Refused is still a class, a schema and a type": `
    new Refused({ reason: "sold_out" }) satisfies Refused<"sold_out" | "party_size">
    new Refused({ reason: "price_changed" }) satisfies Error
    new Refused({ reason: anyReason }) satisfies Refused
    if (unknown instanceof Refused) true satisfies Same<typeof unknown, Refused>
    true satisfies Same<typeof Refused.Type, Refused>
    true satisfies Same<Refused<"sold_out" | "party_size">["reason"], "sold_out" | "party_size">
    Effect.catchTag(B.listingCreate(draft), "Refused", () => Effect.void) satisfies Effect.Effect<unknown, B.StoreUnavailable, B.Firestore>`,
  "an endpoint has exactly its program's errors": `
    const errors = errorsOf("startCheckout")
    true satisfies Same<(typeof errors)[number]["Type"], Effect.Error<typeof buy>>
    HttpApiBuilder.group(shop, "shop", (handlers) => handlers.handleAll({
      buy: () => Effect.asVoid(buy),
      // @ts-expect-error
      quote: () => Effect.asVoid(buy),
      booking: () => Effect.succeed(null),
    }))`,
  "an order is a checkout's input without its customer": `
    true satisfies Same<B.OrderInput, Omit<B.CheckoutInput, "customerId">>
    // @ts-expect-error
    B.startCheckout(order)`,
  "an endpoint returns a booking as it was read": `
    HttpApiBuilder.group(shop, "shop", (handlers) => handlers.handleAll({
      buy: () => Effect.void,
      quote: () => Effect.void,
      booking: () => B.findDocument(B.bookings, "id"),
    }))`,
}

let errors
beforeAll(() => {
  errors = compile("reuse", Object.fromEntries(Object.entries(cases).map(([name, code]) => [name, prelude + code])))
}, 120_000)

it.each(Object.keys(cases))("%s", (name) => {
  expect(errors[name]).toBe("")
})

it("the compiler names a failure that a program's list lacks, and one that it should not have", () => {
  const source = readFileSync("src/entry/http/failures.ts", "utf8").replaceAll('"../../', '"../../src/')
  const { lacking, surplus } = compile("failures", {
    lacking: source.replace(', "listing_exists"', ""),
    surplus: source.replace('"listing_exists"', '"listing_exists", "sold_out"'),
  })
  expect(lacking).toContain("listingCreate lacks listing_exists")
  expect(surplus).toContain('"sold_out"')
})
