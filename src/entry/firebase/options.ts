/** Where and how the functions run: our own options first, then the host's `setGlobalOptions`, then our default. */
import type { GlobalOptions } from "firebase-functions/v2/options"
import type { BookingsOptions } from "./layer.ts"

type RuntimeOptions = Omit<GlobalOptions, "region" | "timeoutSeconds" | "secrets" | "invoker" | "enforceAppCheck">

export interface FunctionsOptions extends BookingsOptions {
  /** That of `setGlobalOptions` unless given, or else `us-west4`. The triggers should be in the database's region. */
  readonly region?: string | undefined
  /** For every function. The timeouts are not among them, since the lease and the deadlines are set by them. */
  readonly runtime?: RuntimeOptions | undefined
}

export const handlerSeconds: number = 60

/** A region that was not given is left out, because even an undefined one would hide the global one. */
export const handlerOptions = ({
  region,
  runtime,
}: FunctionsOptions): RuntimeOptions & { readonly region?: string; readonly timeoutSeconds: number } => ({
  ...runtime,
  ...(region === undefined ? {} : { region }),
  timeoutSeconds: handlerSeconds,
})

interface Deployable {
  (...args: Array<never>): unknown
  readonly __endpoint: object
}

/**
 * Firebase reads the global options while a function is being defined. But a module's imports run before its own
 * lines, so ours may be defined before the host's `setGlobalOptions` has run. The function is therefore defined again
 * when it is first called, and when the deploy tools read its `__endpoint`. By then every module has loaded.
 */
export const underGlobalOptions = <F extends Deployable>(define: () => F): F => {
  let settled: F | undefined
  const call: unknown = (...args: Array<never>): unknown => (settled ??= define())(...args)
  return Object.defineProperties(call as F, {
    ...Object.getOwnPropertyDescriptors<object>(define()),
    __endpoint: { enumerable: true, get: () => ({ region: ["us-west4"], ...define().__endpoint }) },
  })
}
