/**
 * What the model may look at: raw documents and Stripe's books. The shapes are written out again here from the
 * documentation, because a model that used the package's own schemas or rules would agree with the package's mistakes.
 */
import type { Change, MemoryDatabase } from "../../../layers/firestore/memory-database.ts"
import type { FakeStripe } from "../../../layers/stripe/fake/fake-stripe.ts"
import type { FakeIntent } from "../../../layers/stripe/fake/objects.ts"

export interface RawListing {
  readonly organizationId: string
  readonly slug: string
  readonly status: string
  readonly version: number
  readonly title: string
  readonly summary: string
  readonly details?: Readonly<Record<string, number>>
  readonly priceMinor: number
  readonly currency: string
  readonly timeZone: string
  readonly cutoffMinutes?: number | null
  readonly minQuantity?: number | null
  readonly maxQuantity?: number | null
  readonly ticketTypes?: ReadonlyArray<{
    readonly id: string
    readonly title: string
    readonly priceMinor: number
    readonly seats?: number
    readonly accompanied?: boolean
    readonly maxCount?: number
  }> | null
}

export interface RawDeparture {
  readonly startTime: string
  readonly capacity: number
  readonly held: number
  readonly booked: number
  readonly closed?: boolean
  readonly canceledForGood?: boolean
  readonly ticketPrices?: Readonly<Record<string, number>> | null
}

/** Names a departure. */
export interface Place {
  readonly listingId: string
  readonly date: string
  readonly startTime: string
}

export interface RawLeased {
  readonly fencingToken: number
  readonly lease: { readonly expiresAt: Date } | null
}

/** One of a payment's open problems, as `inspect` shows it. */
export interface RawProblem {
  readonly key: string
  readonly reason: string
  readonly amountMinor: number | null
  readonly deadline: number | null
  readonly about: string | null
  readonly commands: ReadonlyArray<{ readonly command: string; readonly as: string | null }>
}

export interface RawInspection {
  readonly incidentOpen: boolean
  readonly problems: ReadonlyArray<RawProblem>
  readonly balances: {
    readonly owedToCustomerMinor: number
    readonly owedByOrganizationMinor: number
    readonly borneByPlatformMinor: number
  }
}

export interface RawDocuments {
  organizations: {
    readonly verified: boolean
    readonly payoutsEnabled: boolean
    readonly stripeAccountId?: string
    readonly onBehalfOf?: boolean
  }
  listings: RawListing
  availability: { readonly date: string; readonly departures: ReadonlyArray<RawDeparture> }
  experiences: { readonly status: string; readonly version: number } & Readonly<Record<string, unknown>>
  searchProjection: Readonly<Record<string, unknown>>
  bookings: Place & {
    readonly status: string
    readonly customerId: string
    readonly organizationId: string
    readonly quantity: number
    readonly amountMinor: number
    readonly currency: string
    readonly title: string
    readonly reference: string
    readonly startsAt: Date
    readonly earliestStartsAt?: Date
    readonly createdAt: Date
    readonly details?: Readonly<Record<string, unknown>>
    readonly tickets: ReadonlyArray<{ readonly id: string; readonly count: number; readonly priceMinor: number }>
    readonly noCard?: string
    readonly paidMinor?: number
    readonly refundedMinor?: number
    readonly refundOwedMinor?: number
    readonly dispute?: string | null
    readonly cancellation?: { readonly cause: string; readonly at: Date }
  }
  holds: Place & {
    readonly status: string
    readonly quantity: number
    readonly expiresAt: Date
    readonly paidForMinor?: number
    readonly ticketLines: ReadonlyArray<{
      readonly id: string
      readonly count: number
      readonly seats: number
      readonly priceMinor: number
    }>
  }
  checkoutHolders: {
    readonly sagaId: string
    readonly forgetAt: Date
    readonly clearedAt: Date | null
    readonly usage: ReadonlyArray<{ readonly hour: Date; readonly heldMs: number }>
  }
  sweepCursors: { readonly afterCreatedAt?: Date; readonly retryIds?: ReadonlyArray<string> }
  fees: { readonly amountMinor: number; readonly currency: string; readonly organizationId: string }
  catalogIncidents: { readonly reasons: ReadonlyArray<string> }
  catalogProjections: { readonly outcome: string }
  paymentSagas: RawLeased & {
    readonly status: string
    readonly paymentIntentId: string | null
    readonly cancelCause?: string | null
    readonly nextCheckAt?: Date | null
    readonly seatsDepartAt?: Date
    readonly moneyBack?: { readonly decisions: ReadonlyArray<unknown> }
    readonly refundedMinor?: number
    readonly lostMinor?: number
    readonly transfer?: { readonly reversedMinor: number; readonly feeRefundedMinor: number }
  }
  paymentCaptureRequests: {
    readonly sagaId: string
    readonly state: string
    readonly attempts: number
    readonly lateCaptureApprovedAt?: Date
  }
  paymentRefunds: RawLeased & {
    readonly sagaId: string
    readonly state: string
    readonly amountMinor: number
    readonly attempts: number
    readonly stripeRefundId: string | null
    readonly promiseId?: string | null
    readonly borneBy: string | null
    readonly sentAt?: Date | null
  }
  paymentIncidents: { readonly open: boolean }
  bookingOperations: { readonly sagaId: string }
  departureCancellations: Place & { readonly open: boolean }
  audit: {
    readonly action: string
    readonly sagaId?: string
    readonly listingId?: string
    readonly outboxId?: string | null
    readonly outcome?: string | null
  }
  outbox: { readonly type: string; readonly payload: Readonly<Record<string, unknown>>; readonly createdAt: Date }
}

type Name = keyof RawDocuments

export interface RawChange<A> {
  readonly id: string
  readonly path: string
  readonly before: A | undefined
  readonly after: A
}

/** One commit's changes, by collection. */
export class CommitView {
  readonly #byName = new Map<string, Array<RawChange<unknown>>>()

  constructor(changes: ReadonlyArray<Change>) {
    for (const { path, before, after } of changes) {
      const [name = "", id = ""] = path.split("/").slice(-2)
      if (after !== undefined) this.#byName.set(name, [...(this.#byName.get(name) ?? []), { id, path, before, after }])
    }
  }

  to<N extends Name>(name: N): ReadonlyArray<RawChange<RawDocuments[N]>> {
    return (this.#byName.get(name) ?? []) as ReadonlyArray<RawChange<RawDocuments[N]>>
  }

  /** The action that the commit's audit row gives for a checkout. */
  actionOn(sagaId: string): string | undefined {
    return this.to("audit").find(({ after }) => after.sagaId === sagaId)?.after.action
  }
}

export class Evidence {
  readonly #database: MemoryDatabase
  readonly stripe: FakeStripe
  readonly now: () => number

  constructor(database: MemoryDatabase, stripe: FakeStripe, now: () => number) {
    this.#database = database
    this.stripe = stripe
    this.now = now
  }

  read<N extends Name>(name: N, id: string): RawDocuments[N] | undefined {
    return this.#database.get(`${name}/${id}`)?.data as RawDocuments[N] | undefined
  }

  list<N extends Name>(
    name: N,
    parent: string = "",
  ): ReadonlyArray<{ readonly id: string; readonly data: RawDocuments[N] }> {
    return this.#database.list(`${parent}${name}`) as unknown as ReadonlyArray<{ id: string; data: RawDocuments[N] }>
  }

  daysOf(listingId: string): ReadonlyArray<RawDocuments["availability"]> {
    return this.list("availability", `listings/${listingId}/`).map(({ data }) => data)
  }

  departureAt({ listingId, date, startTime }: Place): RawDeparture | undefined {
    return this.daysOf(listingId)
      .find((day) => day.date === date)
      ?.departures.find((each) => each.startTime === startTime)
  }

  intentOf(sagaId: string): Readonly<FakeIntent> | undefined {
    return this.stripe.intent(this.read("paymentSagas", sagaId)?.paymentIntentId ?? "")
  }
}
