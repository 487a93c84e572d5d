/** Makes every check. It is loaded on demand, since it needs the Admin SDK. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Firestore as Database } from "firebase-admin/firestore"
import type { Firestore } from "../../../services/Firestore.ts"
import { scheduledFunctions } from "../../../support/heartbeat.ts"
import { makeProgress } from "../report.ts"
import { checkBalance } from "./balance.ts"
import { checkFee, checkSweep } from "./functions.ts"
import { checkIndexes } from "./indexes.ts"
import { checkKey, checkMode } from "./key.ts"
import type { Line, Site, Verdict } from "./line.ts"
import { readOnSale } from "./on-sale.ts"
import { checkOrganizations } from "./organizations.ts"
import { openStripe } from "./stripe-reader.ts"
import { type CheckError, unchecked } from "./unchecked.ts"
import { checkWebhook } from "./webhook.ts"

export interface Examination extends Site {
  readonly lines: ReadonlyArray<Line>
}

export interface ExamineOptions {
  readonly webhookUrl: URL | undefined
  readonly maxListings: number
}

const linesOf = (
  check: string,
  checking: Effect.Effect<Verdict | ReadonlyArray<Verdict>, CheckError, Firestore>,
  needs?: string,
): Effect.Effect<ReadonlyArray<Line>, never, Firestore> =>
  Effect.match(checking, {
    onSuccess: (verdicts) => Arr.ensure(verdicts).map((verdict) => ({ check, ...verdict })),
    onFailure: (error) => [{ check, ...unchecked(error, needs) }],
  })

/** The checks run at once, and one that cannot be made does not stop the others. */
export const examine = Effect.fnUntraced(function* (
  site: Site,
  database: Database,
  { webhookUrl, maxListings }: ExamineOptions,
): Effect.fn.Return<Examination, never, Firestore> {
  const progress = yield* makeProgress
  const stripe = yield* Effect.cached(openStripe)
  const onSale = yield* Effect.cached(readOnSale(maxListings, progress))
  const lines = yield* Effect.all(
    [
      linesOf("indexes", checkIndexes(site, database)),
      ...scheduledFunctions.map((name) => linesOf(name, checkSweep(site, name))),
      linesOf("fee", checkFee),
      linesOf(
        "key",
        Effect.catchTag(Effect.flatMap(stripe, checkKey), "NoKey", ({ verdict }) => Effect.succeed(verdict)),
      ),
      linesOf(
        "mode",
        Effect.flatMap(stripe, (reader) => checkMode(site, reader)),
        "PaymentIntents",
      ),
      linesOf(
        "webhook",
        Effect.flatMap(stripe, (reader) => checkWebhook(site, reader, webhookUrl)),
        "webhook endpoints",
      ),
      linesOf(
        "balance",
        Effect.flatMap(Effect.all([stripe, onSale]), (both) => checkBalance(...both)),
        "the balance",
      ),
      linesOf(
        "organizations",
        Effect.flatMap(onSale, (found) => checkOrganizations(stripe, found, progress)),
      ),
    ],
    { concurrency: "unbounded" },
  )
  return { ...site, lines: lines.flat() }
})
