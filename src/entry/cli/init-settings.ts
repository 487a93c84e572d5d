/** The settings that give the emulators the fake Stripe. Firebase reads these two files only in the emulators. */
import { join } from "node:path"
import { parseEnv } from "node:util"
import * as Effect from "effect/Effect"
import type { InvalidInput } from "../../domain/base/input.ts"
import { FakeStripe } from "../../layers/stripe/fake/fake-stripe.ts"
import { defaultFakePort } from "./fake-stripe.ts"
import { type Change, type HostFile, readFile, type Step, withLines } from "./init-files.ts"

const { secretKey, webhookSecret } = new FakeStripe(() => 0)

// Without the second, Google's libraries look for a cloud machine's metadata server whenever a function starts.
const fakeEnv = { STRIPE_API_URL: `http://127.0.0.1:${defaultFakePort}`, METADATA_SERVER_DETECTION: "none" }
const fakeSecrets = { STRIPE_SECRET_KEY: secretKey, STRIPE_WEBHOOK_SECRET: webhookSecret }

export interface LocalSettings {
  readonly env: HostFile
  readonly secrets: HostFile
  /** The port on which the functions look for the fake, if they do. */
  readonly port: number | undefined
  /** The settings that the host has given a value which is not the fake's. */
  readonly others: ReadonlyArray<string>
}

const valuesIn = ({ text = "" }: HostFile): NodeJS.Dict<string> => parseEnv(text.replace(/^\uFEFF/, ""))

export const readLocalSettings = Effect.fnUntraced(function* (
  folder: string,
): Effect.fn.Return<LocalSettings, InvalidInput> {
  const [env, secrets] = [yield* readFile(join(folder, ".env.local")), yield* readFile(join(folder, ".secret.local"))]
  const values = { ...valuesIn(env), ...valuesIn(secrets) }
  const url = values["STRIPE_API_URL"]
  const [, port] = /^http:\/\/(?:127\.0\.0\.1|localhost):(\d+)\/?$/.exec(url ?? "") ?? []
  const others = [
    ...(url !== undefined && port === undefined ? ["STRIPE_API_URL"] : []),
    ...Object.entries(fakeSecrets).flatMap(([name, fakes]) => ((values[name] ?? fakes) === fakes ? [] : [name])),
  ]
  return { env, secrets, port: port === undefined ? undefined : Number(port), others }
})

const completed = (file: HostFile, wanted: Readonly<Record<string, string>>): ReadonlyArray<Change> => {
  const missing = Object.entries(wanted).filter(([name]) => !(name in valuesIn(file)))
  const lines = ["# For the fake Stripe. Only the emulators read this file.", ...missing.map((pair) => pair.join("="))]
  return missing.length === 0
    ? []
    : [{ file, text: withLines(file, lines), gains: missing.map(([name]) => name).join(", ") }]
}

/** The settings work only together, so a host that has another Stripe for its emulators gets none of them. */
export const planSettings = ({ env, secrets, others }: LocalSettings): Step =>
  others.length === 0
    ? { changes: [...completed(env, fakeEnv), ...completed(secrets, fakeSecrets)], left: [] }
    : {
        changes: [],
        left: [
          `Your emulators have their own ${others.join(" and ")}. To pay with the fake Stripe instead, take that out of .env.local and .secret.local, and run init again.`,
        ],
      }
