/** The example's page in a real browser, on what `npm run dev` starts. It leaves screenshots in .cache/screenshots. */
import { once } from "node:events"
import { createServer } from "node:http"
import { expect, it } from "@effect/vitest"
import { call, deployedProject, indexesLacking, indexesNeeded, project } from "../support/emulator.ts"
import { dateAfter } from "../support/seeds.ts"
import { phone, runningBrowser } from "./browser.ts"
import { eventually, runningDev } from "./dev.ts"

const { store, storefront } = runningDev()
const { visit, faults } = runningBrowser()
const staff = { sub: "skipper", organizationId: "harbour-boats" }

const buttonOf = (page, name: string) => page.getByRole("button", { name, exact: true })
const click = (page, name: string) => buttonOf(page, name).click()
const sees = (page, text: string) => page.getByText(text).first().waitFor()
const isTold = (page, text: string) => page.getByRole("alert").filter({ hasText: text }).waitFor()
const hasTotal = (page, amount: string) => page.locator(".total strong", { hasText: amount }).waitFor()
const lists = (page, titles) => eventually(() => page.locator(".card h2").allTextContents(), titles)
const idOn = (page) => page.url().split("/").at(-1)
const bookingOn = (page) => store.read(`bookings/${idOn(page)}`)

const photograph = async (page, name: string) => {
  await page.screenshot({ path: `.cache/screenshots/${name}.png`, fullPage: true })
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(page.viewportSize().width)
}

/** The date that is some days after a tour's next departure. */
const dateOf = async (slug: string, days = 0) =>
  dateAfter(Date.parse((await store.read(`experiences/${slug}`)).serviceDate), days)

const pick = async (page, date: string) => {
  const day = page.locator(`input[value="${date}"]`)
  await page.locator("input[name=date]").first().waitFor()
  if ((await day.count()) === 0) await click(page, "Next month")
  await day.check()
}

const search = async (page, text: string) => {
  await page.getByRole("searchbox").fill(text)
  await click(page, "Search")
}

it("a visitor searches by word, and sorts by date or price with sold-out tours last", async () => {
  const page = await visit(storefront)
  const [harbour, sail, kayak, walk, whale, soldOut] =
    "Harbour tour,Sunset sail,Kayak the coves,Old town walk,Whale watch,Lighthouse by night".split(",")
  await lists(page, [harbour, sail, kayak, walk, whale, soldOut])
  await photograph(page, "search")
  await search(page, "boat")
  await lists(page, [harbour, sail, whale, soldOut])
  await search(page, " CAFE ")
  await lists(page, [walk])
  await search(page, "submarine")
  await sees(page, "No tour was found")
  await search(page, "")
  await page.getByLabel("Sort by").selectOption("price")
  await lists(page, [walk, harbour, kayak, sail, whale, soldOut])
  await search(page, "Boat, sunset")
  await page.reload()
  await lists(page, [sail, soldOut])
})

it("a family on a phone is declined, pays, sees the booking confirm, moves it and cancels it", async () => {
  const [date, later] = await Promise.all([dateOf("harbour-tour", 9), dateOf("harbour-tour", 10)])
  const page = await visit(storefront, { ...phone, timezoneId: "Pacific/Honolulu" })
  await sees(page, "6 tours")
  await photograph(page, "phone-search")
  await page.getByRole("link", { name: "Harbour tour" }).tap()
  await page.locator("input[name=date]:enabled").first().waitFor()
  await click(page, "Book")
  await isTold(page, "Choose a date first")
  await pick(page, date)
  await page.getByRole("radio", { name: "14:00" }).check()
  await page.getByLabel("Infant", { exact: true }).fill("5")
  await isTold(page, "at most 4 “Infant” tickets")
  await page.getByLabel("Infant", { exact: true }).fill("1.5")
  await isTold(page, "as a whole number")
  await page.getByLabel("Infant", { exact: true }).fill("1")
  await click(page, "One fewer: Adult")
  await isTold(page, "Choose at least one ticket that takes a seat")
  await click(page, "One more: Adult")
  await click(page, "One more: Adult")
  await click(page, "One more: Child")
  await hasTotal(page, "$110.00")
  await photograph(page, "phone-tour")

  await buttonOf(page, "Book").dblclick()
  await page.getByLabel("Test card").selectOption("pm_card_chargeDeclined")
  await click(page, "Pay $110.00")
  await isTold(page, "Your card was declined")
  await photograph(page, "phone-declined")
  await page.reload()
  await click(page, "Pay $110.00")
  await sees(page, "You are booked")
  const booking = await bookingOn(page)
  expect(booking).toMatchObject({ status: "CONFIRMED", date, startTime: "14:00", quantity: 3, paidMinor: 11_000 })
  await sees(page, ` ${Number(date.slice(8))}, ${date.slice(0, 4)} at 14:00`)

  await page.getByRole("link", { name: "My bookings" }).tap()
  await page.getByRole("listitem").filter({ hasText: booking.reference }).waitFor()
  expect(await page.getByRole("listitem").count()).toBe(1)
  await photograph(page, "phone-bookings")
  await page.getByRole("link", { name: "Harbour tour" }).tap()
  await click(page, "Move to another date")
  await pick(page, later)
  await photograph(page, "phone-move")
  await click(page, "Move to this departure")
  await sees(page, ` ${Number(later.slice(8))}, ${later.slice(0, 4)} at 14:00`)

  await click(page, "Cancel booking")
  await sees(page, "$110.00 goes back to your card")
  await photograph(page, "phone-cancel")
  expect(await bookingOn(page)).toMatchObject({ status: "CONFIRMED", date: later })
  // The week's notice runs out while the question is open.
  await store.database.doc(`bookings/${idOn(page)}`).update({ earliestStartsAt: new Date(Date.now() + 3 * 86_400_000) })
  await click(page, "Cancel the booking")
  await isTold(page, "The refund has just changed")
  await sees(page, "$55.00 goes back to your card")
  await click(page, "Cancel the booking")
  await sees(page, "This booking is canceled")
  await page.getByText("Refunded", { exact: true }).waitFor()
  expect(await bookingOn(page)).toMatchObject({ status: "CANCELED", refundedMinor: 5500 })

  const stranger = await visit(page.url())
  await click(stranger, "Sign in")
  await isTold(stranger, "This booking is not in your account")
})

it("a visitor buys with the keyboard alone, and is told why a move is refused", async () => {
  const page = await visit(storefront)
  const press = async (target, key = "Enter") => {
    await target.waitFor()
    const hasFocus = () => target.evaluate((element) => element.matches(":focus-visible"))
    for (let tabs = 0; tabs < 40 && !(await hasFocus()); tabs++) await page.keyboard.press("Tab")
    expect(await hasFocus()).toBe(true)
    await page.keyboard.press(key)
  }
  await press(page.getByRole("link", { name: "Sunset sail" }))
  await press(page.locator("input[name=date]:enabled").first(), "Space")
  await page.locator(".total strong").waitFor()
  await photograph(page, "tour")
  await press(buttonOf(page, "Book"))
  await press(page.getByRole("button", { name: "Pay $" }))
  await sees(page, "You are booked")
  await photograph(page, "confirmed")

  const date = await dateOf("sunset-sail", 1)
  const departures = [{ startTime: "18:30", capacity: 14, ticketPrices: { adult: 20_000 } }]
  await call("setDepartures", staff, { listingId: "sunset-sail", days: [{ date, departures }] })
  await press(buttonOf(page, "Move to another date"))
  await pick(page, date)
  await press(buttonOf(page, "Move to this departure"))
  await isTold(page, "That departure costs more than you paid")
  await page.keyboard.press("Escape")
  expect(await page.evaluate("document.activeElement.textContent")).toBe("Move to another date")

  await store.database.doc(`bookings/${idOn(page)}`).update({ startsAt: new Date(Date.now() + 3_600_000) })
  await page.keyboard.press("Enter")
  await pick(page, date)
  await press(buttonOf(page, "Move to this departure"))
  await isTold(page, "only until 24 hours before it starts")
})

it("a visitor is told what to do when the price changes, the seats go, or the connection is lost", async () => {
  const [listingId, date] = ["kayak-the-coves", await dateOf("kayak-the-coves")]
  const change = (departure) =>
    call("setDepartures", staff, { listingId, days: [{ date, departures: [{ startTime: "09:00", ...departure }] }] })
  const page = await visit(`${storefront}/#/tours/${listingId}`)
  await pick(page, date)
  await click(page, "One fewer: Tickets")
  await isTold(page, "One booking takes 2 to 6 seats")
  await page.getByLabel("Tickets", { exact: true }).fill("3")
  await hasTotal(page, "$186.00")

  await change({ capacity: 14, ticketPrices: { standard: 7000 } })
  await click(page, "Book")
  await isTold(page, "The price has just changed")
  await hasTotal(page, "$210.00")
  await change({ capacity: 2 })
  await click(page, "Book")
  await isTold(page, "too few seats left")
  await sees(page, "2 left")
  await click(page, "One fewer: Tickets")
  await hasTotal(page, "$140.00")

  // The checkout is made and its answer is lost. The second try must find it, since it holds the last two seats.
  await page.route("**/checkOut", (route) => route.fetch().then(() => route.abort()), { times: 1 })
  await click(page, "Book")
  await isTold(page, "Check your connection")
  await click(page, "Book")
  await buttonOf(page, "Pay $140.00").waitFor()
  expect((await store.list("bookings")).filter((each) => each.listingId === listingId)).toHaveLength(1)

  await page.goBack()
  await page.getByRole("link", { name: "Finish or cancel it" }).click()
  await click(page, "Cancel booking")
  await click(page, "Cancel the booking")
  await sees(page, "This booking is canceled")
})

it("a listing's text stays text, from the search to a free booking", async () => {
  const markup = `<img src=x onerror="document.title='ran'"><b>${"W".repeat(60)}</b>`
  const [listingId, date] = ["markup", dateAfter(Date.now(), 3)]
  const ticketTypes = [{ id: "adult", title: "<b>Adult</b>", priceMinor: 0 }]
  const content = { slug: listingId, title: markup, summary: markup, priceMinor: 0, currency: "usd", timeZone: "UTC" }
  await call("createListing", staff, { listingId, ...content, ticketTypes })
  await call("setDepartures", staff, { listingId, days: [{ date, departures: [{ startTime: "9:00", capacity: 5 }] }] })
  await call("publishListing", { sub: "reviewer", reviewer: true }, { listingId })
  await eventually(() => store.read("searchProjection/markup"), { soldOut: false })

  const page = await visit(`${storefront}/#/?q=${encodeURIComponent(markup)}`, phone)
  const staysText = async (name: string) => {
    await page.getByRole("heading", { name: markup }).waitFor()
    expect(await page.locator("main :is(img, b)").count()).toBe(0)
    await photograph(page, `markup-${name}`)
  }
  await staysText("search")
  await page.getByRole("link", { name: markup }).tap()
  await pick(page, date)
  await hasTotal(page, "Free")
  await staysText("tour")
  await click(page, "Book")
  await sees(page, "1 × <b>Adult</b>")
  await staysText("booking")

  await call("editListing", staff, { listingId, changes: { title: "In review" } })
  await eventually(() => store.read("experiences/markup"), { status: "IN_REVIEW" })
  await page.goBack()
  await sees(page, "Nothing is on sale here")
})

it("a long catalogue comes a page at a time, with each tour once", async () => {
  const entry = { ...(await store.read("searchProjection/harbour-tour")), keywords: ["many"] }
  const slugs = Array.from({ length: 30 }, (_, index) => `many-${index + 10}`)
  await Promise.all(slugs.map((slug) => store.put(`searchProjection/${slug}`, { ...entry, slug, title: slug })))
  const page = await visit(`${storefront}/#/?q=many`)
  await click(page, "Show more")
  await lists(page, slugs)
  expect(await buttonOf(page, "Show more").count()).toBe(0)
})

it("the emulator saw the page's queries, and the package ships the index of each", async () => {
  const sorted = ["startsAt", "priceMinor"].map((field) => `soldOut ASCENDING, ${field} ASCENDING`)
  expect(await indexesNeeded(deployedProject)).toEqual(
    expect.arrayContaining([
      ...sorted.flatMap((order) => [`searchProjection, ${order}`, `searchProjection, keywords CONTAINS, ${order}`]),
      "bookings, customerId ASCENDING, date ASCENDING, startTime ASCENDING",
    ]),
  )
  expect(await indexesLacking(deployedProject)).toEqual([])
})

it("the check of indexes finds a search that has none", async () => {
  const { projectId, database } = project({ checkIndexes: false })
  await database.collection("searchProjection").where("keywords", "array-contains", "boat").orderBy("title").get()
  expect(await indexesLacking(projectId)).toEqual(["searchProjection, keywords CONTAINS, title ASCENDING"])
})

// Only 127.0.0.1 is allowed, so this test's own server, under its other name, can stand for another host.
it("the check of requests finds one for another host, and stops it before it is sent", async () => {
  let connections = 0
  await using server = createServer((_, response) => response.end()).on("connection", () => connections++)
  await once(server.listen(0, "127.0.0.1"), "listening")
  const [http, socket] = ["http", "ws"].map((scheme) => `${scheme}://localhost:${server.address().port}/`)
  const page = await visit(storefront)
  const failed = page.waitForEvent("requestfailed", (request) => request.url() === http)
  await page.evaluate(
    `fetch("${http}").catch(() => new Promise((closed) => (new WebSocket("${socket}").onclose = closed)))`,
  )
  expect((await failed).failure().errorText).toContain("ERR_BLOCKED_BY_CLIENT")
  expect(faults.splice(0)).toEqual([http, socket])
  expect(connections).toBe(0)
})
