/** Sequences that once made a payment wrong in silence. Several are longer than the explorer goes. */
export const stories = {
  "a refund fails, and the host refunds the same amount for something else": "refund,fail,refund",
  "staff make a refund in the Dashboard that is held up by an outage": "outage,refund,dashboard-pays",
  "staff make a separate refund while another is held up by an outage": "outage,refund,dashboard",
  "staff refund a canceled departure that is held up by an outage": "outage,storm,dashboard-rest",
  "a whole refund fails, and is given up": "all,fail,give-up",
  "a failed refund is repeated in the Dashboard with its reversal": "refund,fail,dashboard-pays-reversed",
  "a dispute is won after it was recovered": "dispute,lose,recover,late-win",
  "a failed refund that the platform bears is repeated in the Dashboard": "refund-platform,fail,dashboard-pays",
  "a Dashboard refund is accepted while another refund has just failed": "refund,dashboard,fail-oldest,accept",
  "a whole refund fails, a part is lost in a dispute, and the rest is paid elsewhere":
    "all,fail,dispute-part,lose,paid-elsewhere",
  "a debt is waived, and its refund is given up after another":
    "organization-short,refund,day,accept,cancel,fail-oldest,give-up",
  "a dispute is lost with part returned": "refund-platform,dispute,lose-part,recover",
  "a whole dispute is lost after a part refund": "refund,dispute,lose,recover",
  "a dispute is prevented by paying the customer": "dispute,prevent",
  "an accepted inquiry becomes a chargeback": "inquiry,accept,escalate",
  "an unexplained refund fails, and staff repeat it": "refund-late,dashboard,fail-oldest,dashboard-pays",
  "an unexplained refund fails, and a second takes all the room": "refund-unknown,dashboard-pays,fail,dashboard-rest",
  "an older refund fails while a Dashboard refund is unexplained":
    "refund-platform,refund-refused,dashboard-pays,fail-oldest",
  "everything is paid elsewhere, and more is refunded in the Dashboard": "all,fail,paid-elsewhere,dashboard",
  "a reversal by hand is seen before the inquiry that it was for": "outage,inquiry,reverse,win",
  "Stripe holds a refund for lack of funds": "platform-short,refund,day",
}
