import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { MixedScheduler } from "effect/Scheduler"

export const [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000]

interface Timer {
  at: number
  run: () => void
}

/** Virtual time. It jumps to the next timer whenever no fiber can run, so a week takes milliseconds. */
export class Time {
  now: number
  /** Latest first. Timers for one instant keep the order in which they were set. */
  #timers: Array<Timer> = []
  #ready: Array<() => void> = []
  /** Effect's own scheduler, told to queue its turns here and not on the event loop. */
  readonly scheduler = new MixedScheduler("async", (turn) => {
    this.#ready.push(turn)
    return () => {}
  })

  constructor(start: number) {
    this.now = start
  }

  /** Returns a function that cancels the timer. */
  after(delayMs: number, run: () => void) {
    const timer = { at: this.now + Math.ceil(delayMs), run }
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer)
    return () => {
      const index = this.#timers.lastIndexOf(timer)
      if (index >= 0) this.#timers.splice(index, 1)
    }
  }

  runUntil(isDone: () => boolean) {
    for (let steps = 0; !isDone(); steps++) {
      if (steps > 2_000_000) throw new Error("The run does not come to rest")
      const turn = this.#ready.shift()
      const timer = turn === undefined ? this.#timers.pop() : { at: this.now, run: turn }
      if (timer === undefined) throw new Error("The run is stuck: nothing is left to happen")
      this.now = timer.at
      timer.run()
    }
  }
}

/** A `Clock` that reads `now` and sleeps through `after`. */
export const clockOf = (now: () => number, after: Time["after"]) => {
  const nanos = () => BigInt(now()) * 1_000_000n
  return {
    currentTimeMillisUnsafe: now,
    currentTimeMillis: Effect.sync(now),
    currentTimeNanosUnsafe: nanos,
    currentTimeNanos: Effect.sync(nanos),
    monotonicTimeNanosUnsafe: nanos,
    monotonicTimeNanos: Effect.sync(nanos),
    sleep: (duration: Duration.Duration) =>
      Effect.callback<void>((resume) => Effect.sync(after(Duration.toMillis(duration), () => resume(Effect.void)))),
  }
}
