/**
 * Stripe's books say what money has moved, and these records say what people have decided. What anyone owes is a
 * sum of the two. Decisions are only ever appended, and their instants are plain milliseconds.
 */
import * as Schema from "effect/Schema"
import { Positive } from "../base/values.ts"

export const bearers = ["organization", "platform"] as const

/** Who is out of pocket when money goes back to a customer. */
export type Bearer = (typeof bearers)[number]

/** What `accept` can be told, where a problem has two answers. */
export const answers = ["paid_elsewhere", "given_up", "pays_what_is_owed", "separate"] as const
export type Answer = (typeof answers)[number]

const Bearer = Schema.Literals(bearers)
const Id = Schema.NonEmptyString

/** The customer is to get an amount back. */
const Promised = Schema.TaggedStruct("Promised", {
  id: Id,
  /** "all" is whatever is left, now or later, less what is given up after this decision. */
  amountMinor: Schema.Union([Positive, Schema.Literal("all")]),
  /** It is null for a refund that someone else made with no reversal. An `Assigned` then says who bears that. */
  borneBy: Schema.NullOr(Bearer),
  at: Schema.Finite,
  /** It came with a change of the booking, so keeping it does not end the booking. Format 2 did not say. */
  isForChange: Schema.NullOr(Schema.Boolean),
})
export type Promised = typeof Promised.Type

const Part = Schema.Struct({ promiseId: Id, amountMinor: Positive })

/** How much of a refund is for one promise. */
export type Part = typeof Part.Type

/** Says which promises a refund pays, where its own document does not. The id is the refund's. */
const Applied = Schema.TaggedStruct("Applied", { id: Id, parts: Schema.Array(Part) })

/** A promise is to be sent again, although these refunds of it have failed. */
const Resent = Schema.TaggedStruct("Resent", { id: Id, promiseId: Id, refundIds: Schema.Array(Id) })

/**
 * An operator has said that Stripe is not to pay this much of a promise. When a promise is given up, any part of it that the
 * payment had no room for has `lapsed`. The operator was not asked about that money, so "all" still includes it.
 */
const Ended = Schema.TaggedStruct("Ended", {
  id: Id,
  ...Part.fields,
  as: Schema.Literals(["paid_elsewhere", "given_up", "lapsed"]),
  /** What is paid or owed of the promise afterwards. */
  leftMinor: Schema.Natural,
  at: Schema.Finite,
})
export type Ended = typeof Ended.Type

/** A cost is a promise, the excess of one that was overpaid, or a dispute. */
const costFields = { id: Id, costId: Id, amountMinor: Positive, at: Schema.Finite }

/** Says who bears this much of a cost that named nobody. */
const Assigned = Schema.TaggedStruct("Assigned", { ...costFields, borneBy: Bearer })
export type Assigned = typeof Assigned.Type

/** An operator has excused the organization from this much of one cost. */
const Waived = Schema.TaggedStruct("Waived", {
  ...costFields,
  /** What it had paid of that cost already. If the cost shrinks, the waiver does not move on to that part. */
  reversedMinor: Schema.Natural,
})

/** This much of a reversal by hand counts towards the organization's share. Its id and currency are the reversal's. */
const Credited = Schema.TaggedStruct("Credited", {
  id: Id,
  amountMinor: Schema.Natural,
  /** The part that was for costs with no bearer, in the payment's currency, and the ids of those costs. */
  forUndecidedMinor: Schema.Natural,
  forCostIds: Schema.Array(Id),
})

/** An operator has paid the organization back for an overcharge. */
const PaidBack = Schema.TaggedStruct("PaidBack", { id: Id, amountMinor: Positive })

/** How the organization stood when the record was upgraded from format 2, in which every reversal counted. */
const CarriedOver = Schema.TaggedStruct("CarriedOver", {
  id: Id,
  shares: Schema.Array(Schema.Struct({ id: Id, amountMinor: Schema.Natural, createdAt: Schema.Finite })),
  reversedMinor: Schema.Natural,
  waivedMinor: Schema.Natural,
  overchargedMinor: Schema.Natural,
})
export type CarriedOver = typeof CarriedOver.Type

/** Format 2 took another refund as making up for this one, because their amounts were equal. The id is this one's. */
const Guessed = Schema.TaggedStruct("Guessed", { id: Id, amountMinor: Positive, borneBy: Schema.NullOr(Bearer) })

/** An operator has looked at the guess with this id. */
const Reviewed = Schema.TaggedStruct("Reviewed", { id: Id })

export const Decision = Schema.Union([
  Promised,
  Applied,
  Resent,
  Ended,
  Assigned,
  Waived,
  Credited,
  PaidBack,
  CarriedOver,
  Guessed,
  Reviewed,
])
export type Decision = typeof Decision.Type

type Of<Tag> = Extract<Decision, { readonly _tag: Tag }>

/** The decisions of one kind, in the order in which they were made. */
export const ofKind = <Tag extends Decision["_tag"]>(
  decisions: ReadonlyArray<Decision>,
  tag: Tag,
): ReadonlyArray<Of<Tag>> => decisions.filter((decision): decision is Of<Tag> => decision._tag === tag)
