/** The environment variables that the live layers read. An error names the variable and never shows its value. */
import * as Config from "effect/Config"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { wholeNumber } from "../domain/base/input.ts"
import { expecting } from "../domain/base/values.ts"

/**
 * A secret is checked up front. One that is not bound to the function reads as "", and one with a character outside
 * ASCII cannot be sent in a header, which would look like an outage.
 */
const secret = (name: string, expected: string, pattern: RegExp): Config.Config<string> =>
  Config.schema(Schema.Trim.check(expecting(expected, (value: string) => pattern.test(value))), name)

export const secretKey: Config.Config<Redacted.Redacted> = Config.map(
  secret("STRIPE_SECRET_KEY", "a Stripe secret key, with no quotes or spaces in it", /^[!#-&(-~]+$/),
  (key) => Redacted.make(key),
)

/** Several may be given, with commas between them, while one is being rolled. */
export const webhookSecrets: Config.Config<ReadonlyArray<Redacted.Redacted>> = Config.map(
  secret("STRIPE_WEBHOOK_SECRET", "one or more signing secrets, with commas between them", /[^\s,]/),
  (list) => (list.match(/[^\s,]+/g) ?? []).map((each) => Redacted.make(each)),
)

const isSafeForTheKey = ({ protocol, hostname, pathname }: URL): boolean =>
  pathname === "/" &&
  (protocol === "https:" || (protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)))

export const apiUrl: Config.Config<URL> = Config.schema(
  Schema.URLFromString.check(expecting("an https origin, or an http one on loopback", isSafeForTheKey)),
  "STRIPE_API_URL",
).pipe(Config.withDefault(new URL("https://api.stripe.com")))

export const feeBps: Config.Config<number | undefined> = Config.schema(
  Schema.String.pipe(Schema.decodeTo(wholeNumber(0, 10_000))),
  "PLATFORM_FEE_BPS",
).pipe(Config.withDefault(undefined))

export const projectId: Config.Config<string> = Config.NonEmptyString("GCLOUD_PROJECT").pipe(
  Config.orElse(() => Config.NonEmptyString("GOOGLE_CLOUD_PROJECT")),
)
