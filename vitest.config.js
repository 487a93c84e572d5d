import { createRequire } from "node:module"
import { defineConfig } from "vitest/config"

const env = { METADATA_SERVER_DETECTION: "none" }
const slow = { env, testTimeout: 120_000, hookTimeout: 120_000, fileParallelism: false }
const installs = { ...slow, testTimeout: 600_000, hookTimeout: 600_000 }

// A folder that has another major of firebase-admin installed, on which the emulator's suites are then run.
const { FIREBASE_ADMIN_FROM } = process.env
const alias = Object.fromEntries(
  (FIREBASE_ADMIN_FROM ? ["firebase-admin/app", "firebase-admin/firestore"] : []).map((id) => [
    id,
    createRequire(`${FIREBASE_ADMIN_FROM}/`).resolve(id),
  ]),
)

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          // No test changes a module, so the files can share a worker and load Effect once.
          isolate: false,
          maxWorkers: "100%",
          chaiConfig: { truncateThreshold: 400 },
          env,
          testTimeout: 120_000,
          include: ["test/**/*.test.ts"],
          exclude: ["test/{emulator,example,package,sandbox}/**"],
        },
      },
      { test: { name: "emulator", ...slow, alias, include: ["test/emulator/**/*.test.ts"] } },
      { test: { name: "example", ...slow, include: ["test/example/**/*.test.ts"] } },
      { test: { name: "sandbox", ...slow, testTimeout: 900_000, include: ["test/sandbox/**/*.test.ts"] } },
      { test: { name: "package", ...installs, include: ["test/package/install.test.ts"] } },
      { test: { name: "template", ...installs, include: ["test/package/template.test.ts"] } },
    ],
  },
})
