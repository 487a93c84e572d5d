// Builds the library (dist/), the command (dist/bin/), the ready-bundled entries (dist/bundled/) and the deployable
// folder (functions/).
import { execFileSync } from "node:child_process"
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { build } from "rolldown"

const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"))
const admin = ["@google-cloud/firestore", "firebase-admin"]

// Shorter names compile faster. Functions keep theirs, and lines stay short, so that a stack trace can still be read.
const keepNames = { function: true, class: true }
const minify = { compress: { keepNames }, mangle: { keepNames }, codegen: { removeWhitespace: false } }

const bundle = async (input, dir, { external, bundled, codeSplitting = true, output = {} }) => {
  await build({
    input,
    platform: "node",
    // jsonc-parser's main file hides its imports from a bundler, and its ES module does not.
    resolve: { alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" } },
    external: (id) => external.some((name) => id === name || id.startsWith(`${name}/`)),
    treeshake: { moduleSideEffects: "no-external" },
    checks: { emptyImportMeta: false },
    output: { dir, cleanDir: true, comments: false, minify, codeSplitting, ...output },
  })
  for (const name of bundled) {
    const file = readdirSync(`node_modules/${name}`).find((each) => /^license(\.md)?$/i.test(each))
    copyFileSync(`node_modules/${name}/${file}`, `${dir}/LICENSE-${name}`)
  }
}

/**
 * The functions carry all but the Admin SDK, whose app they share with the host, and protobufjs, which that SDK loads
 * anyway. What every function loads at its start goes into one file. The checkout callable stays out of that file and
 * uses the host's firebase-functions, so that a host without it does not load Firebase Auth.
 */
const asFunctions = {
  external: [...admin, "protobufjs", "firebase-functions/https"],
  bundled: ["effect", "firebase-functions", "stripe", "cors", "vary", "object-assign"],
  codeSplitting: {
    groups: [{ name: "start", tags: ["$initial"], test: (id) => !/[\\/](checkout|callables)\.ts$/.test(id) }],
  },
}

rmSync("dist", { recursive: true, force: true })
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" })

// The command carries its own Effect: effect/cli is unstable, and so must not follow the host's version.
await bundle({ main: "src/entry/cli/main.ts" }, "dist/bin", {
  external: [...admin, "stripe"],
  bundled: ["effect", "jsonc-parser"],
})

for (const name of ["functions", "checkout"]) rmSync(`dist/${name}.js`)
// Firebase's templates are CommonJS. From an ES module, their firebase-functions would be loaded a second time.
await bundle({ functions: "src/functions.ts", checkout: "src/checkout.ts" }, "dist/bundled", {
  ...asFunctions,
  output: {
    format: "cjs",
    strict: true,
    dynamicImportInCjs: false,
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name]-[hash].cjs",
  },
})

// The deploy tools need firebase-functions installed, although it is bundled here.
// Only lib/ is cleaned, so that a project's .env and .secret.local beside it survive a build.
mkdirSync("functions", { recursive: true })
await bundle({ index: "src/entry/firebase/deployed.ts" }, "functions/lib", asFunctions)
const manifest = {
  name: "effect-bookings-functions",
  private: true,
  type: "module",
  main: "lib/index.js",
  engines: { node: "24" },
  dependencies: {
    ...Object.fromEntries([...admin, "firebase-functions"].map((name) => [name, devDependencies[name]])),
    ...dependencies,
  },
}
writeFileSync("functions/package.json", `${JSON.stringify(manifest, null, 2)}\n`)
