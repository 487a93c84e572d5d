/** What `refundBooking`, `cancelBooking` and `changeBooking` have in common. Its five steps begin in `recordRequest`. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Damage, Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { derivedId } from "../../domain/base/ids.ts"
import type { Instant } from "../../domain/base/time.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { isByCard, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { HostRequest, RequestRefusal } from "../../domain/booking/on-request.ts"
import { type Bearer, ofKind } from "../../domain/money/decisions.ts"
import { followBooks } from "../../domain/money/follow-books.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { workDueAt } from "../../domain/money/next-action.ts"
import { standingsOf } from "../../domain/money/promises.ts"
import { hasBounced, isSent } from "../../domain/money/refund.ts"
import type { Depth } from "../../domain/payment/intent.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { tryToAdvance } from "../settlement/advance.ts"
import { tryToFollowStripe } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { commitAndClaim, commitDecision, requireSound } from "../settlement/settle.ts"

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

/**
 * How the request's promise stands. If it asked for "all" and nothing was left, the refund to report is the failed one
 * that it sends again.
 */
const refundOf = (moneyBack: MoneyBack, id: string): BookingUpdate["refund"] => {
  const resent = ofKind(moneyBack.decisions, "Resent").flatMap((each) => (each.id === id ? each.promiseId : []))
  const standing = standingsOf(moneyBack).findLast(
    ({ promise, sizeMinor }) => sizeMinor > 0 && (promise.id === id || resent.includes(promise.id)),
  )
  if (standing === undefined) return null
  const { promise, sizeMinor, owedMinor, attempt, failures, refunds } = standing
  const holdingItUp = attempt ?? failures.at(-1)
  const lastAtStripe = refunds.findLast(isSent) ?? refunds.findLast(hasBounced)
  const latest = owedMinor > 0 ? holdingItUp : lastAtStripe
  return {
    refundId: latest?.id ?? promise.id,
    amountMinor: sizeMinor,
    currency: moneyBack.owner.currency,
    state: latest?.state ?? (owedMinor > 0 ? "REQUESTED" : "FAILED"),
    sent: latest !== undefined && isSent(latest),
  }
}

type Decide<E, R> = (checkout: SoundCheckout, request: HostRequest, now: Instant) => Effect.Effect<Changes, E, R>

/** Commits what the request changes and promises. If the checkout changes meanwhile, it starts again. */
const recordRequest = Effect.fnUntraced(function* <E, R>(args: Arguments, request: HostRequest, decide: Decide<E, R>) {
  // 1. The records catch up with Stripe. That takes a commit only if Stripe has news.
  const caughtUp = yield* tryToFollowStripe(yield* requireCheckout(args.sagaId, request.id), args.readsStripe)
  const checkout = yield* requireSound(caughtUp.checkout)

  // 2. A repeat is recognised before any rule is applied. It decides nothing, and only resumes any work that is left.
  const { operation } = checkout.stored
  const isRepeat = operation !== undefined && operation._tag !== "Missing"
  if (isRepeat && readable(operation).fingerprint !== request.fingerprint) return yield* askedOtherwise(args)
  const moment = yield* currentMoment
  const decided: Changes = isRepeat ? {} : yield* decide(checkout, request, moment.now)

  // 3. One commit has the promise and any change to the booking. If Stripe's books were read in step 1, it stores them
  // too, and claims the first thing to send, which is usually the reversal.
  const intent = Result.getOrNull(caughtUp.intent)
  if (decided.moneyBack === undefined || !intent?.books) return yield* commitDecision(checkout, decided, args)
  const moneyBack = followBooks(decided.moneyBack, intent.receivedMinor, intent.books, moment)
  return yield* commitAndClaim(checkout, { ...decided, moneyBack }, args, intent)
}, retryOnConflict)

/** One request, from its input to its result. `decide` says what it changes, and what it promises. */
export const carryOut = Effect.fnUntraced(function* <E, R>(
  args: Arguments,
  decide: Decide<E, R>,
): Effect.fn.Return<
  BookingUpdate,
  Exclude<E, Conflict> | Refused<HostRefusal> | StoreUnavailable,
  R | Firestore | Stripe
> {
  const { sagaId, dryRun = false } = args
  const request = requestOf(args)
  const { before, changes, after, claimed } = yield* recordRequest(args, request, decide)

  // 4. The request has now succeeded. The reversal and the refund are sent at once, or else by reconciliation.
  const hasWork = changes.moneyBack !== undefined && workDueAt(changes.moneyBack) !== null
  const latest = hasWork ? yield* tryToAdvance(after, claimed) : after

  // 5. The result says how far that got.
  const moneyBack = (isByCard(latest) ? latest.moneyBack : null) ?? changes.moneyBack
  return {
    sagaId,
    booking: latest.bookingStatus,
    refund: moneyBack === undefined ? null : refundOf(moneyBack, request.id),
    repeated: before.stored.operation?._tag !== "Missing",
    dryRun,
  }
})
