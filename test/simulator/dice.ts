/** Every choice of a run, drawn from its seed. The generator is SplitMix32. */
export class Dice {
  #state: number

  constructor(seed: number) {
    this.#state = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d)
  }

  #word() {
    this.#state = (this.#state + 0x9e3779b9) | 0
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b)
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35)
    return (mixed ^ (mixed >>> 16)) >>> 0
  }

  fraction() {
    return this.#word() / 2 ** 32
  }

  chance(probability: number) {
    return probability > 0 && this.fraction() < probability
  }

  between(least: number, most: number) {
    return least + Math.floor(this.fraction() * (most - least + 1))
  }

  pick<A>(items: ReadonlyArray<A>) {
    return items[this.between(0, items.length - 1)]
  }

  /** Effect's `Random`, so that the product's jitter comes from the seed too. */
  readonly random = { nextIntUnsafe: () => this.#word(), nextDoubleUnsafe: () => this.fraction() }
}
