/** The few parts that every view is built from. Strings only ever become text nodes, so a listing's text stays text. */
import { sentenceFor } from "./refusals.ts"

type Tags = HTMLElementTagNameMap
type Child = Node | string | false | null

export const el = <Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Omit<Tags[Tag], "innerHTML" | "outerHTML">> = {},
  ...children: ReadonlyArray<Child>
): Tags[Tag] => {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children.filter((child) => child !== false && child !== null))
  return element
}

/** It can take the focus, so that a keyboard or a screen reader starts each view from it. */
export const heading = (text: string): HTMLElement => el("h1", { tabIndex: -1, dir: "auto" }, text)

export const link = (href: string, text: string): HTMLElement => el("a", { href }, text)

export const button = (text: string, onclick: () => void, className = "plain"): HTMLButtonElement =>
  el("button", { type: "button", className, onclick }, text)

/** A place for a refusal, which a screen reader reads out when it is filled. */
export const problemLine = (): HTMLElement => el("p", { className: "problem", role: "alert" })

/** Runs `work` for a button, once at a time, and shows its failure. A disabled button would lose the keyboard's focus. */
export const attempt = (control: HTMLElement, problem: HTMLElement, work: () => Promise<unknown>): void => {
  if (control.ariaDisabled === "true") return
  control.ariaDisabled = "true"
  problem.textContent = ""
  void work()
    .catch((error: unknown) => (problem.textContent = sentenceFor(error)))
    .finally(() => (control.ariaDisabled = null))
}

/** A form whose button runs `work`. */
export const form = (
  fields: ReadonlyArray<Child>,
  submit: HTMLButtonElement,
  work: () => Promise<unknown>,
  problem: HTMLElement = problemLine(),
): HTMLFormElement => {
  const onsubmit = (event: Event): void => {
    event.preventDefault()
    attempt(submit, problem, work)
  }
  return el("form", { onsubmit }, ...fields, problem, submit)
}

/** Each call overtakes the earlier ones, so that a slow answer never replaces a newer one. */
export const latestOnly = <A>(show: (value: A) => void, fail: (error: unknown) => void) => {
  let latest: Promise<A>
  return (answer: Promise<A>): Promise<void> => {
    latest = answer
    return answer.then(
      (value) => (answer === latest ? show(value) : undefined),
      (error: unknown) => (answer === latest ? fail(error) : undefined),
    )
  }
}

/** The catalogue has no pictures, so the site keeps its own by slug. A tour that has none gets a plain colour. */
export const picture = (slug: string): HTMLElement => {
  const frame = el("div", { className: "picture" })
  frame.style.backgroundImage = `url("/pictures/${encodeURIComponent(slug)}.svg")`
  return frame
}
