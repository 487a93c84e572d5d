/** The things that can happen to a checkout: Stripe's word, the passing of time, and an operator's commands. */
import type { Intent } from "../payment/intent.ts"
import type { CheckedPolicy } from "../policy.ts"
import type { Instant } from "../time.ts"

/** How one of reconciliation's polls of Stripe has ended. */
export interface Poll {
  /** Stripe will have nothing more to say, because the intent has succeeded or is canceled, or there never was one. */
  readonly isFinal: boolean
  /** The poll ended in a definite no, such as a 404. */
  readonly isRefused: boolean
  readonly errorCode: string | null
}

/** Damage that keeps a checkout from being settled until someone repairs it. */
export const damageReasons = ["record_undecodable", "day_inconsistent", "hold_mismatch"] as const
export type Damage = (typeof damageReasons)[number]

interface Command {
  /** What the operator gave as the reason, for the audit row. */
  readonly note: string | null
}

interface Facts {
  /** What Stripe says of the intent. It was read after the checkout's documents. */
  StripeReported: {
    readonly intent: Intent
    readonly departsAt: Instant | null
    /** We have just canceled the intent ourselves, so no webhook could have told us yet. */
    readonly isOurDoing: boolean
  }
  /** There is no intent to ask Stripe about. `givesUp` says that there is not going to be one. */
  NoIntent: { readonly givesUp: boolean }
  /** An attempt to settle the checkout was refused for this damage. */
  Blocked: { readonly damage: Damage }
  Polled: Poll
  /** `chargesLate` is the operator's word that the card may be charged although its departure has left. */
  RetryCommand: Command & { readonly chargesLate: boolean }
  CancelCommand: Command
  /** The intent is read only where the booking is still to be confirmed. */
  AcceptCommand: Command & { readonly intent: Intent | null }
  ReleaseCommand: Command
}

export type FactTag = keyof Facts

export type Fact<Tag extends FactTag = FactTag> = { [T in Tag]: { readonly _tag: T } & Facts[T] }[Tag]

/** What a decision knows besides the checkout and the fact. */
export interface Moment {
  readonly now: Instant
  readonly policy: CheckedPolicy
}
