/** What `npm run dev` starts inside the emulators, running on an empty store for one file's tests. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { delimiter, resolve } from "node:path"
import { beforeAll, expect, vi } from "@effect/vitest"
import { deployedProject, project } from "../support/emulator.ts"

// Each function starts cold, one after another, on a machine that also runs the emulators.
export const eventually = (reading, expected) =>
  vi.waitFor(async () => expect(await reading()).toMatchObject(expected), { timeout: 60_000, interval: 100 })

export const runningDev = () => {
  const store = project({ projectId: deployedProject })
  const storefront = `http://127.0.0.1:${process.env.STOREFRONT_PORT}`
  beforeAll(async () => {
    await store.clear()
    const PATH = [resolve(".cache/node_modules/.bin"), process.env.PATH].join(delimiter)
    const dev = spawn(process.execPath, [".cache/example-source/functions/lib/dev.js"], {
      // Vitest sets NODE_ENV, which Vite would otherwise take for its own.
      env: { ...process.env, ...store.env, PATH, NODE_ENV: undefined },
      stdio: ["ignore", "ignore", "inherit"],
    })
    const exited = once(dev, "exit")
    await eventually(() => fetch(storefront), { status: 200 })
    return async () => {
      dev.kill()
      await exited
      await store.clear()
    }
  })
  return { store, storefront }
}
