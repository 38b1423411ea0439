// What the pages exchange with explain.py and review.py.

import type { Box, Detected, Found, Picture, Result } from "../../rsic_core/viewer/static/types.js";

/** What gr.HTML gives its script, and the app's address. */
export interface Gradio {
  element: HTMLElement;
  server: { call(message: object): Promise<{ value?: unknown; error?: string }> };
  upload(file: File): Promise<{ path?: string }>;
  address: string;
}

export interface Choice {
  file: string;
  model: string;
  detector: string;
  other_model?: string | null;
  bands?: number[] | null;
  tile_size?: number | null;
  scene?: string | null;
  tile?: number;
}

export interface Question {
  text?: string | null;
  prefix?: string;
  covered?: Box[];
  hidden?: Box[];
  beam_size?: number | null;
  max_steps?: number | null;
  epsilon?: number | null;
  wording?: string | null;
  effects?: boolean;
}

/** All that is being asked. */
export interface Request {
  choice: Choice;
  question: Question;
}

export interface Tile {
  caption: string | null;
  cautions: string[];
}

export interface Scene extends Picture, Detected {
  key: string;
  file: string;
  grid: Box[];
  notes: string[];
  tile_size: number;
}

export interface Explained {
  band_count: number;
  georeferenced: boolean;
  most_steps: number;
  wordings: string[];
  results: Result[];
  hidden_objects: (number | null)[]; // the object that each of the question's hidden boxes is
  scene: Scene | null;
}

export interface ExplainStart {
  models: string[];
  detectors: string[];
  upload_bytes: number;
  examples: Record<string, string>;
  file: string;
  answer: Explained;
}

export interface Answer {
  verdict: string | null;
  word_tags: [number, string][];
  item_tags: string[];
  correction: string;
  note: string;
}

export interface Card {
  id: number;
  name: string;
  caption: string;
  answer: Answer;
  score: number | null;
  thumbnail: string | null;
}

export interface Item {
  card: Card;
  shown: Result | Picture;
  references: string[];
  others: Record<string, Answer> | null;
}

export interface Collection {
  id: number;
  name: string;
  size: number;
  assigned: number;
  scenes: string[];
}

export interface Home {
  name: string;
  lead: boolean;
  team: string[];
  collections: Collection[];
}

export interface Filters {
  state: string;
  order: string;
  assigned: boolean;
  descending?: boolean;
  low?: number | null;
  high?: number | null;
  word?: string;
  scene?: string;
}

export interface Tally {
  name: string;
  items: number[];
  of: number;
}

export interface Summary {
  basis: string;
  samples: { id: number; size: number }[];
  progress: { name: string; done: number; assigned: number | null }[];
  disputed: number[];
  waiting: number[];
  errors: Tally;
  verdicts: Tally[];
  by_tag: Tally[];
  by_word: Tally[];
  by_scene: Tally[];
  by_steps: Tally[];
  by_confidence: Tally[];
  overlapping: number;
  agreement: { name: string; alpha: number | null }[];
}

export interface ReviewStart {
  mode: "local" | "team" | "public";
  upload_bytes: number;
  word_tags: string[];
  item_tags: string[];
}

/** Each server function's result. */
export interface Calls {
  explain: Explained;
  under_way: { label: string; done: number; total: number | null }[];
  scan: { tiles: Tile[]; objects: Found[] | null };
  export: string;
  export_scene: string;
  home: Home;
  begin_upload: string;
  continue_upload: { done: number; total: number; collection: number | null; problems: string[] };
  items: number[];
  locate: [number, number[]];
  cards: Card[];
  item: Item;
  save: null;
  undo: [number, boolean];
  draw: number;
  summary: Summary;
  export_reviews: { chunk: string; next: object | null };
}
