/** The inputs of the programs that sell seats. */
import * as Schema from "effect/Schema"
import { fitsIn, text, TypedId, wholeNumber } from "../input.ts"
import { expecting, LocalDate, LocalTime } from "../values.ts"

/** It is not trimmed. "a" and "a " can be two signed-in users, and the rules compare it with the user's id exactly. */
const CustomerId = Schema.String.check(
  expecting(
    "an id of 1 to 255 characters with no space around it",
    (id: string) => id !== "" && fitsIn(id, 255) && id === id.trim(),
  ),
)

/** Hosts pass a browser's input straight to checkout, so this has no field for a price or a fee. */
export const CheckoutInput = Schema.Struct({
  /** The client makes a key for each try at buying, and sends it again with each repeat of that try. */
  key: text(1, 255),
  customerId: CustomerId,
  listingId: TypedId,
  date: LocalDate,
  startTime: LocalTime,
  quantity: wholeNumber(1, 1000),
})
export type CheckoutInput = typeof CheckoutInput.Type
