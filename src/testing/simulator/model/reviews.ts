/** A listing's way through review. These rules are checked at each commit, whatever the faults. */
import { isDeepStrictEqual } from "node:util"
import type { CommitView, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"

/** For each request, the status to which it takes a listing from each status that allows it. */
const nextStatus: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  listingUpdate: { DRAFT: "DRAFT", IN_REVIEW: "IN_REVIEW", PUBLISHED: "IN_REVIEW", PAUSED: "IN_REVIEW" },
  listingPublish: { DRAFT: "PUBLISHED", IN_REVIEW: "PUBLISHED" },
  listingPause: { PUBLISHED: "PAUSED" },
  listingResume: { PAUSED: "PUBLISHED" },
}

const contentOf = ({ status: _, version: __, ...content }: RawListing): object => content

/** Only an edit changes the content, and only a review follows an edit. So what is on sale is what was approved. */
export const judgeReviews = (commit: CommitView): void => {
  const rule = "only what was reviewed goes on sale"
  for (const { id, before, after } of commit.to("listings")) {
    const { action = "" } = commit.to("audit").find((row) => row.after.listingId === id)?.after ?? {}
    const expected = before === undefined ? "DRAFT" : nextStatus[action]?.[before.status]
    demand(after.status === expected, rule, id, action, "took it from", before?.status, "to", after.status)
    const isEdited = before !== undefined && !isDeepStrictEqual(contentOf(before), contentOf(after))
    demand(isEdited === (action === "listingUpdate"), rule, id, action, { isEdited })
  }
}
