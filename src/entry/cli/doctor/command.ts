import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Refused } from "../../../domain/base/errors.ts"
import { commonFlags, described, runConnected, setting } from "../flags.ts"
import { exitCodes, report } from "../report.ts"
import type { ExamineOptions } from "./examine.ts"
import { examinationView, exitCodeOf } from "./view.ts"

const flags = {
  ...commonFlags,
  webhookUrl: setting("webhook-url", "Your endpoint's URL, if it is not stripeWebhook on cloudfunctions.net"),
  maxListings: Flag.Int("max-listings").pipe(
    Flag.withDescription("The most published listings to read. Default: 2000"),
    Flag.withDefault(2000),
  ),
}

/** The URL is only compared with those that Stripe has, and never called. */
const parseUrl = (typed: string): URL | null => URL.parse(/^https?:\/\//i.test(typed) ? typed : `https://${typed}`)

/** Connecting has initialised the default app. */
const examineConnected = Effect.fnUntraced(function* (database: string | undefined, options: ExamineOptions) {
  const [{ examine }, { databaseOf }, { getApp }] = yield* Effect.promise(() =>
    Promise.all([import("./examine.ts"), import("../../../layers/firestore/admin.ts"), import("firebase-admin/app")]),
  )
  const isEmulator = Option.isSome(yield* Config.option(Config.NonEmptyString("FIRESTORE_EMULATOR_HOST")))
  return yield* examine({ project: getApp().options.projectId ?? "", isEmulator }, databaseOf({ database }), options)
})

export const doctor = Command.make("doctor", flags, ({ webhookUrl: typed, maxListings, ...target }) => {
  const refuse = (field: string, detail: string): Effect.Effect<void> =>
    report(Effect.fail(new Refused({ reason: "invalid_input", field, detail })), {
      asJson: target.json,
      view: String,
      isClean: () => false,
    })
  const webhookUrl = Option.getOrUndefined(Option.map(typed, parseUrl))
  if (webhookUrl === null) return refuse("--webhook-url", "Expected a URL")
  if (maxListings < 1) return refuse("--max-listings", "Expected at least 1")
  return runConnected(
    { ...target, mayBeEmpty: true },
    examineConnected(Option.getOrUndefined(target.database), { webhookUrl, maxListings }),
    { view: examinationView, isClean: (result) => exitCodeOf(result) === exitCodes.ok, exitCodeOf },
  )
}).pipe(
  described(
    "Check a deployment's indexes, sweeps, fee, key, webhook, balance and organizations. It only reads. Exits 1 if a check fails.",
    ["doctor --project my-project", "After a deploy, and before going live"],
  ),
)
