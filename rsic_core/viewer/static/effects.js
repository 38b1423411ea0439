// What each box and each look did to each word, as measured by running the decoder again.

import { el } from "./dom.js";

/** @import { Result } from "./types.js" */

/** A change in probability that would be shown as 0 points. */
export const NO_EFFECT = 0.005;

/**
 * For each object, the largest change that withholding it makes to any word. Null until effects are measured.
 * @param {Result} data
 */
export function largestEffects({ words, objects }) {
  if (!words[0].effects) return null;
  return objects.map((_, index) => Math.max(...words.map((word) => Math.abs(word.effects?.objects[index] ?? 0))));
}

/** @param {HTMLElement} table */
export function effectsCard(table) {
  const unit = el("span.muted", {}, "change in each word's probability, in points");
  return el("section.card", {}, el("header", {}, el("h2", {}, "Effects"), unit), table);
}

/**
 * @param {Result} data
 * @param {(word: number, step?: number, object?: number) => void} choose
 */
export function effectsTable(data, choose) {
  /** @type {(name: string, changes: number[], step?: number, object?: number) => HTMLElement} */
  const row = (name, changes, step, object) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      changes.map((change, word) => {
        const felt = Math.abs(change) >= NO_EFFECT;
        const text = felt ? `${change > 0 ? "+" : "−"}${Math.round(100 * Math.abs(change))}` : "·";
        const attributes = {
          "aria-label": `${name}, ${data.words[word].text}: ${felt ? `${text} points` : "no effect"}`,
          "data-change": change,
          "data-word": word,
          style: { "--size": Math.sqrt(Math.abs(change)) },
          onclick: () => choose(word, step, object),
        };
        return el("td", {}, el(`button.effect${felt ? (change > 0 ? ".up" : ".down") : ""}`, attributes, text));
      }),
    );
  const effects = data.words.map((word) => word.effects ?? { objects: [], steps: [] });
  const looks = effects[0].steps.map((_, n) =>
    row(
      `from look ${n + 1} to ${n + 2}`,
      effects.map((own) => own.steps[n]),
      n + 1,
    ),
  );
  const boxes = data.objects_read.map((index) =>
    row(
      `without box ${index + 1}, ${data.objects[index].label}`,
      effects.map((own) => own.objects[index]),
      undefined,
      index,
    ),
  );
  if (!looks.length && !boxes.length) return el("p.muted", {}, "The model took one look, and was given no box.");
  return el(
    ".effects",
    { tabindex: 0, role: "group", "aria-label": "Effects" },
    el(
      "table",
      {},
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          el("td"),
          data.words.map(({ text, given }, word) =>
            el(given ? "th.given" : "th", { scope: "col", "data-word": word }, text),
          ),
        ),
      ),
      el("tbody", {}, looks, boxes),
    ),
  );
}
