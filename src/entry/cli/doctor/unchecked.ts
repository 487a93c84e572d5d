/** A check that could not be made is never a pass. */
import type { StoreUnavailable } from "../../../domain/base/errors.ts"
import { hintFor } from "../report.ts"
import { notChecked, type Verdict } from "./line.ts"
import type { NoKey, ReadError } from "./stripe-reader.ts"

export type CheckError = NoKey | ReadError | StoreUnavailable

/** `needs` is what the check reads at Stripe. */
export const unchecked = (error: CheckError, needs: string = "this"): Verdict => {
  switch (error._tag) {
    case "NoKey":
      return notChecked("There is no key to ask Stripe with.", "See the line for the key.", error.verdict.code)
    case "Forbidden":
      return notChecked(`The key may not read ${needs}.`, "Allow that, or look in the Dashboard.")
    case "Absent":
      return notChecked(`Stripe did not find ${needs}.`, "Check STRIPE_API_URL.", "undecodable_reply")
    case "ProviderUnavailable":
    case "StoreUnavailable":
      return notChecked(`${error.message}.`, hintFor(error.code), error.code)
  }
}
