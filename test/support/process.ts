import { execFile } from "node:child_process"

/** Runs a program without blocking, so that a fake served by this process can answer it. */
export const exec = (file: string, args: ReadonlyArray<string>, options = {}) =>
  new Promise((resolve) =>
    execFile(file, args, { maxBuffer: 2 ** 26, ...options }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  )

/** The built command, with only the environment given. */
export const command = (args: ReadonlyArray<string>, env = {}) =>
  exec(process.execPath, ["dist/bin/main.js", ...args], { env: { METADATA_SERVER_DETECTION: "none", ...env } })

/** An operator's shell, set up for one project on the emulator. */
export const terminal = ({ projectId, env }) => {
  const base = { FIRESTORE_EMULATOR_HOST: process.env.FIRESTORE_EMULATOR_HOST, GOOGLE_CLOUD_PROJECT: projectId }
  return { withoutKey: (...args) => command(args, base), withKey: (...args) => command(args, { ...base, ...env }) }
}
