/** The decision that each of an operator's commands records about one problem. */
import * as Result from "effect/Result"
import { Refused } from "../errors.ts"
import { derivedId } from "../ids.ts"
import { isStuck } from "../payment/documents.ts"
import type { Instant } from "../time.ts"
import { apply, payableBy } from "./by-hand.ts"
import type { Answer } from "./decisions.ts"
import { decide, doubtMs, mapRefunds, type MoneyBack } from "./money-back.ts"
import type { MoneyProblem } from "./problems.ts"
import { mayStillLand, promise, resend, type Standing } from "./promises.ts"
import { restarted } from "./refund.ts"

const nextId = ({ owner, decisions }: MoneyBack): string => derivedId(owner.sagaId, "decision", decisions.length)

/** If an attempt landed after its promise had been ended or paid in another way, the customer would be paid twice. */
const requireNoneInDoubt = (
  moneyBack: MoneyBack,
  standings: ReadonlyArray<Standing>,
): Result.Result<void, Refused<"not_applicable">> => {
  const attempts = standings.flatMap(({ refunds }) => refunds).filter((refund) => mayStillLand(moneyBack, refund))
  if (attempts.length === 0) return Result.void
  const until = new Date(Math.max(...attempts.map(({ sentAt }) => sentAt ?? 0)) + doubtMs).toISOString()
  const detail = `Stripe may still make a refund that we sent. Run this again after ${until}`
  return Result.fail(new Refused({ reason: "not_applicable", detail }))
}

/** `as` has been checked against the problem's commands. */
export const accept = (
  moneyBack: MoneyBack,
  problem: MoneyProblem,
  as: Answer | null,
  now: Instant,
): Result.Result<MoneyBack, Refused<"not_applicable">> => {
  const { subject } = problem
  const [id, amountMinor] = [nextId(moneyBack), problem.amountMinor ?? 0]
  switch (subject._tag) {
    case "Unexplained": {
      const payable = as === "pays_what_is_owed" ? payableBy(moneyBack, subject.refund) : []
      return Result.map(requireNoneInDoubt(moneyBack, payable), () => apply(moneyBack, subject.refund, payable))
    }
    case "Unpaid": {
      // Giving up takes no room. So what the payment has no room for is given up too, or it would be owed at once.
      const { standing } = subject
      const ended =
        as === "paid_elsewhere"
          ? { as, amountMinor }
          : ({ as: "given_up", amountMinor: amountMinor + standing.unpaidMinor - standing.owedMinor } as const)
      return Result.map(requireNoneInDoubt(moneyBack, [standing]), () =>
        decide(moneyBack, { _tag: "Ended", id, promiseId: standing.promise.id, ...ended }),
      )
    }
    case "Undecided": {
      const { costId } = subject
      return Result.succeed(
        decide(moneyBack, { _tag: "Assigned", id, costId, amountMinor, borneBy: "platform", at: now }),
      )
    }
    case "Overdue": {
      const { costId, unreversedMinor } = subject
      return Result.succeed(decide(moneyBack, { _tag: "Waived", id, costId, amountMinor: unreversedMinor }))
    }
    case "Overcharged":
      return Result.succeed(decide(moneyBack, { _tag: "PaidBack", id, amountMinor }))
    case "Guess":
      return Result.succeed(decide(moneyBack, { _tag: "Reviewed", id: subject.id }))
    case "Notice":
      return Result.succeed(moneyBack)
  }
}

/** Sends what is unpaid: a stuck attempt starts again, and a promise whose refund has failed gets a new one. */
export const retry = (moneyBack: MoneyBack, { subject, amountMinor }: MoneyProblem, now: Instant): MoneyBack => {
  const id = nextId(moneyBack)
  if (subject._tag === "Guess") {
    const terms = { id, amountMinor: amountMinor ?? 0, borneBy: subject.borneBy, isForChange: false }
    return promise(decide(moneyBack, { _tag: "Reviewed", id: subject.id }), terms, now)
  }
  if (subject._tag !== "Unpaid") return moneyBack
  const { attempt } = subject.standing
  return attempt !== null && isStuck(attempt.state)
    ? mapRefunds(moneyBack, (refund) => (refund.id === attempt.id ? restarted(refund, now) : refund))
    : decide(moneyBack, ...resend(id, subject.standing))
}

/** Puts an undecided cost to the organization. */
export const recover = (moneyBack: MoneyBack, { subject, amountMinor }: MoneyProblem, now: Instant): MoneyBack => {
  if (subject._tag !== "Undecided") return moneyBack
  const assigned = { id: nextId(moneyBack), costId: subject.costId, amountMinor: amountMinor ?? 0 }
  return decide(moneyBack, { _tag: "Assigned", ...assigned, borneBy: "organization", at: now })
}
