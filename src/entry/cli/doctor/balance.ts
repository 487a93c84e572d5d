/** Stripe pays a refund from the platform's available balance, and holds it for as long as that is short. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { formatMoney } from "../../../domain/base/currency.ts"
import { Currency } from "../../../domain/base/values.ts"
import { orNull } from "../../../layers/stripe/replies.ts"
import { failed, passed, type Verdict } from "./line.ts"
import type { OnSale } from "./on-sale.ts"
import type { ReadError, StripeReader } from "./stripe-reader.ts"

const Funds = Schema.Struct({ available: Schema.Array(Schema.Struct({ amount: Schema.Int, currency: Currency })) })
const Balance = Schema.Struct({ ...Funds.fields, refund_and_dispute_prefunding: orNull(Funds) })

const remedy = "Top it up, and set a minimum balance in the payout settings that covers your largest departure."

export const checkBalance = Effect.fnUntraced(function* (
  stripe: StripeReader,
  { dearest }: OnSale,
): Effect.fn.Return<Verdict, ReadError> {
  const { available, refund_and_dispute_prefunding: setAside } = yield* stripe.get("/v1/balance", Balance)
  const funds = new Map<string, number>()
  for (const { amount, currency } of [...available, ...(setAside?.available ?? [])])
    funds.set(currency, amount + (funds.get(currency) ?? 0))

  const amounts = Array.from(funds, ([currency, amount]) => formatMoney(amount, currency))
  const has = `The platform has ${amounts.join(" and ") || "nothing"} available`
  if (![...funds.values()].some((amount) => amount > 0)) return failed(`${has}, so a refund may have to wait.`, remedy)
  for (const [currency, amount] of funds) {
    const price = dearest.get(currency) ?? 0
    if (amount < 0) return failed(`${has}, so a refund in ${currency} may have to wait.`, remedy)
    if (amount < price)
      return failed(`${has}, which would not refund a ${formatMoney(price, currency)} ticket.`, remedy)
  }
  return passed(`${has}.`)
})
