/** What a customer's bank can do at the fake Stripe: open a dispute, move it along, and decide it. */
import { StripeAccount } from "./account.ts"
import { secondsToAnswer } from "./defaults.ts"
import { disputeJson, type Exchange, type FakeDispute, type FakeIntent, withheldBy } from "./objects.ts"

type Statuses = ReadonlyArray<FakeDispute["status"]>

const inquiries: Statuses = ["warning_needs_response", "warning_under_review"]
const undecided: Statuses = ["needs_response", "under_review", ...inquiries]

/** Each step acts on the oldest dispute that it applies to, and returns false if there is none. */
export class StripeDisputes extends StripeAccount {
  /** The currency of the platform's balance, if it is not the charges'. A new dispute moves money in it. */
  platformCurrency: Exchange | null = null
  /** Whether an inquiry sets the charge's `disputed`. Stripe does not say, so the package must work either way. */
  inquiriesMarkCharge: boolean = true

  /** The customer disputes the charge, for all of it unless an amount is given. An inquiry moves no money. */
  dispute(
    id: string,
    { amount: part, inquiry = false }: { readonly amount?: number; readonly inquiry?: boolean } = {},
  ): boolean {
    const intent: FakeIntent | undefined = this.intent(id)
    if (intent?.status !== "succeeded") return false
    const amount = part ?? intent.received
    const dispute: FakeDispute = {
      id: `dp_${id}_${intent.disputes.length + 1}`,
      amount,
      status: inquiry ? "warning_needs_response" : "needs_response",
      created: this.seconds(),
      dueBy: this.seconds() + secondsToAnswer,
      movements: inquiry ? [] : [{ amount: -amount, created: this.seconds() }],
      exchange: this.platformCurrency,
    }
    intent.disputes.push(dispute)
    intent.disputed ||= !inquiry || this.inquiriesMarkCharge
    this.emit("charge.dispute.created", disputeJson(intent, dispute))
    return true
  }

  /** The platform submits its evidence, and the bank begins its review. */
  answerDispute(id: string): boolean {
    return this.#change(id, ["needs_response", "warning_needs_response"], "updated", (dispute) => {
      dispute.status = inquiries.includes(dispute.status) ? "warning_under_review" : "under_review"
    })
  }

  /** An inquiry, open or closed, becomes a chargeback under the same id. The money is withdrawn now. */
  escalateInquiry(id: string): boolean {
    return this.#change(id, [...inquiries, "warning_closed"], "funds_withdrawn", (dispute, intent) => {
      this.#askAgain(dispute)
      this.#move(dispute, -dispute.amount)
      intent.disputed = true
    })
  }

  /** The customer appeals against the evidence, so a dispute under review needs an answer again, by a later day. */
  appealDispute(id: string): boolean {
    return this.#change(id, ["under_review"], "updated", (dispute) => this.#askAgain(dispute))
  }

  /**
   * The bank decides an open dispute. One that is partly won ends as lost, with the part given as `returned`. An
   * inquiry only closes, whatever the outcome.
   */
  closeDispute(id: string, outcome: "won" | "lost", { returned = 0 }: { readonly returned?: number } = {}): boolean {
    return this.#change(id, undecided, "closed", (dispute) => {
      dispute.status = inquiries.includes(dispute.status) ? "warning_closed" : outcome
      this.#giveBack(dispute, outcome === "won" ? Infinity : returned)
    })
  }

  /** An open dispute ends as `prevented`: by paying the customer its amount, or else with no money lost. */
  preventDispute(id: string, { paysCustomer = true }: { readonly paysCustomer?: boolean } = {}): boolean {
    return this.#change(id, undecided, "closed", (dispute) => {
      dispute.status = "prevented"
      if (!paysCustomer) this.#giveBack(dispute, Infinity)
      else if (withheldBy(dispute) === 0) this.#move(dispute, -dispute.amount)
    })
  }

  /** A lost dispute is won after all. Only `charge.dispute.funds_reinstated` tells of it. */
  winLostDispute(id: string): boolean {
    return this.#change(id, ["lost"], "funds_reinstated", (dispute) => {
      dispute.status = "won"
      this.#giveBack(dispute, Infinity)
    })
  }

  protected override captureUnder(key: string | null, id: string, part?: number, showsRestAsRefund?: boolean): boolean {
    const isCaptured = super.captureUnder(key, id, part, showsRestAsRefund)
    const fate = this.intent(id)?.fate
    if (isCaptured && (fate === "dispute" || fate === "inquiry")) this.dispute(id, { inquiry: fate === "inquiry" })
    return isCaptured
  }

  #askAgain(dispute: FakeDispute): void {
    dispute.status = "needs_response"
    dispute.dueBy = Math.max(dispute.dueBy, this.seconds()) + secondsToAnswer
  }

  #move(dispute: FakeDispute, amount: number): void {
    dispute.movements.push({ amount, created: this.seconds() })
  }

  #giveBack(dispute: FakeDispute, most: number): void {
    const amount = Math.min(most, withheldBy(dispute))
    if (amount > 0) this.#move(dispute, amount)
  }

  #change(id: string, from: Statuses, event: string, act: (dispute: FakeDispute, intent: FakeIntent) => void): boolean {
    const intent = this.intent(id)
    const dispute = intent?.disputes.find(({ status }) => from.includes(status))
    if (intent === undefined || dispute === undefined) return false
    act(dispute, intent)
    this.emit(`charge.dispute.${event}`, disputeJson(intent, dispute))
    return true
  }
}
