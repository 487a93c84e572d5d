import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/errors.ts"
import type { Existing } from "../../domain/store/collection.ts"
import type { Query } from "../../domain/store/query.ts"
import type { Reader } from "../../services/Firestore.ts"

export const pageSize: number = 100

/** For listings and experiences. The largest take megabytes each once they are read, so a hundred would not fit. */
export const listingPageSize: number = 16

/**
 * Hands `visit` one page of the query after another, until they run out or it answers false. Memory is one page,
 * and a row is met once even if `visit` leaves it as it is. Returns whether it reached the end.
 */
export const eachPage: <A, E, R>(
  reader: Reader,
  query: Query<A>,
  visit: (page: ReadonlyArray<Existing<A>>) => Effect.Effect<boolean | void, E, R>,
) => Effect.Effect<boolean, E | StoreUnavailable, R> = Effect.fnUntraced(function* (reader, query, visit) {
  let after = query.after
  for (;;) {
    const page = yield* reader.query({ ...query, after })
    const last = page.at(-1)
    if (last === undefined) return true
    if ((yield* visit(page)) === false) return false
    if (page.length < query.limit) return true
    after = { id: last.ref.id, value: query.orderBy === undefined ? undefined : last.data[query.orderBy] }
  }
})

/** Every row of a query that is small by nature, such as the open incidents. */
export const allRows: <A>(
  reader: Reader,
  query: Omit<Query<A>, "limit">,
) => Effect.Effect<ReadonlyArray<Existing<A>>, StoreUnavailable> = Effect.fnUntraced(function* <A>(
  reader: Reader,
  query: Omit<Query<A>, "limit">,
) {
  const rows: Array<Existing<A>> = []
  yield* eachPage(reader, { ...query, limit: pageSize }, (page) => Effect.sync(() => void rows.push(...page)))
  return rows
})
