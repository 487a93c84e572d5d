import { expect, it, vi } from "@effect/vitest"
import { Result } from "effect"
import { checkoutId, isDocumentId } from "../../src/domain/base/ids.ts"
import { decodeInput, fitsIn } from "../../src/domain/base/input.ts"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { CurrencyInput, LocalDate, LocalTime, TimeZone } from "../../src/domain/base/values.ts"
import { feeOf } from "../../src/domain/booking/card-sale.ts"
import { keywordsOf, searchFor } from "../../src/index.ts"
import { MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import { detailsWithPathOf } from "../support/seeds.ts"

const read = (schema, ...typed) => typed.map((each) => Result.getOrNull(decodeInput(schema, each)))

it("reads times, dates and zones as people type them, and refuses what could be read two ways", () => {
  expect(read(LocalTime, "9:00", " 09:00:00", "9 AM", "12:05am", "12 p.m.", "1:30\u202fPM")).toEqual([
    "09:00",
    "09:00",
    "09:00",
    "00:05",
    "12:00",
    "13:30",
  ])
  expect(read(LocalTime, "9", "24:00", "9:60", "13 pm", "09:00:30", "9:00Z")).toEqual(Array(6).fill(null))
  expect(read(LocalDate, "2028-2-29", " 2026/03/07 ")).toEqual(["2028-02-29", "2026-03-07"])
  expect(read(LocalDate, "2026-02-29", "2026-13-01", "03/07/2026", "26-03-07", "2026-03-07T00:00Z")).toEqual(
    Array(5).fill(null),
  )
  expect(read(TimeZone, "utc", "AMERICA/NEW_YORK", "Asia/Kolkata", "IST", "GMT+1")).toEqual([
    "UTC",
    "America/New_York",
    "Asia/Kolkata",
    null,
    null,
  ])
})

it.each(["usd", "eur", "jpy", "isk", "xof", "xpf", "sle"])("takes %s as a currency", (code) =>
  expect(Result.getOrNull(decodeInput(CurrencyInput, code.toUpperCase()))).toBe(code),
)

it.each(["abc", "btc", "xxx", "us"])("refuses %s as a currency", (code) =>
  expect(Result.isFailure(decodeInput(CurrencyInput, code))).toBe(true),
)

it.each([
  ["a letter with a separate accent", "e\u0301"],
  ["a family emoji", "👨‍👩‍👧‍👦"],
  ["a flag", "🇵🇹"],
  ["a Hindi syllable", "कि"],
  ["CRLF", "\r\n"],
])("counts %s as one character, wherever it falls in a long text", (_, character) => {
  const typed = `a${character.repeat(999)}`
  expect(fitsIn(typed, 1000)).toBe(true)
  expect(fitsIn(typed, 999)).toBe(false)
})

it("refuses huge text without counting it", () => {
  const segment = vi.spyOn(Intl.Segmenter.prototype, "segment")
  expect(fitsIn("é".repeat(1_000_000), 300)).toBe(false)
  expect(segment).not.toHaveBeenCalled()
  segment.mockRestore()
})

it("the in-memory database refuses the keys that Firestore refuses", () => {
  const put = (details) => () => new MemoryDatabase(Date.now).put("listings/l1", { details })
  expect(put(detailsWithPathOf(1500))).not.toThrow()
  expect(put(detailsWithPathOf(1501))).toThrow("Firestore cannot store a key")
  expect(put({ stops: [{ "\ud800": 1 }] })).toThrow("Firestore cannot store a key")
  expect(put({ __key__: 1 })).toThrow("Firestore cannot store a key")
})

it("takes as an id only what is one path segment", () => {
  expect(["a/b/c", "", ".", "..", "__x__", "é".repeat(751), "\ud800"].filter(isDocumentId)).toEqual([])
  expect(["é%20", "...", "__x", "x".repeat(1500)].every(isDocumentId)).toBe(true)
})

it("derives a checkout's id in the way that stored checkouts depend on", () => {
  // The first 40 digits of: printf '["demo","customer","key"]' | sha256sum
  expect(checkoutId("demo", "customer", "key")).toBe("368b35d29f4a3abb59804e45fdabb6882a7e07aa")
  expect(checkoutId("demo", "a", "b:c")).not.toBe(checkoutId("demo", "a:b", "c"))
})

it("rounds the fee down, exactly, at any amount", () => {
  expect(feeOf(1999, 250)).toBe(49)
  expect(feeOf(999_999_999_999_999, 9999)).toBe(999_899_999_999_999)
})

it("makes keywords in lower case with accents folded, in any script", () => {
  expect(keywordsOf("CAFÉ café, Straße & Łódź — İstanbul ＡＢＣ 3h")).toEqual([
    "cafe",
    "strasse",
    "lodz",
    "istanbul",
    "abc",
    "3h",
  ])
  expect(keywordsOf("Αθήνα Москва हिन्दी 서울 جولة")).toEqual(["αθηνα", "москва", "हिन्दी", "서울", "جوله"])
  expect(keywordsOf("東京ガイド")).toEqual(["東京がいど", "東京", "がいど"])
  expect(keywordsOf(Array.from({ length: 500 }, (_, index) => `w${index}`).join(" "))).toHaveLength(200)
})

const finds = (search: string, title: string) => {
  const [{ anyOf, matches }, keywords] = [searchFor(search), keywordsOf(title)]
  return anyOf.some((word) => keywords.includes(word)) && matches({ keywords })
}

it("a search with no words matches everything, and one for a very long word stays a small query", () => {
  expect(searchFor(" ?! ").anyOf).toEqual([])
  expect(searchFor(" ?! ").matches({ keywords: [] })).toBe(true)
  expect(searchFor("a".repeat(5000)).anyOf).toEqual(["a".repeat(65)])
})

it.each([
  ["Oahu", "Oʻahu"],
  ["O'ahu", "Oʻahu"],
  ["O'ahu", "Oahu"],
  [" BOAT,  sunset ", "Sunset sail by boat"],
  ["東京ツアー", "東京の夜のツアー"],
  ["iolani", "ʻIolani Palace"],
  ["fishermans", "Fisherman's Wharf"],
  ["fishermans", "Fisherman’s Wharf"],
  ["fishermans", "Fisherman´s Wharf"],
  ["fisherman", "Fisherman’s Wharf"],
  ["Fisherman’s", "Fisherman's Wharf"],
  ["opera", "l'Opéra"],
  ["اسوان", "أسوان"],
  ["اسوان", "أَسْــوَان"],
  ["ירושלים", "יְרוּשָׁלַיִם"],
  ["باغ", "باغ\u200cها"],
  ["باغها", "باغ\u200cها"],
  ["ถ้ำ", "สำรวจถ้ำ"],
  ["ຖ້ຳ", "ສຳຫຼວດຖ້ຳ"],
  ["Hafenrundfahrt", "Hafen\u00adrund\u2060fahrt"],
  ["tour", "boat\u200btour"],
  ["葛", "葛\u{e0100}"],
  ["segway", "Segway™"],
  ["Segway™", "Segway tour"],
])("a search for %s finds %s", (search, title) => expect(finds(search, title)).toBe(true))

it.each([
  ["sunset kayak", "Sunset sail"],
  ["O'ahu", "Ahu Tongariki"],
  ["कम", "काम"],
  ["かき", "かぎ"],
  ["ป่า", "ป้า"],
  ["boattour", "boat\u200btour"],
])("a search for %s does not find %s, which is another word", (search, title) =>
  expect(finds(search, title)).toBe(false),
)

it.each([
  [{ leaseMs: 45_000 }],
  [{ feeBps: 10_001 }],
  [{ feeBps: 2.5 }],
  [{ holdMs: 15 }],
  [{ maxAttempts: 0 }],
  [{ stripeCallMs: 20_000 }],
  [{ holdMinutes: 15 }],
])("refuses the policy %j by name", (settings) =>
  expect(makePolicy(settings).failure.field).toBe(Object.keys(settings)[0]),
)
