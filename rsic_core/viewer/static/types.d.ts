// What `viewer_data` in pages.py gives. Reviews keep results from earlier releases, which lack the optional fields.

export type Box = [number, number, number, number];

export interface Source {
  name: string;
  hash: string;
}

export interface Found {
  label: string;
  confidence: number;
  box: Box;
  width: number;
  height: number;
  importance: number;
  corners: [number, number][] | null;
}

export type Weights = Record<number, number>;

export interface Step {
  heatmap: string; // float16, in base64
  object_weights: Weights;
  confidence: number | null;
  weight: number;
  guess: string;
  probability: number;
}

export interface Word {
  text: string;
  probability: number;
  object_weights: Weights;
  unattended: number;
  steps: Step[];
  initial_confidence: number;
  alternatives: [string, number][];
  known: boolean;
  given?: boolean;
  effects?: { objects: number[]; steps: number[] } | null;
}

export interface Options {
  beam_size: number;
  max_steps: number;
  epsilon: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Picture extends Size {
  picture: string;
  file?: string;
  caption?: string;
}

export interface Detected extends Size {
  objects: Found[];
  detector: Source | null;
  objects_read?: number[];
  hidden_objects?: number[];
  count_above?: number | null;
}

export interface Result extends Picture, Detected {
  file: string;
  caption: string;
  grid: number;
  words: Word[];
  cautions: string[];
  notes: string[];
  model: Source;
  options: Options & { wording?: string | null };
  object_input: "none" | "row" | "tokens";
  objects_read: number[];
  sees_mean: boolean;
  look_rules?: { glance: boolean; no_return: boolean };
  typed?: boolean;
  comparison?: { changed: boolean[]; before: [string, boolean][] }; // with the answer to the last question
}

/** One map to show, with the weights on objects that go with it. */
export interface View {
  map: Float32Array;
  objects: Weights;
}

/** The questions that can be put from inside the viewer, where there is a model to ask. */
export interface Asker {
  cover(box: Box): void;
  give(object: number, given: boolean): void;
  continueFrom(words: string[]): void;
  measureEffects(): void;
}

/** What a panel needs of the viewer that plays it. */
export interface Player {
  playing: boolean;
  smooth: boolean;
  speed: number;
  choose(word: number, view?: number): void;
}

export type Child = Node | string | number | false | null | undefined | Child[];

type Named<T> = T extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[T] : HTMLElement;
export type Built<S> = S extends `${infer T}.${string}` ? Named<T> : Named<S>;
