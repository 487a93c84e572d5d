/** What `doctor` says about one thing. */
import type { ProviderUnavailable, StoreUnavailable } from "../../../domain/base/errors.ts"

export interface Verdict {
  readonly status: "passed" | "failed" | "not_checked"
  readonly detail: string
  /** What mends a failure, or what lets the check be made. */
  readonly remedy: string | null
  /** The error that kept the check from being made, if one did. */
  readonly code: ProviderUnavailable["code"] | StoreUnavailable["code"] | "configuration_invalid" | null
}

export interface Line extends Verdict {
  readonly check: string
}

export const passed = (detail: string): Verdict => ({ status: "passed", detail, remedy: null, code: null })

export const failed = (detail: string, remedy: string): Verdict => ({ status: "failed", detail, remedy, code: null })

export const notChecked = (detail: string, remedy: string, code: Verdict["code"] = null): Verdict => ({
  status: "not_checked",
  detail,
  remedy,
  code,
})

/** What is being examined. */
export interface Site {
  readonly project: string
  /** The emulator needs no indexes and fires no schedules, so some things cannot be learned from it. */
  readonly isEmulator: boolean
}
