/** Stripe can finish its work after it has answered with a 500, so a request with an unknown result is in doubt. */
import { dayMs, type Instant } from "../base/time.ts"

/** For how long such a request may still take effect. Only a read of Stripe after that time ends the doubt. */
export const doubtMs: number = dayMs

export const isInDoubt = (sentAt: Instant | null | undefined, now: Instant): boolean =>
  now < (sentAt ?? -Infinity) + doubtMs
