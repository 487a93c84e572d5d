/** Every query is read in pages, so that memory does not grow with the size of a collection. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/errors.ts"
import type { Existing } from "../../domain/store/collection.ts"
import type { Cursor, Query } from "../../domain/store/query.ts"
import type { Reader } from "../../services/Firestore.ts"

export const pageSize: number = 100

/** For listings and experiences. The largest take megabytes each once they are read, so a hundred would not fit. */
export const listingPageSize: number = 16

export type Page<A> = Arr.NonEmptyReadonlyArray<Existing<A>>

/**
 * The query's results, a page at a time. The next page is not read until the stream's consumer asks for it. Every page
 * has the query's limit, unless `limitAfter` sizes it from the page before.
 */
export const pagesOf = <A>(
  reader: Reader,
  query: Query<A>,
  limitAfter: (page: Page<A>) => number = () => query.limit,
): Stream.Stream<Page<A>, StoreUnavailable> =>
  Stream.paginate(query, (current) =>
    Effect.map(reader.query(current), (page) => {
      if (!Arr.isReadonlyArrayNonEmpty(page)) return [[], Option.none()] as const
      const { ref, data } = Arr.lastNonEmpty(page)
      const after: Cursor = { id: ref.id, value: query.orderBy === undefined ? undefined : data[query.orderBy] }
      const next: Query<A> = { ...query, after, limit: limitAfter(page) }
      return [[page], page.length < current.limit ? Option.none() : Option.some(next)] as const
    }),
  )

/** Every row of a query whose result is small by nature, such as the open incidents. */
export const allRows = <A>(
  reader: Reader,
  query: Omit<Query<A>, "limit">,
): Effect.Effect<ReadonlyArray<Existing<A>>, StoreUnavailable> =>
  Effect.map(Stream.runCollect(pagesOf(reader, { ...query, limit: pageSize })), Arr.flatten)
