// The review page's filters. They are built once for a collection, so that a change never takes the focus away.

import { checkbox, el, select } from "../../rsic_core/viewer/static/dom.js";
import { field } from "./shell.js";

/** @import { Collection, Filters } from "./types.js" */

const STATES = [
  ["todo", "to do"],
  ["done", "done"],
  ["errors", "judged faulty"],
  ["all", "all"],
];
const ORDERS = [
  ["id", "as listed"],
  ["score", "worst score"],
  ["-score", "best score"],
  ["confidence", "least confident"],
  ["-confidence", "most confident"],
  ["-steps", "most steps"],
  ["steps", "fewest steps"],
  ["-disagreement", "against the detector"],
  ["-suspicion", "suspect references"],
  ["scene", "scene class"],
];
/** @type {Record<string, string>} */
const SCALES = {
  score: "CIDEr, 0 to 10",
  confidence: "probability, 0 to 1",
  steps: "steps a word",
  disagreement: "classes",
  suspicion: "nats; above 0 is suspect",
};

/**
 * @param {Collection} collection
 * @param {Filters} first
 * @param {(filters: Filters) => void} apply
 */
export function filterControls(collection, first, apply) {
  let filters = first;
  /** @param {Partial<Filters>} change */
  const set = (change) => {
    filters = { ...filters, ...change };
    showRange();
    apply(filters);
  };
  const [low, high] = Object.entries({ low: "from", high: "to" }).map(([name, text]) =>
    field(text, { type: "number", step: "any" }, (value) => set({ [name]: value === "" ? null : Number(value) })),
  );
  const scale = el("span.muted");
  const range = el("span.line", {}, low.label, high.label, scale);
  const showRange = () => {
    range.hidden = !SCALES[filters.order];
    scale.textContent = SCALES[filters.order] ?? "";
    low.show(filters.low);
    high.show(filters.high);
  };
  showRange();
  return [
    select("Review state", STATES, filters.state, (state) => set({ state })),
    el(
      "label",
      { hidden: !collection.assigned },
      checkbox({ checked: filters.assigned }, (assigned) => set({ assigned })),
      `my share (${collection.assigned})`,
    ),
    el(
      "label",
      {},
      "order",
      select("Order", ORDERS, (filters.descending ? "-" : "") + filters.order, (order) =>
        set({ order: order.replace("-", ""), descending: order.startsWith("-"), low: null, high: null }),
      ),
    ),
    range,
    field("word", { value: filters.word, size: 10 }, (word) => set({ word })).label,
    collection.scenes.length > 0 &&
      select("Scene class", [["", "any class"], ...collection.scenes], filters.scene ?? "", (scene) => set({ scene })),
  ];
}
