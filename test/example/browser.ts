/** Chromium, with every request stopped that is not for 127.0.0.1. */
import { execFileSync } from "node:child_process"
import { createRequire } from "node:module"
import { resolve } from "node:path"
import { afterEach, beforeAll, expect } from "@effect/vitest"

const { chromium } = createRequire(resolve("tools/browser/package.json"))("playwright-core")

const findChromium = () => {
  try {
    return process.env.CHROMIUM_PATH || execFileSync("which", ["chromium"], { encoding: "utf8" }).trim()
  } catch {
    throw new Error("The storefront's test needs chromium on PATH, or a browser's path in CHROMIUM_PATH")
  }
}

// The browser can resolve no other host, which also stops what no page asks for, such as its own update checks.
const args = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
]

const isElsewhere = ({ hostname }: URL) => hostname !== "" && hostname !== "127.0.0.1"

export const phone = {
  viewport: { width: 360, height: 740 },
  isMobile: true,
  hasTouch: true,
  deviceScaleFactor: 2,
  // The Auth SDK goes by this in deciding what to load.
  userAgent:
    "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
}

/** A test fails if it leaves anything in `faults`: a request for another host, or an error that a page did not catch. */
export const runningBrowser = () => {
  const faults = []
  let browser
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args })
    return () => browser.close()
  })
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()))
    expect(faults.splice(0)).toEqual([])
  })

  /** A new visitor, with storage of their own. */
  const visit = async (url: string, options = {}) => {
    const context = await browser.newContext({
      viewport: { width: 1160, height: 800 },
      serviceWorkers: "block",
      ...options,
    })
    context.setDefaultTimeout(45_000)
    context.on("weberror", (thrown) => faults.push(thrown.error()))
    // A route is not asked about a redirect, and this event is.
    context.on("request", (request) => isElsewhere(new URL(request.url())) && faults.push(request.url()))
    await context.route(isElsewhere, (route) => route.abort("blockedbyclient"))
    await context.routeWebSocket(isElsewhere, (socket) => (faults.push(socket.url()), socket.close()))
    const page = await context.newPage()
    await page.goto(url)
    return page
  }
  return { visit, faults }
}
