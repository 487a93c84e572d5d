let open: <Methods>(sealed: Sealed<Methods>) => Methods

/**
 * A service as the rest of the world sees it. A host can provide one and pass it on, but cannot call its methods, so
 * nothing charges a card without the lease, or writes a document around its rules.
 */
class Sealed<Methods> {
  readonly #methods: Methods

  constructor(methods: Methods) {
    this.#methods = methods
  }

  static {
    open = <Any>(sealed: Sealed<Any>): Any => sealed.#methods
  }
}
export type { Sealed }

export const seal = <Methods>(methods: Methods): Sealed<Methods> => new Sealed(methods)

/** No entry of the package exports this. */
export const unseal = <Methods>(sealed: Sealed<Methods>): Methods => open(sealed)
