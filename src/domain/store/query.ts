import type { Collection, Location } from "./collection.ts"

/** The values that a filter can compare with. An instant is given as a Date, which is how it is stored. */
type Scalar = string | number | boolean | Date

/** Stands for the document's id in a filter. */
export const byId = "__name__"

export type Condition<Field extends string = string> =
  | readonly [field: Field, operator: "==" | "<" | "<=" | ">=", value: Scalar]
  | readonly [field: Field, operator: "in", values: ReadonlyArray<string>]

/** The place after which a page starts. `value` is the ordering field as it is stored. */
export interface Cursor {
  readonly id: string
  readonly value?: unknown
}

/** Results are in ascending order of `orderBy`, then of id. A filter on `__name__` is about the id. */
export interface RawQuery {
  readonly collection: Location
  readonly where?: ReadonlyArray<Condition>
  readonly orderBy?: string
  readonly after?: Cursor | undefined
  readonly limit: number
}

export interface Query<A> extends RawQuery {
  readonly collection: Collection<A>
  readonly where?: ReadonlyArray<Condition<NoInfer<keyof A & string> | typeof byId>>
  readonly orderBy?: NoInfer<keyof A & string>
}
