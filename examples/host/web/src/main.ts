/** The header, and the view that the address names. */
import { onAuthStateChanged, signOut } from "firebase/auth"
import { bookingsView, bookingView } from "./bookings.ts"
import { attempt, button, el, heading, link, problemLine } from "./dom.ts"
import { auth, signIn } from "./firebase.ts"
import { sentenceFor } from "./refusals.ts"
import { searchView } from "./search.ts"
import { tourView } from "./tour.ts"

const notice = (title: string, ...content: ReadonlyArray<Node | string>): HTMLElement =>
  el("section", { className: "narrow" }, heading(title), el("p", {}, ...content))

const viewFor = async (address: string, signal: AbortSignal): Promise<HTMLElement> => {
  const [, section, id, search] = /^(?:#\/?)?(\w*)\/?([a-z0-9-]*)\/?(\?.*)?$/.exec(address) ?? []
  if (section === "") return searchView(new URLSearchParams(search))
  if (section === "bookings") {
    const uid = auth.currentUser?.uid
    if (uid === undefined) return notice("My bookings", "Sign in at the top of the page to see your bookings.")
    return id ? bookingView(uid, id, signal) : bookingsView(uid, signal)
  }
  const tour = section === "tours" && id ? await tourView(id, signal) : null
  return tour ?? notice("Nothing is on sale here", link("#/", "See the tours that are on sale."))
}

let visit = new AbortController()

const show = async (takesFocus: boolean): Promise<void> => {
  visit.abort()
  visit = new AbortController()
  const { signal } = visit
  const view = await viewFor(location.hash, signal).catch((error: unknown) =>
    notice(
      "This page could not be shown",
      `${sentenceFor(error)} `,
      button("Try again", () => void show(true)),
    ),
  )
  if (signal.aborted) return
  document.querySelector("main")?.replaceChildren(view)
  document.title = `${view.querySelector("h1")?.textContent} · Harbour Days`
  if (!takesFocus) return
  scrollTo(0, 0)
  view.querySelector("h1")?.focus({ preventScroll: true })
}

const problem = problemLine()
const account = button("Sign in", () => attempt(account, problem, () => (auth.currentUser ? signOut(auth) : signIn())))
const navigation = el("nav", {}, link("#/", "Harbour Days"), link("#/bookings", "My bookings"), account)
document.querySelector("header")?.append(navigation, problem)

await auth.authStateReady()
void show(false)
addEventListener("hashchange", () => void show(true))

let shownFor = auth.currentUser?.uid
onAuthStateChanged(auth, (user) => {
  account.textContent = user === null ? "Sign in" : "Sign out"
  // Signing in keeps whatever the visitor has chosen on a tour. Signing out leaves nothing of theirs on the screen.
  if (user?.uid !== shownFor && (user === null || location.hash.startsWith("#/bookings"))) void show(false)
  shownFor = user?.uid
})
