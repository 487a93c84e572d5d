/**
 * What `refundBooking`, `cancelBooking` and `changeBooking` have in common. Start with `carryOut`, which is a request's
 * whole path.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Damage, Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { derivedId } from "../../domain/base/ids.ts"
import type { Instant } from "../../domain/base/time.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { requireSound, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { HostRequest, RequestRefusal } from "../../domain/booking/on-refund-request.ts"
import type { Bearer } from "../../domain/money/decisions.ts"
import type { Depth } from "../../domain/payment/intent.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commitChanges } from "../settlement/commit-changes.ts"
import { tryToFollowStripe } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { sendMoneyBack } from "../settlement/send-money-back.ts"
import { refundToReport } from "./refund-to-report.ts"

/** The reasons for which any of them can be refused. */
export type HostRefusal = RequestRefusal | Damage | "checkout_not_found" | "key_reused"

interface Arguments extends CommandInput {
  readonly action: string
  /** How much of the payment is read from Stripe first. It is null if nothing there could change the decision. */
  readonly readsStripe: Depth | null
  /** A cancellation has no key, since a booking can be canceled only once. */
  readonly key?: string
  readonly refundMinor: number | "all"
  readonly borneBy?: Bearer | undefined
  /** Whatever else the program was given that decides its effect. */
  readonly fingerprintParts: ReadonlyArray<string>
}

const requestOf = ({
  sagaId,
  key,
  refundMinor,
  borneBy = "organization",
  fingerprintParts,
}: Arguments): HostRequest => ({
  id: key === undefined ? derivedId(sagaId, "cancel") : derivedId(sagaId, "key", key),
  fingerprint: derivedId(refundMinor, borneBy, ...fingerprintParts),
  refundMinor,
  borneBy,
})

const askedOtherwise = ({ key }: Arguments): Refused<"key_reused" | "not_applicable"> =>
  key === undefined
    ? new Refused({ reason: "not_applicable", detail: "the booking was canceled with other arguments" })
    : new Refused({ reason: "key_reused", field: "key" })

type Decide<E, R> = (checkout: SoundCheckout, request: HostRequest, now: Instant) => Effect.Effect<Changes, E, R>

/**
 * One request, from its input to its result. `decide` says what it changes, and what it promises. If the checkout changes
 * before the commit, it starts again.
 */
export const carryOut = Effect.fnUntraced(function* <E, R>(
  args: Arguments,
  decide: Decide<E, R>,
): Effect.fn.Return<BookingUpdate, E | Conflict | Refused<HostRefusal> | StoreUnavailable, R | Firestore | Stripe> {
  const { sagaId, dryRun = false } = args
  const request = requestOf(args)

  // 1. Stripe is read, and anything that has happened there is recorded first, such as a refund in the Dashboard. If nothing
  // has, the saga is right about the payment, and nothing is written, so that a refusal changes nothing.
  const caughtUp = yield* tryToFollowStripe(yield* requireCheckout(sagaId, request.id), args.readsStripe)
  const checkout = yield* Effect.fromResult(requireSound(caughtUp.checkout))

  // 2. The request is decided. A repeat is recognised first, and only resumes any work that is left.
  const { operation } = checkout.stored
  const repeated = operation !== undefined && operation._tag !== "Missing"
  if (repeated && readable(operation).fingerprint !== request.fingerprint) return yield* askedOtherwise(args)
  const decided: Changes = repeated ? {} : yield* decide(checkout, request, yield* Clock.currentTimeMillis)

  // 3. One commit has the promise, its unsent refund and the organization's debt. The request has now succeeded.
  const { after } = yield* commitChanges(checkout, decided, args)

  // 4. The reversal and the refund are sent at once, or else by reconciliation. A dry run sends nothing.
  const latest = dryRun ? after : yield* sendMoneyBack(after, Result.getOrNull(caughtUp.intent))
  return { sagaId, booking: latest.bookingStatus, refund: refundToReport(latest, request.id), repeated, dryRun }
}, retryOnConflict)
