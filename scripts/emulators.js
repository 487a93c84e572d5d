// Starts Google's emulators around a command, in a scratch copy of a Firebase project, on free loopback ports.
import { execFileSync, spawnSync } from "node:child_process"
import { once } from "node:events"
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { createServer } from "node:net"
import { delimiter, dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"

const root = resolve(".")
const firebase = resolve("tools/emulator/node_modules/firebase-tools/lib/bin/firebase.js")
const onPath = (process.env.PATH ?? "").split(delimiter)

/** firebase-tools needs Java 21, and a machine's default is often older than another that it has. */
const findJava = () => {
  const installed = existsSync("/usr/lib/jvm")
    ? readdirSync("/usr/lib/jvm").map((name) => `/usr/lib/jvm/${name}/bin`)
    : []
  const major = (bin) =>
    /version "(\d+)/.exec(spawnSync(join(bin, "java"), ["-version"], { encoding: "utf8" }).stderr ?? "")?.[1]
  return [...onPath, ...installed].find((bin) => Number(major(bin)) >= 21)
}

/** gcloud's copy of the emulator has no Main-Class, so it is run through a jar that is only a manifest. */
const gcloudEmulator = (java) => {
  const gcloud = onPath.map((bin) => join(bin, "gcloud")).find((path) => existsSync(path))
  const jar =
    gcloud && join(dirname(realpathSync(gcloud)), "../platform/cloud-firestore-emulator/cloud-firestore-emulator.jar")
  if (!jar || !existsSync(jar)) return undefined
  const [manifest, launcher] = [resolve(".cache/manifest.txt"), resolve(".cache/firestore-emulator.jar")]
  const main = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"
  writeFileSync(manifest, `Main-Class: ${main}\nClass-Path: ${pathToFileURL(jar).href}\n`)
  execFileSync(join(java, "jar"), ["--create", "--file", launcher, "--manifest", manifest])
  return launcher
}

/**
 * A run that was skipped is a failure. It has an exit code of its own, so that `.ci/run` can tell it from a failed
 * test.
 */
const skip = (why) => {
  console.error(`\n${"!".repeat(80)}\nEMULATOR RUN SKIPPED: ${why}\n${"!".repeat(80)}\n`)
  process.exit(77)
}

const install = (cwd) => execFileSync("npm", ["ci", "--ignore-scripts"], { cwd, stdio: "inherit" })

/** Gives a copy of the example app what its storefront and that page's test need, which the root does not install. */
export const prepareStorefront = (copy) => {
  for (const folder of ["examples/host/web", "tools/browser"])
    if (!existsSync(`${folder}/node_modules`)) install(folder)
  symlinkSync(resolve("examples/host/web/node_modules"), join(copy, "web/node_modules"))
}

/** The environment that the emulators run in. If this machine cannot run them, it says so and ends the process. */
export const prepareEmulators = () => {
  const java = findJava()
  if (java === undefined) return skip("firebase-tools needs Java 21 or later, and none was found.")
  mkdirSync(".cache", { recursive: true })
  if (!existsSync(firebase)) install("tools/emulator")

  const env = {
    ...process.env,
    PATH: [java, dirname(process.execPath), ...onPath].join(delimiter),
    CI: "true",
    METADATA_SERVER_DETECTION: "none",
  }
  const jar = process.env.FIRESTORE_EMULATOR_BINARY_PATH ?? gcloudEmulator(java)
  if (jar !== undefined) return { ...env, FIRESTORE_EMULATOR_BINARY_PATH: jar }
  const download = spawnSync(process.execPath, [firebase, "setup:emulators:firestore"], { env, stdio: "inherit" })
  return download.status === 0 ? env : skip("Google's Firestore emulator is not here, and could not be downloaded.")
}

const freePorts = async (count) => {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"))
  await Promise.all(servers.map((server) => once(server, "listening")))
  const ports = servers.map((server) => server.address().port)
  await Promise.all(servers.map((server) => once(server.close(), "close")))
  return ports
}

/**
 * Runs `command` from the repository's root and returns its exit code. `from` is a folder with a firebase.json. Its
 * own .env and .secret.local are left behind: the functions get the fake's key, and the fake's address for Stripe.
 * The Auth emulator starts too if that firebase.json has it.
 */
export const withEmulators = async (env, { name, from = ".", only, command }) => {
  const stage = resolve(".cache", name)
  const config = JSON.parse(readFileSync(join(from, "firebase.json"), "utf8"))
  const source = join(stage, config.functions.source)
  rmSync(stage, { recursive: true, force: true })
  for (const file of ["lib", "package.json"])
    cpSync(join(from, config.functions.source, file), join(source, file), { recursive: true })
  const { rules } = config.firestore
  cpSync(join(from, rules), join(stage, rules))

  const [stripePort, storefrontPort, websocketPort, ...ports] = await freePorts(10)
  const emulators = Object.fromEntries(
    ["firestore", "functions", "hub", "logging", "eventarc", "tasks", "auth"].map((emulator, index) => [
      emulator,
      { host: "127.0.0.1", port: ports[index] },
    ]),
  )
  emulators.firestore.websocketPort = websocketPort
  writeFileSync(
    join(stage, "firebase.json"),
    JSON.stringify({
      ...config,
      firestore: { rules },
      emulators: { ...emulators, ui: { enabled: false }, singleProjectMode: false },
    }),
  )

  const STRIPE_API_URL = `http://127.0.0.1:${stripePort}`
  writeFileSync(join(source, ".env"), `STRIPE_API_URL=${STRIPE_API_URL}\n`)
  writeFileSync(
    join(source, ".secret.local"),
    "STRIPE_SECRET_KEY=sk_test_fake\nSTRIPE_WEBHOOK_SECRET=whsec_old,whsec_fake\n",
  )

  const started = only ?? `${config.emulators?.auth ? "auth," : ""}firestore,functions`
  const flags = ["--project", "demo-bookings", "--only", started, "--log-verbosity", "QUIET"]
  const { status } = spawnSync(
    process.execPath,
    [firebase, "emulators:exec", ...flags, `cd ${JSON.stringify(root)} && ${command}`],
    {
      cwd: stage,
      stdio: "inherit",
      env: {
        ...env,
        STRIPE_API_URL,
        STOREFRONT_PORT: String(storefrontPort),
        FUNCTIONS_ORIGIN: `http://127.0.0.1:${emulators.functions.port}`,
      },
    },
  )
  return status ?? 1
}
