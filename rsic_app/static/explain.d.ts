// What the explain page exchanges with explain.py and answers.py.

import type { Box, Found, Picture, Result, Source } from "../../rsic_core/viewer/static/types.js";

/** The fields of questions.py that the scripts set. The others pass through by their controls' names. */
export interface Question {
  file: string;
  bands: string;
  tile_size: number | null;
  whole: boolean | null;
  tile: number | null;
  model: string;
  other_model: string;
  text: string;
  prefix: string;
  covered: Box[];
  hidden: Box[];
  effects: boolean;
  [field: string]: unknown;
}

export interface Part {
  label: string;
  field: string;
  box: Box | null;
}

export interface Tile {
  caption: string | null;
  cautions: string[];
}

export interface Scene extends Picture {
  key: string;
  file: string;
  grid: Box[];
  notes: string[];
  model: Source;
  detector: Source | null;
}

/** What `gr.update` makes. */
export type Update = Record<string, unknown>;

export interface Answer {
  question: Question;
  facts: { words: string[][]; hidden_objects: (number | null)[] };
  results: Result[];
  scene: Scene | null;
  refusal: string | null;
  parts: Part[];
  controls: Record<string, Update>;
}

export interface Reply<Value> {
  number: number;
  value?: Value;
  error?: string;
  /** Whether the error is that the server no longer has the upload. */
  lost?: boolean;
}

export interface Scanned {
  start: number;
  tiles: Tile[];
  objects: Found[] | null;
}

export interface Start {
  answer: Answer;
  saved: boolean;
  controls: string[];
  upload_bytes: number;
}

/** Each is JSON text, which Gradio passes on without looking into it. */
export interface Props {
  start: string;
  reply: string;
  scanned: string;
  /** The question whose answer is on screen. */
  value: string;
}
