const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`

/** Someone else's text as it may appear in a message or on a terminal. It cannot move the cursor or forge a line. */
export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escape)
