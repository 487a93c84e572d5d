/** A booking's short code, such as K7QM-29XF, which is made to be read aloud. */
import * as Schema from "effect/Schema"
import { digest } from "../base/ids.ts"
import { tidied } from "../base/values.ts"

/** It has no vowels, so that it spells no words, and no characters that look or sound like each other. */
const alphabet = "234679CFHJKMQRTWX"

const hyphenated = (characters: string): string => characters.replace(/^.{4}/, "$&-")

export const referenceOf = (sagaId: string): string =>
  hyphenated(
    Array.from(Buffer.from(digest(sagaId), "hex").subarray(0, 8), (byte) => alphabet[byte % alphabet.length]).join(""),
  )

/** Takes either case, full-width letters, and any spaces, dashes or dots between the characters. */
export const ReferenceInput: Schema.Codec<string> = tidied(
  "a reference of eight letters and digits, such as K7QM-29XF",
  (typed) =>
    hyphenated(
      typed
        .normalize("NFKC")
        .toUpperCase()
        .replace(/[\s\p{Pd}\p{Cf}._#]/gu, ""),
    ),
  (reference) => /^[A-Z\d]{4}-[A-Z\d]{4}$/.test(reference),
)
