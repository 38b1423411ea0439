// What the judging component exchanges with review/judging.py.

import type { Picture, Result } from "../../rsic_core/viewer/static/types.js";

export interface Texts {
  correction: string;
  note: string;
}

export interface Answer extends Texts {
  verdict: string | null;
  word_tags: [number, string][];
  item_tags: string[];
}

export interface Card {
  id: number;
  name: string;
  caption: string;
  rival: string | null;
  answer: Answer;
  score: number | null;
  confidence: number | null;
  fit: number | null;
}

export interface Item {
  card: Card;
  shown: Result | Picture;
  references: string[];
  others: Record<string, Answer> | null;
}

export interface Listing {
  key: string;
  annotator: string;
  collection: number;
  settling: boolean;
  items: number[] | null;
}

export interface Reply {
  settling: boolean;
  latest: number | null;
  opened: number | null;
  item: Item | null;
  problem: string | null;
  refusal: string | null;
}

export interface Tags {
  word_tags: string[];
  item_tags: string[];
}

export interface Props extends Tags {
  listing: string; // each of these three is JSON, or empty
  reply: string;
  wanted: string; // an item that was chosen in the gallery
}

/** What the form's buttons and keys do. */
export interface Actions {
  change(changes: (now: Answer) => Partial<Answer>): void;
  conclude(changes: Partial<Answer>): void;
  step(by: number): void;
  undo(): void;
  findSimilar(): void;
  noteTyping(): void;
}
