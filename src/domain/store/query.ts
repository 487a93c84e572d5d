import type { Collection, Location } from "./collection.ts"

/** What a filter or a cursor can hold. Instants are Dates here, as they are in a write. */
export type Scalar = string | number | boolean | Date

/** Stands for the document's id in a filter. */
export const byId = "__name__"

export type Filter<Field extends string = string> =
  | readonly [field: Field, operator: "==" | "<" | "<=" | ">=", value: Scalar]
  | readonly [field: Field, operator: "in", values: ReadonlyArray<string>]

/** The place after which a page starts. `value` is the ordering field as it is stored. */
export interface Cursor {
  readonly id: string
  readonly value?: unknown
}

/** Results are in ascending order of `orderBy`, then of id. Every query has a limit. */
export interface RawQuery {
  readonly collection: Location
  readonly where?: ReadonlyArray<Filter>
  readonly orderBy?: string
  readonly after?: Cursor | undefined
  readonly limit: number
}

export interface Query<A> extends RawQuery {
  readonly collection: Collection<A>
  readonly where?: ReadonlyArray<Filter<NoInfer<keyof A & string> | typeof byId>>
  readonly orderBy?: NoInfer<keyof A & string>
}
