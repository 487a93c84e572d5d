/** A figure for work that was not done is no figure. */
export const insist = (actual, expected, what: string) => {
  if (actual !== expected) throw new Error(`${what}: expected ${expected}, and found ${actual}`)
}
