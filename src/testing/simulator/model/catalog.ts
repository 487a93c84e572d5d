/** The catalogue is judged at each commit that leaves no event waiting, before anything later can repair it. */
import { isDeepStrictEqual } from "node:util"
import type { CommitView, Evidence, RawDocuments, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, mostSkewMs } from "./sale.ts"
import { expectedCalendar, isCompany, isTrading, saleEndsAt, typesOf } from "./shop.ts"

const rule = "the catalogue is current"

const demandFields = (id: string, shown: Readonly<Record<string, unknown>> | undefined, expected: object): void => {
  const wrong = Object.entries(expected).filter(([field, value]) => !isDeepStrictEqual(shown?.[field], value))
  demand(wrong.length === 0, rule, id, "should show", Object.fromEntries(wrong))
}

const demandWithdrawn = (evidence: Evidence, slug: string, status: string): void => {
  demand(evidence.read("searchProjection", slug) === undefined, rule, slug, "is off sale, and can be found")
  const experience = evidence.read("experiences", slug)
  if (experience !== undefined)
    demandFields(slug, experience, { status, availability: "SOLD_OUT", bookableUntil: null })
}

const judgeListing = (evidence: Evidence, id: string, listing: RawListing): void => {
  const { slug, title, summary, currency, organizationId, version, timeZone } = listing
  // A draft may ask for a slug that another listing has.
  if (listing.status === "DRAFT" && slug !== id) return
  const [experience, search] = [evidence.read("experiences", slug), evidence.read("searchProjection", slug)]
  if (listing.status !== "PUBLISHED" || !isTrading(evidence, listing))
    return demandWithdrawn(evidence, slug, listing.status === "IN_REVIEW" ? "IN_REVIEW" : "SUSPENDED")
  const next = expectedCalendar(evidence, id, listing).find(
    ({ status }) => status === "AVAILABLE" || status === "LIMITED",
  )
  const types = typesOf(listing, next && evidence.departureAt({ listingId: id, ...next }))
  const card = {
    slug,
    title,
    summary,
    currency,
    priceMinor: types.find(isCompany)?.priceMinor,
    availability: next?.status ?? "SOLD_OUT",
    serviceDate: next?.date ?? null,
    startsAt: next === undefined ? null : new Date(next.startsAt),
  }
  demandFields(id, search, { ...card, soldOut: next === undefined })
  const [words, keywords] = [`${title} ${summary}`.toLowerCase().split(" "), search?.["keywords"]]
  const isFound = (word: string): boolean =>
    !/^[a-z]+$/.test(word) || (Array.isArray(keywords) && keywords.includes(word))
  demand(words.every(isFound), rule, id, "cannot be found by each of its words")
  const isOwn = (word: unknown): boolean => words.includes(String(word))
  demand(
    !words.every((word) => /^[a-z\d]{1,64}$/.test(word)) || [keywords].flat().every(isOwn),
    rule,
    id,
    "is found by",
    keywords,
  )
  demandFields(id, experience, {
    ...card,
    listingId: id,
    organizationId,
    version,
    timeZone,
    status: "PUBLISHED",
    remainingCapacity: next?.remainingCapacity ?? 0,
    bookableUntil: next === undefined ? null : new Date(next.bookableUntil),
    withdrawnAt: null,
    details: listing.details ?? null,
    ticketTypes: listing.ticketTypes ?? undefined,
    minQuantity: listing.minQuantity ?? undefined,
    maxQuantity: listing.maxQuantity ?? undefined,
  })
}

export class Catalog {
  /** An organization has changed, and nobody has asked for a refresh. Only the daily round notices that. */
  awaitsRound: boolean = false
  readonly #evidence: Evidence
  readonly #roundMs: number
  /** The listing of each event that has no receipt yet, by the event's id. */
  readonly #waiting = new Map<string, unknown>()
  readonly #announced = new Set<unknown>()
  /** The listings whose documents the host has written behind the package's back. */
  readonly #tamperedWith = new Set<string>()

  constructor(evidence: Evidence, roundMs: number) {
    this.#evidence = evidence
    this.#roundMs = roundMs
  }

  /** The daily round would repair a row that the sweep has lost, so the cursor itself is judged. */
  #judgeCursor({ afterCreatedAt, retryIds = [] }: RawDocuments["sweepCursors"]): void {
    const givenUpBefore = this.#evidence.now() + mostSkewMs - 2 * this.#roundMs
    for (const id of this.#waiting.keys()) {
      const createdAt = this.#evidence.read("outbox", id)?.createdAt.getTime() ?? 0
      const isPassed = createdAt < (afterCreatedAt?.getTime() ?? 0) && createdAt > givenUpBefore
      demand(!isPassed || retryIds.includes(id), "no event is skipped", id, "is behind the cursor, with no receipt")
    }
  }

  /** Whether a sale has ended that no sweep need have seen yet, or is so near its end that the clocks disagree. */
  #isAtCutOff(id: string, listing: RawListing): boolean {
    const [evidence, now] = [this.#evidence, this.#evidence.now()]
    const shownUntil = evidence.read("experiences", listing.slug)?.["bookableUntil"]
    if (shownUntil instanceof Date && shownUntil.getTime() <= now) return true
    return evidence
      .daysOf(id)
      .some(({ date, departures }) =>
        departures.some(({ startTime }) => Math.abs(saleEndsAt({ date, startTime }, listing) - now) <= mostSkewMs),
      )
  }

  afterCommit(actor: Actor, commit: CommitView): void {
    for (const { id, before, after } of commit.to("experiences"))
      demand(after.version >= (before?.version ?? 0), "the catalogue never goes back a version", id)
    for (const { id, after } of commit.to("outbox")) {
      if (!after.type.startsWith("listing.")) continue
      this.#waiting.set(id, after.payload["listingId"])
      this.#announced.add(after.payload["listingId"])
    }
    for (const { id } of commit.to("catalogProjections")) this.#waiting.delete(id)
    for (const { id, after } of commit.to("sweepCursors")) if (id === "outbox") this.#judgeCursor(after)
    this.awaitsRound ||= commit.to("organizations").some(({ before }) => before !== undefined)

    const edited = [...commit.to("listings"), ...commit.to("availability")].map(({ path }) => path.split("/")[1] ?? "")
    if (actor.name === "host") {
      for (const id of edited) if (this.#announced.has(id)) this.#tamperedWith.add(id)
    } else if (edited.length + commit.to("catalogProjections").length + commit.to("experiences").length > 0)
      this.judgeIfSettled()
  }

  judgeIfSettled(): void {
    if (this.awaitsRound) return
    const waiting = new Set(this.#waiting.values())
    for (const { id, data } of this.#evidence.list("listings")) {
      const isExcused =
        waiting.has(id) ||
        this.#tamperedWith.has(id) ||
        this.#evidence.read("catalogIncidents", id) !== undefined ||
        this.#isAtCutOff(id, data)
      if (!isExcused) judgeListing(this.#evidence, id, data)
    }
  }

  /** The listing with this slug was deleted, and a daily round has been since. */
  judgeDeleted(slug: string): void {
    demandWithdrawn(this.#evidence, slug, "SUSPENDED")
  }

  /** Once the sweeps and the operator have finished, nothing is excused. */
  judge(): void {
    for (const { id, data } of this.#evidence.list("listings")) judgeListing(this.#evidence, id, data)
  }
}
