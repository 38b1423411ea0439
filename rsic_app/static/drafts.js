// What has been typed and not yet saved stays in the browser, so that it survives a reload or a lost connection.

/** @import { Card, Listing, Texts } from "./review.js" */

/** @type {(listing: Listing, card: Card) => string} */
const keyOf = (listing, card) => ["rsic-draft", listing.annotator, listing.settling, card.id, card.name].join(":");

/** @type {(one: Texts, other: Texts) => boolean} */
export const sameTexts = (one, other) => one.correction === other.correction && one.note === other.note;

/** @type {(listing: Listing, card: Card, typed: Texts) => void} */
export function keepDraft(listing, card, typed) {
  if (sameTexts(typed, card.answer)) localStorage.removeItem(keyOf(listing, card));
  else localStorage.setItem(keyOf(listing, card), JSON.stringify({ typed, over: card.answer }));
}

/**
 * The texts to show for an item. A draft never replaces what another tab has saved since.
 * @type {(listing: Listing, card: Card) => Texts}
 */
export function withDraft(listing, card) {
  const { answer } = card;
  const { typed = answer, over = answer } = JSON.parse(localStorage.getItem(keyOf(listing, card)) ?? "{}");
  const newNote = typed.note !== over.note && typed.note !== answer.note;
  return {
    correction: answer.correction === over.correction ? typed.correction : answer.correction,
    note: newNote ? [answer.note !== over.note && answer.note, typed.note].filter(Boolean).join("\n") : answer.note,
  };
}
