export class BrokenRule extends Error {
  readonly rule: string

  constructor(rule: string, detail: string) {
    super(detail)
    this.rule = rule
  }
}

/** Ends the run unless the rule holds. `about` says where, and is put into words only then. */
export const demand = (holds: boolean, rule: string, ...about: ReadonlyArray<unknown>): void => {
  if (!holds)
    throw new BrokenRule(rule, about.map((each) => (typeof each === "string" ? each : JSON.stringify(each))).join(" "))
}
