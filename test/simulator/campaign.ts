/** What a long campaign must reach. It is spelled out here, so that one which is dropped from the package is missed. */
const expected = {
  outcome:
    "CAPTURED, ADOPTED_ALREADY_CAPTURED, SKIPPED_NOT_REQUESTED, SKIPPED_NOT_AUTHORIZED, FROZEN, PROVIDER_UNAVAILABLE, LEASE_BUSY, STALLED, PROJECTED, WITHDRAWN, SKIPPED_DUPLICATE, SKIPPED_TYPE, REFUSED",
  signal:
    "attempts_exhausted, payment_declined, amount_mismatch, part_refunded, departed, under_review, booking_overdue, captured_after_release, refund_stalled, refund_refused, refund_failed, transfer_not_reversed, overdue debt, disputed, dispute_lost",
  ending:
    "confirmed, refunded, released uncharged, canceled with all back, canceled with part or none back, confirmed with no card, canceled with no card",
}

/** A campaign of at least this many runs must reach them all. */
export const longCampaign = 10_000

export const unreached = (reached) =>
  Object.entries(expected)
    .flatMap(([kind, names]) => names.split(", ").map((name) => `${kind}: ${name}`))
    .filter((name) => !(name in reached))

export const describeViolation = ({ seed, rule, detail, timeline }) =>
  [
    ...timeline,
    "",
    `VIOLATION at seed ${seed}, of "${rule}": ${detail}`,
    `Replay: npm run simulate -- --seed ${seed} --runs 1`,
    "",
  ].join("\n")
