/** What a long campaign must reach. It is spelled out here, so that one which is dropped from the package is missed. */
const expected = {
  outcome:
    "CAPTURED, ADOPTED_ALREADY_CAPTURED, SKIPPED_NOT_REQUESTED, SKIPPED_NOT_AUTHORIZED, FROZEN, PROVIDER_UNAVAILABLE, LEASE_BUSY, STALLED, PROJECTED, WITHDRAWN, SKIPPED_DUPLICATE, SKIPPED_TYPE, REFUSED",
  signal:
    "attempts_exhausted, payment_declined, amount_mismatch, part_refunded, departed, under_review, booking_overdue, captured_after_release, refund_stalled, refund_refused, refund_failed, refund_unexplained, refund_delayed, transfer_not_reversed, organization_overcharged, disputed, dispute_lost",
  command:
    "retry, recover, accept, accept as paid_elsewhere, accept as given_up, accept as pays_what_is_owed, accept as separate",
  ending:
    "confirmed, refunded, released uncharged, canceled with all back, canceled with part or none back, confirmed with no card, canceled with no card",
  refusal: "party_size, unaccompanied, too_many_holds",
  "change refused": "departure_left, departure_closed, party_size, unaccompanied, payment_required",
  "cancel refused": "departure_left",
  "storm refused": "departure_left",
  override: "change, cancel",
  "two tabs": "one abandoned, both confirmed",
}

/** A campaign of at least this many runs must reach them all. */
export const longCampaign = 10_000

export const unreached = (reached) =>
  Object.entries(expected)
    .flatMap(([kind, names]) => names.split(", ").map((name) => `${kind}: ${name}`))
    .filter((name) => !(name in reached))

/** A violation is the explorer's if it has a sequence, and otherwise a seed's. */
export const summaryOf = ({ seed, sequence, rule, detail }) =>
  `VIOLATION at ${sequence === undefined ? `seed ${seed}` : `sequence ${sequence.join()}`}, of "${rule}": ${detail}`

export const describeViolation = (violation) => {
  const { seed, sequence, timeline } = violation
  const flags = sequence === undefined ? `--seed ${seed} --runs 1` : `--sequence ${sequence.join()}`
  return [...timeline, "", summaryOf(violation), `Replay: npm run simulate -- ${flags}`, ""].join("\n")
}
