// Builds the library (dist/), the command (dist/bin/), the ready-bundled entry (dist/bundled/) and the deployable
// folder (functions/).
import { execFileSync } from "node:child_process"
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { build } from "rolldown"

const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"))
const { devDependencies } = manifestOf(".")
const { cors, protobufjs } = manifestOf("node_modules/firebase-functions").dependencies
const admin = ["@google-cloud/firestore", "firebase-admin"]

const bundle = async (input, dir, { external, bundled }) => {
  await build({
    input,
    platform: "node",
    external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
    treeshake: { moduleSideEffects: "no-external" },
    output: {
      dir,
      cleanDir: true,
      comments: false,
      minify: { compress: true, mangle: false, codegen: { removeWhitespace: false } },
    },
  })
  for (const name of bundled) {
    const file = readdirSync(`node_modules/${name}`).find((each) => /^license$/i.test(each))
    copyFileSync(`node_modules/${name}/${file}`, `${dir}/LICENSE-${name}`)
  }
}

rmSync("dist", { recursive: true, force: true })
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" })

// The command carries its own Effect: effect/cli is unstable, and so must not follow the host's version.
await bundle({ main: "src/entry/cli/main.ts" }, "dist/bin", { external: [...admin, "stripe"], bundled: ["effect"] })

// As it comes, the HTTPS module of firebase-functions loads Auth and App Check at every cold start, so that part is
// bundled.
rmSync("dist/functions.js")
await bundle({ functions: "src/functions.ts" }, "dist/bundled", {
  external: [...admin, "firebase-functions/v2/firestore", "firebase-functions/logger"],
  bundled: ["effect", "firebase-functions", "stripe", "cors", "vary", "object-assign"],
})

// The deploy tools need firebase-functions installed, although it is bundled here.
// Only lib/ is cleaned, so that a project's .env and .secret.local beside it survive a build.
mkdirSync("functions", { recursive: true })
await bundle({ index: "src/entry/firebase/deployed.ts" }, "functions/lib", {
  external: [...admin, "cors", "protobufjs"],
  bundled: ["effect", "firebase-functions", "stripe"],
})
const manifest = {
  name: "effect-bookings-functions",
  private: true,
  type: "module",
  main: "lib/index.js",
  engines: { node: "24" },
  dependencies: {
    ...Object.fromEntries([...admin, "firebase-functions"].map((name) => [name, devDependencies[name]])),
    cors,
    protobufjs,
  },
}
writeFileSync("functions/package.json", `${JSON.stringify(manifest, null, 2)}\n`)
