#!/usr/bin/env node
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeServices from "@effect/platform-node/NodeServices"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import { cli } from "./commands.ts"
import { exitCodes, exitWith } from "./report.ts"
import manifest from "../../../package.json" with { type: "json" }

const main = Command.run(cli, { version: manifest.version }).pipe(
  // The library has printed the help and the error. Its own exit code, 1, means something else here.
  Effect.catch((error) =>
    exitWith(error._tag === "ShowHelp" && error.errors.length === 0 ? exitCodes.ok : exitCodes.refused),
  ),
  Effect.provide(NodeServices.layer),
)

NodeRuntime.runMain(main, {
  // A Firestore call that we gave up on cannot be canceled, and would keep the process alive.
  teardown: (exit) =>
    Runtime.defaultTeardown(exit, (code) =>
      process.stdout.write("", () => process.exit(code === 0 ? process.exitCode : code)),
    ),
})
