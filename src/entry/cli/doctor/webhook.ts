/** Whether Stripe is set to send this deployment every event that it acts on. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { StripeId } from "../../../domain/base/values.ts"
import { moneyBackEventTypes, paymentEventTypes } from "../../../domain/payment/stripe-events.ts"
import { listOf, orNull } from "../../../layers/stripe/replies.ts"
import { failed, notChecked, passed, type Site, type Verdict } from "./line.ts"
import type { ReadError, StripeReader } from "./stripe-reader.ts"

const Endpoint = Schema.Struct({
  id: StripeId,
  url: Schema.URLFromString,
  status: Schema.String,
  enabled_events: Schema.Array(Schema.String),
  /** Set on an endpoint that gets the connected accounts' events in place of the platform's own. */
  application: orNull(Schema.String),
})
type Endpoint = typeof Endpoint.Type

const ourEvents = [...paymentEventTypes, ...moneyBackEventTypes]

const eventsLacking = (endpoints: ReadonlyArray<Endpoint>): ReadonlyArray<string> => {
  const sent = new Set(endpoints.flatMap(({ enabled_events }) => enabled_events))
  return sent.has("*") ? [] : ourEvents.filter((type) => !sent.has(type))
}

const isForPlatform = ({ application = null }: Endpoint): boolean => application === null

const isInUse = (endpoint: Endpoint): boolean => isForPlatform(endpoint) && endpoint.status === "enabled"

/** A URL can carry a secret anywhere after its host, so no more of it is shown. */
const named = (endpoints: ReadonlyArray<Endpoint>): string =>
  endpoints.map(({ id, url }) => `${id} at ${url.host}`).join(" and ")

const placeOf = ({ host, pathname }: URL): string => `${host}${pathname.replace(/\/+$/, "")}`

/** Only a cloudfunctions.net address names its project. Any other may be that of another project on the same account. */
const isUsualUrl = ({ project, isEmulator }: Site, url: URL): boolean =>
  /[/-]stripeWebhook$/.test(placeOf(url)) &&
  (isEmulator
    ? ["127.0.0.1", "localhost"].includes(url.hostname)
    : /^[a-z]+-[a-z]+\d+-(.+)\.cloudfunctions\.net$/.exec(url.hostname)?.[1] === project)

const addOne = "In the Dashboard, add one for your own account's snapshot events, as docs/deployment.md says."

const withNoneOfOurs = ({ isEmulator }: Site, endpoints: ReadonlyArray<Endpoint>): Verdict => {
  if (isEmulator)
    return notChecked("Stripe does not list what stripe listen forwards.", "Run this on the deployed project.")
  const fitting = endpoints.filter((each) => isInUse(each) && eventsLacking([each]).length === 0)
  return fitting.length === 0
    ? failed("No endpoint is known to be this project's.", `${addOne} If it is there, give its URL as --webhook-url.`)
    : notChecked(
        `All of our events go to ${named(fitting)}, but nothing shows that this project gets them.`,
        "Give your endpoint's URL as --webhook-url.",
      )
}

export const checkWebhook = Effect.fnUntraced(function* (
  site: Site,
  stripe: StripeReader,
  given: URL | undefined,
): Effect.fn.Return<Verdict, ReadError> {
  // An account has at most 16 endpoints, so one page is all of them.
  const { data: endpoints } = yield* stripe.get("/v1/webhook_endpoints?limit=100", listOf(Endpoint))
  const ours = endpoints.filter(({ url }) => (given ? placeOf(url) === placeOf(given) : isUsualUrl(site, url)))
  if (ours.length === 0)
    return given ? failed("No endpoint has the URL that you gave.", addOne) : withNoneOfOurs(site, endpoints)
  if (!ours.some(isForPlatform)) return failed(`Only connected accounts' events go to ${named(ours)}.`, addOne)
  const inUse = ours.filter(isInUse)
  if (inUse.length === 0)
    return failed(`Stripe sends nothing to ${named(ours.filter(isForPlatform))}.`, "Enable it in the Dashboard.")
  const lacking = eventsLacking(inUse)
  return lacking.length === 0
    ? passed(`All ${ourEvents.length} events are enabled for ${named(inUse)}.`)
    : failed(`Some events are not enabled for ${named(inUse)}.`, `Subscribe it to ${lacking.join(", ")}.`)
})
