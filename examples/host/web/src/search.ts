/** The front page: the catalogue, searched by word and sorted by date or price. */
import type { SearchEntry } from "effect-bookings/browser"
import { attempt, button, el, heading, latestOnly, picture, problemLine } from "./dom.ts"
import { dateText, price } from "./format.ts"
import { sentenceFor } from "./refusals.ts"
import { type Results, searchTours } from "./server.ts"

const badges = { AVAILABLE: null, LIMITED: "Selling fast", SOLD_OUT: "Sold out" }

const card = ({ slug, title, summary, availability, serviceDate, priceMinor, currency }: SearchEntry): HTMLElement =>
  el(
    "li",
    { className: "card" },
    picture(slug),
    el("h2", { dir: "auto" }, el("a", { href: `#/tours/${slug}` }, title)),
    badges[availability] && el("span", { className: `badge ${availability}` }, badges[availability]),
    el("p", { className: "summary", dir: "auto" }, summary),
    el(
      "p",
      { className: "row" },
      el("span", {}, serviceDate === null ? "No dates on sale" : `Next on ${dateText(serviceDate)}`),
      el("strong", {}, price(priceMinor, currency)),
    ),
  )

const countText = (count: number, hasMore: boolean): string => {
  if (count > 0) return `${count} ${count === 1 ? "tour" : "tours"}${hasMore ? " so far" : ""}`
  return hasMore
    ? "No tour so far has all of those words. Show more to look further."
    : "No tour was found. Try fewer words, and type each one in full."
}

export const searchView = (parameters: URLSearchParams): HTMLElement => {
  const words = el("input", { type: "search", ariaLabel: "Search tours", placeholder: "Try “sunset” or “kayak”" })
  const sort = el(
    "select",
    { ariaLabel: "Sort by" },
    new Option("Soonest first", "date"),
    new Option("Lowest price", "price"),
  )
  words.value = parameters.get("q") ?? ""
  sort.value = parameters.get("sort") === "price" ? "price" : "date"
  const [list, count, problem] = [el("ul", { className: "cards" }), el("p", { role: "status" }), problemLine()]

  let next: Results["more"] = null
  const receive = latestOnly<Results>(
    (results) => {
      const cards = results.entries.map(card)
      list.append(...cards)
      if (document.activeElement === more) cards[0]?.querySelector("a")?.focus()
      next = results.more
      more.hidden = next === null
      count.textContent = countText(list.children.length, next !== null)
    },
    (error) => {
      count.textContent = ""
      problem.textContent = sentenceFor(error)
    },
  )
  const more = button("Show more", () => attempt(more, problem, async () => next && receive(next())))

  const search = (): void => {
    list.replaceChildren()
    more.hidden = true
    count.textContent = "Searching…"
    problem.textContent = ""
    void receive(searchTours(words.value, sort.value === "price" ? "priceMinor" : "startsAt"))
  }
  const onsubmit = (event: Event): void => {
    event.preventDefault()
    history.replaceState(null, "", `#/?${new URLSearchParams({ q: words.value, sort: sort.value }).toString()}`)
    search()
  }
  sort.onchange = onsubmit
  search()

  const searchBar = el("form", { role: "search", onsubmit }, words, el("button", {}, "Search"), sort)
  return el("section", {}, heading("Find your day out"), searchBar, count, problem, list, more)
}
