import { createRequire } from "node:module"
import { defineConfig, loadEnv } from "vite"

// The page uses the copy of the package that the functions have installed, so both fold a search's words alike.
const browserEntry = createRequire(new URL("../functions/", import.meta.url)).resolve("effect-bookings/browser")

export default defineConfig(({ command, mode }) => {
  const env = loadEnv(mode, import.meta.dirname)
  const lacking = ["VITE_FIREBASE_CONFIG", "VITE_STRIPE_PUBLISHABLE_KEY"].filter((name) => !env[name]?.trim())
  if (command === "build" && lacking.length > 0) throw new Error(`Set ${lacking.join(" and ")} in web/.env.production`)
  // Whatever is given here is published with the page.
  if (!/^(pk_\w+)?$/.test(env.VITE_STRIPE_PUBLISHABLE_KEY?.trim() ?? ""))
    throw new Error("VITE_STRIPE_PUBLISHABLE_KEY must be a publishable key, which begins with pk_")
  try {
    if (command === "build") JSON.parse(env.VITE_FIREBASE_CONFIG)
  } catch {
    throw new Error("VITE_FIREBASE_CONFIG must be JSON, with each name in double quotes")
  }
  return {
    appType: "mpa",
    clearScreen: false,
    resolve: { alias: { "effect-bookings/browser": browserEntry } },
    optimizeDeps: { exclude: ["effect-bookings/browser"] },
    server: { host: "127.0.0.1" },
  }
})
