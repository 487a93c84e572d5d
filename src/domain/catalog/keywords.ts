const maxKeywords = 200
const maxKeywordLength = 64

/** Letters that carry their accent inside them, so that Unicode does not take it off. */
const plainLetters: Readonly<Record<string, string>> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" }

/** Takes off only the accents of alphabets: in Devanagari or kana a mark is part of the word. */
const fold = (text: string): string =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[ßæœøłđı]/g, (letter) => plainLetters[letter] ?? letter)
    .normalize("NFC")

const unspacedScript = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u

/** A run of a script that is written without spaces is found whole, and by each of its words. */
const wordsOf = (run: string): ReadonlyArray<string> =>
  unspacedScript.test(run)
    ? [run, ...Array.from(new Intl.Segmenter("und", { granularity: "word" }).segment(run), ({ segment }) => segment)]
    : [run]

/** The distinct words of `text`, in order, as `searchProjection` stores them. Give a search box's text to it too. */
export const keywordsOf = (text: string): ReadonlyArray<string> => {
  const words = (fold(text).match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? []).flatMap(wordsOf)
  return [...new Set(words.filter((word) => word.length <= maxKeywordLength))].slice(0, maxKeywords)
}
