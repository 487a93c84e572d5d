/** Each command's result in plain words. */
import { printable } from "../../domain/base/printable.ts"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import type { Advice } from "../../domain/operator/advice.ts"
import { flagsOf } from "../../domain/operator/problems.ts"
import type { StripeTransfer } from "../../domain/payment/intent.ts"
import type { CheckReport, CommandResult, Incidents, RetryAllResult } from "../../domain/results.ts"
import type { Counts } from "../../domain/store/sweep-cursor.ts"
import type { Inspection } from "../../programs/operator/inspect-checkout.ts"
import { type Cell, money, plural, shellWord, table, when } from "./text.ts"

const paragraphs = (...parts: ReadonlyArray<string | false>): string =>
  parts.filter((part) => part !== false).join("\n\n")

const section = (heading: string, rows: ReadonlyArray<ReadonlyArray<Cell>>): string =>
  `${heading}\n${table(rows, "  ")}`

const phrases = (...parts: ReadonlyArray<Cell | false>): string =>
  parts.filter((part) => typeof part === "string").join(", ")

export const hasNoIncidents = ({ payments, catalog, rejections }: Incidents): boolean =>
  payments.length + catalog.length + rejections.length === 0

export const incidentsView = ({ payments, catalog, rejections }: Incidents): string =>
  hasNoIncidents({ payments, catalog, rejections })
    ? "No open incidents."
    : paragraphs(
        payments.length > 0 &&
          section(`${plural(payments.length, "payment")} to resolve, nearest deadline first`, [
            ["ID", "DEADLINE", "BOOKING", "CAPTURE", "REASON", "LAST ERROR", "AMOUNT"],
            ...payments.map((each) => [
              each.sagaId,
              when(each.deadline),
              each.booking,
              each.request,
              each.reason,
              each.lastErrorCode,
              money(each.amountMinor, each.currency),
            ]),
          ]),
        payments.length > 0 && "Next: effect-bookings inspect ID, or after an outage effect-bookings retry --all",
        catalog.length > 0 &&
          section(`${plural(catalog.length, "listing")} that the catalogue refused`, [
            ["LISTING", "REASON", "DAY"],
            ...catalog.map(({ listingId, reasons, date }) => [listingId, reasons.join(", "), date]),
          ]),
        catalog.length > 0 && "Next: put the listing right, then effect-bookings rebuild LISTING",
        rejections.length > 0 &&
          section("Listings that nobody could pay for in the last day", [
            ["LISTING", "ORGANIZATION", "CODE", "LAST REFUSED"],
            ...rejections.map((each) => [each.listingId, each.organizationId, each.code, when(each.lastRejectedAt)]),
          ]),
        rejections.length > 0 &&
          "Next: put the price or the Stripe account right. A row goes a day after its last refusal.",
      )

const firstSteps: Readonly<Record<NonNullable<Advice["first"]>, string>> = {
  wait: "After that",
  repair: "After the repair",
  capture_in_dashboard: "After the capture",
  review_in_dashboard: "If the approval does not capture it",
  answer_dispute: "After that",
  top_up: "After that",
}

/** Where only a person can choose the answer, there is a line for each. */
const adviceView = ({ advice: { command, problem: key, as, first, why }, problems, sagaId }: Inspection): string => {
  const problem = problems.find((each) => each.key === key)
  const remedies = problem?.commands.filter((each) => each.command === command && each.as === (as ?? each.as)) ?? []
  const flags =
    problem === undefined || remedies.length === 0 ? [""] : remedies.map((each) => `${flagsOf(problem, each)} `)
  const lead = first === null ? "Run" : firstSteps[first]
  const line = (each: string, index: number): string =>
    `  ${index === 0 ? lead : "Or"}: effect-bookings ${command} ${printable(each)}${shellWord(sagaId)}${command === "refund" ? " all" : ""}`
  return ["What to do next", `  ${printable(why)}`, ...(command === null ? [] : flags.map(line))].join("\n")
}

const problemRows = ({ problems, saga }: Inspection): ReadonlyArray<ReadonlyArray<Cell>> => [
  ["KEY", "AMOUNT", "DEADLINE", "AT STRIPE", "ENDED BY"],
  ...problems.map(({ key, amountMinor, deadline, about, commands }) => [
    key,
    money(amountMinor, saga?.currency),
    when(deadline),
    about,
    phrases(...commands.map(({ command, as }) => (as === null ? command : `${command} --as ${as}`))) || "itself",
  ]),
]

const balanceRows = ({ balances, saga }: Inspection): ReadonlyArray<ReadonlyArray<Cell>> => [
  ["Owed to the customer", money(balances.owedToCustomerMinor, saga?.currency)],
  balances.owedByOrganizationMinor < 0
    ? ["Owed to the organization", money(-balances.owedByOrganizationMinor, saga?.currency)]
    : ["Owed by the organization", money(balances.owedByOrganizationMinor, saga?.currency)],
  ["Borne by the platform", money(balances.borneByPlatformMinor, saga?.currency)],
]

const transferWords = ({
  reversedMinor,
  amountMinor,
  currency,
  feeRefundedMinor,
  feeMinor,
  feeCurrency,
}: StripeTransfer): string =>
  phrases(
    `${money(reversedMinor, currency)} of the ${money(amountMinor, currency)} transfer reversed`,
    `${money(feeRefundedMinor, feeCurrency)} of the ${money(feeMinor, feeCurrency)} fee returned`,
  )

const stripeRows = ({
  stripe,
  stripeError,
  moneyMoved,
  captureBefore,
}: Inspection): ReadonlyArray<ReadonlyArray<Cell>> => [
  ["Money moved", moneyMoved === null ? "unknown" : moneyMoved ? "yes" : "no"],
  [
    "Intent",
    stripe === null
      ? stripeError === null
        ? "none was recorded"
        : `cannot be read (${stripeError})`
      : `${stripe.id}, ${stripe.status}`,
  ],
  ...(stripe === null
    ? []
    : [
        [
          "Money",
          phrases(
            `${money(stripe.receivedMinor, stripe.currency)} received`,
            `${money(stripe.refundedMinor, stripe.currency)} refunded`,
            stripe.books?.transfer && transferWords(stripe.books.transfer),
            stripe.disputed && "disputed",
            stripe.underReview && "under review",
          ),
        ],
      ]),
  ...(stripe?.books?.disputes ?? []).map(({ id, state, amountMinor, lostMinor }) => [
    "Dispute",
    phrases(
      state,
      money(amountMinor, stripe?.currency),
      state === "LOST" && `${money(lostMinor, stripe?.currency)} lost`,
      id,
    ),
  ]),
  ...(moneyMoved === true ? [] : [["Capture by", when(captureBefore)]]),
]

const recordRows = ({
  booking,
  hold,
  saga,
  request,
  fee,
  incident,
  incidentOpen,
  departsAt,
  damaged,
  refunds,
}: Inspection): ReadonlyArray<ReadonlyArray<Cell>> => [
  [
    "Booking",
    booking &&
      phrases(
        booking.status,
        booking.reference && `reference ${booking.reference}`,
        booking.noCard && `no card (${booking.noCard}) for ${money(booking.amountMinor, booking.currency)}`,
        plural(booking.quantity ?? 0, "seat"),
        `listing ${booking.listingId}`,
        `customer ${booking.customerId}`,
      ),
  ],
  ["Departure", booking && `${booking.date} ${booking.startTime} local, ${when(departsAt ?? booking.startsAt)}`],
  ["Hold", hold && phrases(hold.status, `expiry ${when(hold.expiresAt)}`)],
  [
    "Payment",
    saga &&
      phrases(
        saga.status,
        money(saga.amountMinor, saga.currency),
        saga.lease && `leased until ${when(saga.lease.expiresAt)}`,
      ),
  ],
  [
    "Capture",
    request &&
      phrases(
        request.state,
        plural(request.attempts ?? 0, "attempt"),
        request.lastErrorCode && `last error ${request.lastErrorCode}`,
      ),
  ],
  ["Fee", fee && money(fee.amountMinor, fee.currency)],
  ...refunds.map(({ state, amountMinor, currency, borneBy, lastErrorCode }) => [
    "Refund",
    phrases(
      state,
      money(amountMinor, currency),
      borneBy && `borne by the ${borneBy}`,
      lastErrorCode && `last error ${lastErrorCode}`,
    ),
  ]),
  ["Incident", incidentOpen ? phrases("open", ...new Set(incident?.reasons)) : "none open"],
  ...damaged.map((path) => ["Damaged", path]),
]

export const inspectionView = (inspection: Inspection): string =>
  paragraphs(
    section(`Checkout ${printable(inspection.sagaId)}`, recordRows(inspection)),
    section("Stripe, just now", stripeRows(inspection)),
    inspection.moneyMoved !== false && section("Balances", balanceRows(inspection)),
    inspection.problems.length > 0 && section("Problems", problemRows(inspection)),
    inspection.history.length > 0 &&
      section(
        "History",
        inspection.history.map(({ createdAt, action, outcome, reason }) => [
          when(createdAt),
          action,
          phrases(outcome, reason),
        ]),
      ),
    adviceView(inspection),
  )

/** Whether the command leaves nothing for its operator to come back to. */
export const isResolved = ({
  dryRun,
  incidentOpen,
  booking,
  capture,
  owedToCustomerMinor,
  owedByOrganizationMinor,
}: CommandResult): boolean =>
  dryRun ||
  (!incidentOpen &&
    owedToCustomerMinor === 0 &&
    owedByOrganizationMinor === 0 &&
    (booking === null || !isUndecided(booking)) &&
    (capture?.code ?? null) === null)

const resultTable = (results: ReadonlyArray<CommandResult>): string =>
  table([
    ["ID", "BOOKING", "PAYMENT", "CAPTURE", "THIS ATTEMPT", "INCIDENT"],
    ...results.map(({ sagaId, booking, saga, request, capture, incidentOpen }) => [
      sagaId,
      booking,
      saga,
      request,
      capture && phrases(capture.outcome, capture.code),
      incidentOpen ? "open" : "none open",
    ]),
  ])

export const commandView =
  (afterwards: string) =>
  (result: CommandResult): string =>
    paragraphs(
      resultTable([result]),
      result.dryRun && `Dry run: nothing was changed. It would ${afterwards}.`,
      result.dryRun &&
        result.changes.length > 0 &&
        section(
          "It would first write",
          result.changes.map((path) => [path]),
        ),
      !result.dryRun &&
        result.owedByOrganizationMinor > 0 &&
        `The organization still owes ${result.owedByOrganizationMinor} minor units. The sweep goes on trying.`,
      !isResolved(result) && `Not resolved yet. Next: effect-bookings inspect ${shellWord(result.sagaId)}`,
    )

export const retryAllView =
  (dryRun: boolean) =>
  ({ retried, departed, failed }: RetryAllResult): string =>
    paragraphs(
      retried.length > 0 && resultTable(retried),
      failed.length > 0 &&
        section(
          "Failed",
          failed.map(({ sagaId, message }) => [sagaId, message]),
        ),
      departed.length > 0 &&
        section(
          "Passed over, since the departure has gone. Inspect each one.",
          departed.map((id) => [id]),
        ),
      dryRun
        ? `Dry run: nothing was changed. It would retry ${plural(retried.length, "payment")}.`
        : `Resolved ${retried.filter(isResolved).length} of ${plural(retried.length + failed.length + departed.length, "payment")}.`,
    )

const countWords: Readonly<Record<string, string>> = {
  PROJECTED: "projected",
  WITHDRAWN: "withdrawn",
  UNCHANGED: "right already",
  UNLISTED: "never published",
  REFUSED: "refused; see effect-bookings status",
  FAILED: "failed; run it again to take up from there",
}

export const rebuildView = (counts: Counts): string =>
  Object.keys(counts).length === 0
    ? "There was nothing to do."
    : section(
        "Listings",
        Object.entries(counts).map(([outcome, count]) => [count, countWords[outcome] ?? outcome]),
      )

export const checkView = ({ listings, bookings, total, findings }: CheckReport): string =>
  paragraphs(
    total > 0 &&
      table([["PROBLEM", "DOCUMENT", "DETAIL"], ...findings.map(({ kind, path, detail }) => [kind, path, detail])]),
    `Checked ${plural(listings, "listing")} and ${plural(bookings, "booking")}: ` +
      (total === 0
        ? "no problems."
        : `${plural(total, "problem")}${total > findings.length ? `, of which ${findings.length} are listed` : ""}.`),
  )
