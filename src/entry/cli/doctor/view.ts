import { printable } from "../../../domain/base/printable.ts"
import { exitCodes } from "../report.ts"
import { table } from "../text.ts"
import type { Examination } from "./examine.ts"
import type { Line } from "./line.ts"

const labels: Readonly<Record<Line["status"], string>> = {
  passed: "passed",
  failed: "FAILED",
  not_checked: "not checked",
}

export const examinationView = ({ project, isEmulator, lines }: Examination): string => {
  const rows = lines.map(({ status, check, detail, remedy }) => [labels[status], check, `${detail} ${remedy ?? ""}`])
  const counts = Object.entries(labels).map(
    ([status, label]) => `${lines.filter((line) => line.status === status).length} ${label.toLowerCase()}`,
  )
  return `${table(rows)}\n\n${printable(project)}${isEmulator ? ", on the emulator" : ""}: ${counts.join(", ")}.`
}

/** A check that cannot be made in this place is no fault. One that a setting or an outage prevented is not a success. */
export const exitCodeOf = ({ lines }: Examination): number => {
  if (lines.some(({ status }) => status === "failed")) return exitCodes.needsAttention
  if (lines.some(({ code }) => code === "configuration_invalid")) return exitCodes.refused
  return lines.some(({ code }) => code !== null) ? exitCodes.unavailable : exitCodes.ok
}
