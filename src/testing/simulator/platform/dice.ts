/** Every choice in a run is drawn from its seed, so a seed always gives the same run. The generator is SplitMix32. */
export class Dice {
  #state: number

  /** Each name gives a stream of its own. */
  constructor(seed: number, name: string = "") {
    this.#state = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d)
    for (let index = 0; index < name.length; index++) this.#state = this.word() ^ name.charCodeAt(index)
  }

  word(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b)
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35)
    return (mixed ^ (mixed >>> 16)) >>> 0
  }

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    return this.word() / 2 ** 32
  }

  chance(probability: number): boolean {
    return probability > 0 && this.fraction() < probability
  }

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1))
  }

  pick<A>(items: ReadonlyArray<A>): A {
    if (items.length === 0) throw new RangeError("There is nothing to pick from")
    return items[this.between(0, items.length - 1)] as A
  }
}
