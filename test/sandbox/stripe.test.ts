/** The contract suite in your own Stripe sandbox. It makes test payments, so it refuses anything but a test key. */
import { stripeContract } from "../support/stripe-contract.ts"

// The reason is also written out, because vitest cannot print a thrown error on Node 20.
const refuse = (why: string) => {
  process.stderr.write(`${why}\n`)
  throw new Error(why)
}

const [key, account] = [process.env.STRIPE_SECRET_KEY, process.env.STRIPE_CONNECTED_ACCOUNT].map(
  (value) => value?.trim() ?? "",
)
if (!/^[sr]k_test_\w+$/.test(key))
  refuse("STRIPE_SECRET_KEY must be a test key, which starts with sk_test_ or rk_test_")
if (!/^acct_\w+$/.test(account))
  refuse("STRIPE_CONNECTED_ACCOUNT must be the id of a connected account, which starts with acct_")

stripeContract(() => ({ key, account, url: new URL(process.env.STRIPE_API_URL ?? "https://api.stripe.com") }), 300_000)
