import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import type * as LogLevel from "effect/LogLevel"
import * as References from "effect/References"
import { type LogSeverity, write } from "firebase-functions/logger"

const severities: Readonly<Record<LogLevel.LogLevel, LogSeverity>> = {
  All: "DEBUG",
  Trace: "DEBUG",
  Debug: "DEBUG",
  Info: "INFO",
  Warn: "WARNING",
  Error: "ERROR",
  Fatal: "CRITICAL",
  None: "DEBUG",
}

// This uses `write`, because Firebase's `error` turns the message into a stack trace, which no log filter would match.
const cloudLogger = Logger.make(({ fiber, logLevel, message }) =>
  write({
    ...fiber.getRef(References.CurrentLogAnnotations),
    severity: severities[logLevel],
    message: [message].flat().join(" "),
  }),
)

/** One JSON line for each entry, which Cloud Logging reads into `severity` and `jsonPayload`. */
export const cloudLoggerLayer: Layer.Layer<never> = Logger.layer([cloudLogger, Logger.tracerLogger])
