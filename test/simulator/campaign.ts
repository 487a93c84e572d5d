const ofCapture = "retry, cancel, release"
const ofOddCharge = "accept, refund, release"
const ofUnpaidRefund = "retry, accept as paid_elsewhere, accept as given_up"

/** What a campaign must reach. It is spelled out here, so that one which is dropped from the package is missed. */
const expected = {
  outcome:
    "CAPTURED, ADOPTED_ALREADY_CAPTURED, SKIPPED_NOT_REQUESTED, SKIPPED_NOT_AUTHORIZED, FROZEN, PROVIDER_UNAVAILABLE, LEASE_BUSY, STALLED, PROJECTED, WITHDRAWN, SKIPPED_DUPLICATE, SKIPPED_TYPE, REFUSED",
  signal:
    "attempts_exhausted, payment_declined, amount_mismatch, part_refunded, departed, under_review, booking_overdue, captured_after_release, refund_stalled, refund_refused, refund_failed, refund_unexplained, refund_delayed, transfer_not_reversed, organization_overcharged, disputed, dispute_lost",
  attempts_exhausted: ofCapture,
  payment_declined: ofCapture,
  under_review: ofCapture,
  departed: ofCapture,
  booking_overdue: ofCapture,
  amount_mismatch: ofOddCharge,
  part_refunded: ofOddCharge,
  captured_after_release: "accept, refund",
  refund_stalled: ofUnpaidRefund,
  refund_refused: ofUnpaidRefund,
  refund_failed: ofUnpaidRefund,
  refund_unexplained: "accept as pays_what_is_owed, accept as separate",
  transfer_not_reversed: "recover, accept",
  "overdue debt": "recover, accept",
  organization_overcharged: "accept",
  disputed: "accept",
  dispute_lost: "recover, accept",
  ending:
    "confirmed, refunded, released uncharged, canceled with all back, canceled with part or none back, confirmed with no card, canceled with no card",
  refusal:
    "party_size, unaccompanied, too_many_holds, sold_out, price_changed, seats_in_use, key_reused, refund_too_large, refund_unexplained, disputed, time_zone_fixed, version_changed, slug_taken",
  "change refused": "departure_left, departure_closed, sold_out, party_size, unaccompanied, payment_required",
  "cancel refused": "departure_left",
  "storm refused": "departure_left",
  override: "change, cancel",
  fault: "rate limited, collection jammed",
  "two checkouts": "one abandoned, both confirmed",
}

/** A campaign of at least this many runs must reach each of them `several` times. */
export const longCampaign = 1000
export const several = 3

export const unreached = (reached) =>
  Object.entries(expected)
    .flatMap(([kind, names]) => names.split(", ").map((name) => `${kind}: ${name}`))
    .filter((name) => (reached[name] ?? 0) < several)

/** A violation is the explorer's if it has a sequence, and otherwise a seed's. */
export const summaryOf = ({ seed, sequence, rule, detail }) =>
  `VIOLATION at ${sequence === undefined ? `seed ${seed}` : `sequence ${sequence.join()}`}, of "${rule}": ${detail}`

export const describeViolation = (violation) => {
  const { seed, sequence, timeline } = violation
  const flags = sequence === undefined ? `--seed ${seed} --runs 1` : `--sequence ${sequence.join()}`
  return [...timeline, "", summaryOf(violation), `Replay: npm run simulate -- ${flags}`, ""].join("\n")
}
