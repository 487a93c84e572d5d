/** Does in a Firebase project what can be done without an account, and lists the rest. */
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, relative, resolve } from "node:path"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { InvalidInput } from "../../domain/base/input.ts"
import { printable } from "../../domain/base/printable.ts"
import { changingFlags, commonFlags, described, setting } from "./flags.ts"
import { type Change, faultIn, onDisk, readFile } from "./init-files.ts"
import { planIndexes } from "./init-indexes.ts"
import { findProject, type Project } from "./init-project.ts"
import { planSettings, readLocalSettings } from "./init-settings.ts"
import { planStarter } from "./init-starter.ts"
import { report } from "./report.ts"
import { shellWord, table } from "./text.ts"

/** A bare number other than 0 is refused, since 10 could be a percentage or basis points, and 0.1 a fraction. */
const parseFee = (typed: string): Effect.Effect<number, InvalidInput> => {
  if (typed === "0") return Effect.succeed(0)
  const [, percent, bps] = /^(?:(\d*[.,]\d{1,2}|\d+)\s*%|(\d+)\s*bps)$/i.exec(typed) ?? []
  const feeBps = percent === undefined ? Number(bps) : Math.round(Number(percent.replace(",", ".")) * 100)
  return feeBps <= 10_000
    ? Effect.succeed(feeBps)
    : Effect.fail(faultIn("--fee", "Expected a share of up to 100% with its unit, as in 10%, 7.5% or 750bps"))
}

const packageFolder = "node_modules/effect-bookings"

/** Rules are left to the host, since only a person can tell what the rest of them allow. */
const rulesLeft = Effect.fnUntraced(function* ({ root, firestore: { rules } }: Project) {
  const copy = `the match blocks of ${packageFolder}/firestore.rules into ${rules ?? "your rules"}`
  if (rules === undefined) return [`Run firebase init firestore, and copy ${copy}.`]
  const { text = "" } = yield* readFile(resolve(root, rules))
  const open = `${rules} has a rule that matches every document, as the template's does. Remove it, or make sure that it allows no writes. Otherwise anyone can set a price or confirm a booking.`
  return [
    ...(/match\s+\/\{\w+=\*\*\}/.test(text) ? [open] : []),
    ...(/match\s+\/experiences\//.test(text) ? [] : [`Copy ${copy}.`]),
  ]
})

/** A deploy uploads only the functions folder, and installs from that. */
const tarballLeft = ({ manifest }: Project): ReadonlyArray<string> =>
  /^file:(\.\.|\/|\w:)/.test(manifest.value.dependencies?.["effect-bookings"] ?? "")
    ? ["Copy the package's tarball into the functions folder and install it from there, or a deploy will not find it."]
    : []

const accountsLeft = ({ firestore: { location } }: Project): ReadonlyArray<string> => [
  `The functions run in us-west4, unless setGlobalOptions or their options name a region. Choose one beside your database${location === undefined ? "" : `, which is in ${location}`}.`,
  "Add the webhook endpoint in Stripe, set STRIPE_SECRET_KEY and STRIPE_WEBHOOK_SECRET with firebase functions:secrets:set, and deploy.",
  "Run npx effect-bookings doctor, which checks the deployment.",
]

interface Outcome {
  readonly folder: string
  readonly changes: ReadonlyArray<Change>
  readonly toRun: ReadonlyArray<string>
  readonly left: ReadonlyArray<string>
}

/** Everything is read and planned first, so that a refusal changes nothing. */
const plan = Effect.fnUntraced(function* (
  fee: string | undefined,
  database: string | undefined,
): Effect.fn.Return<Outcome, InvalidInput> {
  const feeBps = fee === undefined ? undefined : yield* parseFee(fee)
  const project = yield* findProject(process.cwd(), database)
  const indexes = yield* planIndexes(project)
  const settings = planSettings(yield* readLocalSettings(project.folder))
  const starter = yield* planStarter(project, feeBps)
  return {
    folder: project.folder,
    changes: [indexes, settings, starter]
      .flatMap(({ changes }) => changes)
      .filter(({ file, text }) => text !== file.text),
    toRun: settings.left.length === 0 ? starter.toRun : starter.toRun.filter((command) => command === "npm install"),
    left: [
      ...starter.left,
      ...settings.left,
      ...tarballLeft(project),
      ...(yield* rulesLeft(project)),
      ...indexes.left,
      ...accountsLeft(project),
    ],
  }
})

const write = ({ file: { path }, text }: Change): Effect.Effect<void, InvalidInput> =>
  onDisk(path, () => {
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  })

const view =
  (isDryRun: boolean) =>
  ({ folder, changes, toRun, left }: Outcome): string => {
    const [create, edit] = isDryRun ? ["Would create", "Would edit"] : ["Created", "Edited"]
    const rows = changes.map(({ file, gains }) => [
      file.text === undefined ? create : edit,
      relative(".", file.path),
      gains,
    ])
    const way = relative(".", folder)
    const commands = [...(way === "" ? [] : [`cd ${shellWord(way)}`]), ...toRun].map((each) => `  ${printable(each)}`)
    return [
      rows.length === 0 ? "No file needs a change." : table(rows),
      ...(isDryRun || toRun.length === 0
        ? []
        : ["", "To see a ticket sold on the emulators, which need Java 21:", ...commands]),
      "",
      `What is left before you go live (the guide is ${packageFolder}/docs/deployment.md):`,
      ...left.map((step, index) => `  ${index + 1}. ${printable(step)}`),
    ].join("\n")
  }

export const initCommand = Command.make(
  "init",
  {
    fee: setting("fee", "The platform's share of each sale, as 10% or 1000bps. Only the first run needs it"),
    database: commonFlags.database,
    dryRun: changingFlags.dryRun,
  },
  ({ fee, database, dryRun }) =>
    report(
      Effect.tap(plan(Option.getOrUndefined(fee), Option.getOrUndefined(database)), ({ changes }) =>
        Effect.forEach(dryRun ? [] : changes, write),
      ),
      { asJson: false, view: view(dryRun), isClean: () => true },
    ),
).pipe(
  described(
    "Add the functions, the indexes and local settings to a Firebase project. It keeps all that you wrote, and needs no account.",
    ["init --fee 10%", "In the functions folder of a project"],
    ["init --dry-run", "See what an upgrade adds"],
  ),
)
