/** Amounts are in Stripe's units, which for some currencies are neither ISO's nor those that `Intl` shows. */

const zeroDecimal = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split(" ")
const threeDecimal = "bhd jod kwd omr tnd".split(" ")

/** Stripe counts these in hundredths, but cannot charge a fraction of one. */
const wholeUnitsOnly = ["isk", "ugx"]

const decimalsOf = (currency: string): number =>
  zeroDecimal.includes(currency) ? 0 : threeDecimal.includes(currency) ? 3 : 2

/** Every amount that is charged in this currency must be a multiple of this. */
export const stepOf = (currency: string): number => (wholeUnitsOnly.includes(currency) ? 100 : 1)

/**
 * Writes an amount in Stripe's units as people read it, in English unless a locale is given. It throws a `RangeError`
 * if the amount is not a whole number, or if the currency or the locale is malformed.
 *
 * @example
 * formatMoney(990_000, "huf", "hu") // 9900 Ft
 */
export const formatMoney = (amountMinor: number, currency: string, locale: string = "en"): string => {
  if (!Number.isSafeInteger(amountMinor)) throw new RangeError("Expected a whole number of minor units")
  const code = currency.trim().toLowerCase()
  const decimals = decimalsOf(code)
  const style = { style: "currency", currency: code } as const
  // A currency that is usually shown with no decimals gets them only when the amount has some.
  const { maximumFractionDigits: usual = decimals } = new Intl.NumberFormat(locale, style).resolvedOptions()
  const digits = amountMinor % 10 ** decimals === 0 ? Math.min(usual, decimals) : decimals
  const format = new Intl.NumberFormat(locale, {
    ...style,
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  })
  return format.format(amountMinor / 10 ** decimals)
}

/** For an operator, who reads the money and types the minor units. */
export const describeAmount = (amountMinor: number, currency: string): string =>
  `${formatMoney(amountMinor, currency)} (${amountMinor} minor units)`
