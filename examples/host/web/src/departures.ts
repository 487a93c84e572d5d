/** A month's calendar and a day's start times, for buying and for moving. Both are radio groups, so arrow keys work. */
import type { CalendarEntry } from "effect-bookings/browser"
import { button, el, latestOnly, problemLine } from "./dom.ts"
import { dateText } from "./format.ts"
import { sentenceFor } from "./refusals.ts"
import { calendar } from "./server.ts"

export interface DeparturePicker {
  readonly element: HTMLElement
  readonly chosen: () => CalendarEntry | undefined
  /** Reads the seats and prices again, and keeps the choice if it is still on sale. */
  readonly reload: () => Promise<void>
}

const isOnSale = ({ status }: CalendarEntry): boolean => status === "AVAILABLE" || status === "LIMITED"

const seatsText = (entry: CalendarEntry): string =>
  isOnSale(entry) ? `${entry.remainingCapacity} left` : entry.status === "SOLD_OUT" ? "Sold out" : "Closed"

const choice = (input: Partial<HTMLInputElement>, ...label: ReadonlyArray<Node | string>): HTMLElement =>
  el("label", { className: "choice" }, el("input", { type: "radio", ...input }), ...label)

/** Every date of the month that begins on `first`. */
const datesIn = (first: Date): ReadonlyArray<string> =>
  Array.from({ length: 31 }, (_, day) => new Date(first.getTime() + day * 86_400_000))
    .filter((date) => date.getUTCMonth() === first.getUTCMonth())
    .map((date) => date.toISOString().slice(0, 10))

export const departurePicker = (
  listingId: string,
  near: { readonly date: string; readonly startTime?: string },
  onChange: () => void,
): DeparturePicker => {
  const month = new Date(`${near.date.slice(0, 7)}-01`)
  const [title, problem] = [el("strong", { ariaLive: "polite" }), problemLine()]
  const days = el("div", { className: "days", role: "radiogroup", ariaLabel: "Date" })
  const times = el("div", { className: "times", role: "radiogroup", ariaLabel: "Start time" })
  let entries: ReadonlyArray<CalendarEntry> = []
  let chosen: CalendarEntry | undefined

  const choose = (entry: CalendarEntry | undefined): void => {
    chosen = entry
    onChange()
  }

  /** A date comes with its first start time, unless the one that was chosen before is on sale there too. */
  const chooseDate = (date: string | undefined): void => {
    const onDate = entries.filter((entry) => entry.date === date)
    const open = onDate.filter(isOnSale)
    choose(open.find(({ startTime }) => startTime === (chosen ?? near).startTime) ?? open[0])
    const timeChoice = (entry: CalendarEntry): HTMLElement =>
      choice(
        { name: "time", checked: entry === chosen, disabled: !isOnSale(entry), onchange: () => choose(entry) },
        entry.startTime,
        el("small", {}, seatsText(entry)),
      )
    times.replaceChildren(...onDate.map(timeChoice))
  }

  const showMonth = (): void => {
    const dayChoice = (date: string): HTMLElement =>
      choice(
        {
          name: "date",
          value: date,
          ariaLabel: dateText(date, { dateStyle: "full" }),
          checked: date === chosen?.date,
          disabled: !entries.some((entry) => entry.date === date && isOnSale(entry)),
          onchange: () => chooseDate(date),
        },
        String(Number(date.slice(8))),
      )
    days.replaceChildren(
      ...["Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"].map((name) => el("small", { ariaHidden: "true" }, name)),
      ...Array.from({ length: month.getUTCDay() }, () => el("span")),
      ...datesIn(month).map(dayChoice),
    )
  }

  const receive = latestOnly<ReadonlyArray<CalendarEntry>>(
    (found) => {
      entries = found
      // If the chosen departure has gone, the visitor picks the next one. The page never picks it for them.
      const isStillOnSale = found.some((entry) => entry.startsAt === chosen?.startsAt && isOnSale(entry))
      chooseDate(isStillOnSale ? chosen?.date : undefined)
      showMonth()
      if (!found.some(isOnSale)) times.append(el("p", {}, "Nothing is on sale in this month. Please try another."))
    },
    (error) =>
      problem.replaceChildren(
        `${sentenceFor(error)} `,
        button("Try again", () => void reload()),
      ),
  )

  const reload = (): Promise<void> => {
    const dates = datesIn(month)
    problem.textContent = ""
    return receive(calendar({ listingId, from: dates[0] ?? "", to: dates.at(-1) ?? "" }))
  }

  const turn = (months: number): void => {
    month.setUTCMonth(month.getUTCMonth() + months)
    title.textContent = dateText(month.toISOString(), { month: "long", year: "numeric" })
    entries = []
    chooseDate(undefined)
    showMonth()
    times.append(el("p", {}, "Looking for dates…"))
    void reload()
  }
  // The caller has its picker before it first hears of a change.
  queueMicrotask(() => turn(0))

  const arrow = (text: string, ariaLabel: string, months: number): HTMLElement =>
    Object.assign(
      button(text, () => turn(months)),
      { ariaLabel },
    )
  const pager = el("div", { className: "row" }, arrow("‹", "Previous month", -1), title, arrow("›", "Next month", 1))
  return { element: el("div", { className: "picker" }, pager, days, times, problem), chosen: () => chosen, reload }
}
