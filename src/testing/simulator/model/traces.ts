/** A request that is refused changes nothing. With no fault and one request at a time, that holds for every program. */
import type { CommitView } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { Actor } from "./sale.ts"

export class Traces {
  /** The latest thing that a worker of each kind has changed, and when that worker began. */
  readonly #latest = new Map<string, { readonly what: string; readonly since: number }>()

  note({ name, since }: Actor, what: string): void {
    this.#latest.set(name.replace(/#.*/, ""), { what, since })
  }

  /** A request about a booking may first record what Stripe has done, which is no doing of its own. */
  afterCommit(actor: Actor, commit: CommitView, path: string): void {
    const isCatchingUp = actor.asked !== null && commit.to("bookingOperations").length === 0
    if (!isCatchingUp) this.note(actor, path)
  }

  /** A request of this kind, which was made at `since`, has been refused. */
  afterRefusal(kind: string, since: number, reason: string): void {
    const latest = this.#latest.get(kind)
    // The seats of a checkout that Stripe rejects are held and given back, and a desk makes two requests at once.
    if (latest === undefined || kind === "rejected" || kind === "desk") return
    demand(latest.since < since, "a refused request changes nothing", kind, reason, "has changed", latest.what)
  }
}
