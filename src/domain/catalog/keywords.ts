const maxKeywords = 200
const maxKeywordLength = 64

/** Letters that Unicode does not take apart, such as those that carry their accent inside them. */
const plainLetters: Readonly<Record<string, string>> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  "\u0671": "\u0627",
  // Arabic and Persian keyboards give different characters for kaf, yeh and a final heh.
  "\u06a9": "\u0643",
  "\u06cc": "\u064a",
  "\u0649": "\u064a",
  "\u0629": "\u0647",
  "\u06c1": "\u0647",
  "\u06d5": "\u0647",
}

/** Unicode spells some signs out in letters, as ™ in TM, and those letters would join the word before them. */
const signs = /[\p{Extended_Pictographic}℠\u{1f16a}-\u{1f16c}]/gu
const zeroWidthSpace = "\u200b"

/**
 * The apostrophe and what is typed in its place, such as the Hawaiian ʻokina and the Hebrew geresh. Persian has a
 * zero-width non-joiner in the same role, between a word and its suffix.
 */
const apostrophes = /[‘’`´′＇\u02b9\u02bb-\u02bf\u05f3]|(?<=\p{sc=Arabic})\u200c/gu

/** Characters that show nothing, such as the soft hyphen, and the tatweel, which only stretches an Arabic word. */
const unseen = /[\p{Default_Ignorable_Code_Point}\u0640]/gu

/**
 * The accents of alphabets and the vowel marks of Hebrew and Arabic, which people leave out when they type. In
 * Devanagari or kana a mark makes another word, so those marks are not here.
 */
const optionalMarks = /(?=\p{M})(?:[\u{300}-\u{36f}]|[\u{590}-\u{6ff}]|[\u{8ca}-\u{8ff}]|[\u{20d0}-\u{20ff}])/gu

/**
 * NFKD splits the Thai and Lao vowel SARA AM in two. NFC does not rejoin it, and the word dictionaries need it whole.
 */
const rejoinSaraAm = (text: string): string =>
  text.replace(/\u0e4d([\u0e48-\u0e4b]?)\u0e32/g, "$1\u0e33").replace(/\u0ecd([\u0ec8-\u0ecb]?)\u0eb2/g, "$1\u0eb3")

/** Unicode gives every script its ten digits in a row from zero, so a digit's value is its distance from that row's start. */
const asciiDigit = (digit: string): string => {
  const code = digit.codePointAt(0) ?? 0
  let zero = code
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--
  return String((code - zero) % 10)
}

/** Japanese writes one word in either syllabary. This comes last, since the word dictionary needs the one that was typed. */
const inHiragana = (word: string): string =>
  word.replace(/[\u30a1-\u30f6\u30fd\u30fe]/g, (kana) => String.fromCharCode(kana.charCodeAt(0) - 0x60))

const fold = (text: string): string =>
  rejoinSaraAm(
    text
      .replace(signs, " ")
      .replaceAll(zeroWidthSpace, " ")
      .replace(apostrophes, "'")
      .normalize("NFKD")
      .toLowerCase()
      .replace(unseen, "")
      .replace(optionalMarks, "")
      .replace(/[^\0-\x7f]/gu, (letter) => plainLetters[letter] ?? letter)
      .replace(/\p{Nd}/gu, asciiDigit)
      .normalize("NFC"),
  )

/** An apostrophe may be inside a word, as in O'ahu, or between two, as in l'Opéra, so both readings are kept. */
const readingsOf = (run: string): ReadonlyArray<string> =>
  run.includes("'") ? [run.replaceAll("'", ""), ...run.split("'")] : [run]

const unspacedScript = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u

/** A run of a script that is written without spaces may be several words. */
const segmentsOf = (run: string): ReadonlyArray<string> =>
  unspacedScript.test(run)
    ? Array.from(new Intl.Segmenter("und", { granularity: "word" }).segment(run), ({ segment }) => segment)
    : [run]

const runsOf = (text: string): ReadonlyArray<string> =>
  fold(text).match(/[\p{L}\p{N}](?:'?[\p{L}\p{N}]|\p{M})*/gu) ?? []

/** The distinct words of `text`, in order, as `searchProjection` stores them. Each run is there whole and in parts. */
export const keywordsOf = (text: string): ReadonlyArray<string> => {
  const readings = runsOf(text).flatMap(readingsOf)
  const words = readings.flatMap((reading) => [reading, ...segmentsOf(reading)]).map(inHiragana)
  return [...new Set(words.filter((word) => word.length <= maxKeywordLength))].slice(0, maxKeywords)
}

/** How to find the entries that have every word of a search. Firestore takes only one test of an array in a query. */
export interface Search {
  /** Give these to `array-contains-any`. It is empty if the text has no words, and every entry then matches. */
  readonly anyOf: ReadonlyArray<string>
  /** Whether an entry that the query returned has the other words too. */
  readonly matches: (entry: { readonly keywords: ReadonlyArray<string> }) => boolean
}

const longestOf = (words: ReadonlyArray<string>): string =>
  words.reduce((longest, word) => (word.length > longest.length ? word : longest), "")

/**
 * The search for a search box's text. An entry must have each word either whole or in all of its parts, so "O'ahu" finds
 * "Oahu". The query goes by the longest word, which is likely to be the rarest.
 */
export const searchFor = (text: string): Search => {
  const terms = runsOf(text).map((run) => ({
    whole: inHiragana(run.replaceAll("'", "")),
    parts: run.split("'").flatMap(segmentsOf).map(inHiragana),
  }))
  const longest = longestOf(terms.map(({ whole }) => whole))
  const queried = terms.find(({ whole }) => whole === longest)
  const anyOf = queried === undefined ? [] : [...new Set([queried.whole, longestOf(queried.parts)])]
  return {
    // No keyword is longer than the limit, so a word that is cut just past it still finds nothing.
    anyOf: anyOf.map((word) =>
      Array.from(word)
        .slice(0, maxKeywordLength + 1)
        .join(""),
    ),
    matches: ({ keywords }) =>
      terms.every(({ whole, parts }) => keywords.includes(whole) || parts.every((part) => keywords.includes(part))),
  }
}
