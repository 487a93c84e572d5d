import { defineConfig } from "vitest/config"

const env = { METADATA_SERVER_DETECTION: "none" }
const slow = { env, testTimeout: 120_000, hookTimeout: 120_000, fileParallelism: false }

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          // No test changes a module, so the files can share a worker and load Effect once.
          isolate: false,
          chaiConfig: { truncateThreshold: 400 },
          env,
          testTimeout: 120_000,
          include: ["test/**/*.test.ts"],
          exclude: ["test/{emulator,example,package,sandbox}/**"],
        },
      },
      { test: { name: "emulator", ...slow, include: ["test/emulator/**/*.test.ts"] } },
      { test: { name: "example", ...slow, include: ["test/example/**/*.test.ts"] } },
      { test: { name: "sandbox", ...slow, testTimeout: 900_000, include: ["test/sandbox/**/*.test.ts"] } },
      {
        test: {
          name: "package",
          ...slow,
          testTimeout: 600_000,
          hookTimeout: 600_000,
          include: ["test/package/**/*.test.ts"],
        },
      },
    ],
  },
})
