import type { Clock } from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { MixedScheduler, type Scheduler } from "effect/Scheduler"

/** Runs `run` after a delay, and returns a function that cancels it. */
type SetTimer = (delayMs: number, run: () => void) => () => void

interface Timer {
  readonly at: number
  readonly run: () => void
}

const maxSteps = 2_000_000

/** Virtual time. It jumps to the next timer whenever no fiber can run, so a week takes milliseconds. */
export class VirtualTime {
  now: number
  /** Latest first. Timers for one instant keep the order in which they were set. */
  readonly #timers: Array<Timer> = []
  readonly #turns: Array<() => void> = []
  /** Effect's own scheduler, told to queue its turns here and not on the event loop. */
  readonly scheduler: Scheduler = new MixedScheduler("async", (turn) => {
    this.#turns.push(turn)
    return () => {}
  })

  constructor(start: number) {
    this.now = start
  }

  readonly after: SetTimer = (delayMs, run) => {
    const timer = { at: this.now + Math.ceil(delayMs), run }
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer)
    return () => {
      const index = this.#timers.lastIndexOf(timer)
      if (index >= 0) this.#timers.splice(index, 1)
    }
  }

  runUntil(isDone: () => boolean): void {
    for (let steps = 0; !isDone(); steps++) {
      if (steps > maxSteps) throw new Error("The run does not come to rest")
      const turn = this.#turns.shift()
      const timer = turn === undefined ? this.#timers.pop() : { at: this.now, run: turn }
      if (timer === undefined) throw new Error("The run is stuck, because nothing is left to happen")
      this.now = timer.at
      timer.run()
    }
  }
}

/** A `Clock` that reads `now` and sleeps through `after`. */
export const clockOf = (now: () => number, after: SetTimer): Clock => {
  const nanos = (): bigint => BigInt(now()) * 1_000_000n
  return {
    currentTimeMillisUnsafe: now,
    currentTimeMillis: Effect.sync(now),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep: (duration) =>
      Effect.callback<void>((resume) => Effect.sync(after(Duration.toMillis(duration), () => resume(Effect.void)))),
  }
}
