import * as Effect from "effect/Effect"

/** Ids, codes and counts. A log line holds nothing else. */
export type LogFields = Readonly<Record<string, string | number | boolean | null>>

/** One structured line. `name` is a constant that log filters can match. */
export const log = (level: "Info" | "Warn" | "Error", name: string, fields: LogFields): Effect.Effect<void> =>
  Effect.annotateLogs(Effect.logWithLevel(level)(name), fields)

/** Says where a defect was thrown, and leaves out its message, which may quote a secret or a customer. */
export const logDefect = (defect: unknown): Effect.Effect<void> => {
  if (!(defect instanceof Error)) return log("Error", "defect", { kind: typeof defect })
  const frames = (defect.stack ?? "").replace(defect.message, "").match(/^ {4}at .*$/gm) ?? []
  return log("Error", "defect", { kind: defect.name, frames: frames.join("\n") })
}
