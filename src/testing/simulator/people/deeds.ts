/** What people at the Dashboard and at the customer's bank can do to a payment. The names are the explorer's steps. */
import type { FakeStripe } from "../../../layers/stripe/fake/fake-stripe.ts"
import type { Meaning } from "../model/ledger.ts"
import type { Deed } from "../platform/platform.ts"

const staff = (what: string, act: Deed["act"]): Deed => ({ who: "dashboard", what, act })
const bank = (what: string, act: Deed["act"]): Deed => ({ who: "bank", what, act })

/** It refunds all that is left, unless it is given an amount. */
export const dashboardRefund = (amount: number | undefined, reverseTransfer: boolean, meant: Meaning): Deed => ({
  ...staff(
    `refunds ${amount ?? "the rest"} ${reverseTransfer ? "with" : "without"} a reversal, as ${meant}`,
    (stripe, id) => stripe.refund(id, amount, { reverseTransfer }),
  ),
  meant,
})

export const reversalByHand = (amount: number | undefined): Deed =>
  staff(`reverses ${amount ?? "the rest"}`, (stripe, id) => stripe.reverseTransfer(id, amount))

export const captures: Readonly<Record<"all" | "part" | "partShownAsRefund", Deed>> = {
  all: staff("captures", (stripe, id) => stripe.capture(id)),
  part: staff("captures 500", (stripe, id) => stripe.capture(id, 500)),
  partShownAsRefund: staff("captures 1000, and the rest shows as refunded", (stripe, id) =>
    stripe.capture(id, 1000, { showsRestAsRefund: true }),
  ),
}

export const lapses: ReadonlyArray<Deed> = [
  staff("cancels", (stripe, id) => stripe.cancel(id)),
  staff("lets the authorisation lapse", (stripe, id) => stripe.expire(id)),
]

export const beforeCapture: ReadonlyArray<Deed> = [...Object.values(captures), ...lapses]

const failOldest = (stripe: FakeStripe, id: string): boolean => {
  const [oldest, ...others] = stripe.intent(id)?.refunds.filter(({ status }) => status !== "failed") ?? []
  return others.length > 0 && stripe.failRefund(id, oldest?.id)
}

export const failures: Readonly<Record<"fail" | "fail-oldest", Deed>> = {
  fail: bank("sends the latest refund back", (stripe, id) => stripe.failRefund(id)),
  "fail-oldest": bank("sends the oldest of several refunds back", failOldest),
}

export const openings: Readonly<Record<"dispute" | "dispute-part" | "inquiry", Deed>> = {
  dispute: bank("disputes all", (stripe, id) => stripe.dispute(id)),
  "dispute-part": bank("disputes a quarter", (stripe, id) =>
    stripe.dispute(id, { amount: Math.ceil((stripe.intent(id)?.received ?? 0) / 4) }),
  ),
  inquiry: bank("makes an inquiry", (stripe, id) => stripe.dispute(id, { inquiry: true })),
}

/** Each of these ends the oldest open dispute. */
export const verdicts: Readonly<Record<"win" | "lose" | "lose-part" | "prevent" | "prevent-free", Deed>> = {
  win: bank("decides for the platform", (stripe, id) => stripe.closeDispute(id, "won")),
  lose: bank("decides for the customer", (stripe, id) => stripe.closeDispute(id, "lost")),
  "lose-part": bank("decides for the customer, but returns a part", (stripe, id) => {
    const smallest = Math.min(...(stripe.intent(id)?.disputes.map(({ amount }) => amount) ?? []))
    return stripe.closeDispute(id, "lost", { returned: Math.floor(smallest / 4) })
  }),
  prevent: bank("ends a dispute by paying the customer", (stripe, id) => stripe.preventDispute(id)),
  "prevent-free": bank("ends a dispute with nothing paid", (stripe, id) =>
    stripe.preventDispute(id, { paysCustomer: false }),
  ),
}

export const turns: Readonly<Record<"answer" | "appeal" | "escalate" | "late-win", Deed>> = {
  answer: staff("answers a dispute", (stripe, id) => stripe.answerDispute(id)),
  appeal: bank("asks for an answer again", (stripe, id) => stripe.appealDispute(id)),
  escalate: bank("makes an inquiry a chargeback", (stripe, id) => stripe.escalateInquiry(id)),
  "late-win": bank("gives a lost dispute to the platform after all", (stripe, id) => stripe.winLostDispute(id)),
}
