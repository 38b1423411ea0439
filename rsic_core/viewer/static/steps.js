// One word's steps side by side, and why the model stopped looking.

import { attendedBoxes } from "./boxes.js";
import { el, percent, plural, sum, svg } from "./dom.js";
import { decodeMap, drawMap } from "./heat.js";
import { pictureFrame } from "./stage.js";

/** @import { Options, Result, Step, View, Weights, Word } from "./types.js" */

/**
 * What there is to show of a word: each step, then their weighted sum unless that is the only step again.
 * A step is drawn at the strength that looking has in the word, so an ignored map does not glow.
 * @param {Word} word
 * @param {number} grid
 */
export function viewsOf(word, grid) {
  /** @type {(steps: Step[], weightOf: (step: Step) => number) => View} */
  const mix = (steps, weightOf) => {
    const map = new Float32Array(grid * grid);
    /** @type {Weights} */
    const objects = {};
    for (const step of steps) {
      const [own, weight] = [decodeMap(step.heatmap), weightOf(step)];
      for (let cell = 0; cell < map.length; cell++) map[cell] += weight * own[cell];
      for (const [index, share] of Object.entries(step.object_weights))
        objects[Number(index)] = (objects[Number(index)] ?? 0) + weight * share;
    }
    return { map, objects };
  };
  const steps = word.steps.map((step) => mix([step], () => 1 - word.unattended));
  return steps.length === 1 ? steps : [...steps, mix(word.steps, (step) => step.weight)];
}

/**
 * 1 minus the product of eq. 20, before any look and after each step.
 * @param {Word} word
 */
function runningConfidence(word) {
  const running = [word.initial_confidence];
  for (const [n, step] of word.steps.entries()) running.push(1 - (1 - running[n]) * (1 - (step.confidence ?? 0)));
  return running;
}

/** @param {number} epsilon */
const digitsFor = (epsilon) => Math.max(0, Math.min(4, Math.ceil(-Math.log10(epsilon) - 2)));

/** @param {Result} data */
export function lookRules({ look_rules: rules, options }) {
  const sentences = [
    rules?.glance && "the first look is a glance at the encoder's early features, with no boxes",
    rules?.no_return && options.max_steps > 1 && "a full look is pushed away from earlier full looks",
  ].filter(Boolean);
  return sentences.length > 0 && el("p.muted.rules", {}, `By design, ${sentences.join(", and ")}.`);
}

/** @type {(word: Word, options: Options) => string} */
export function stopReason(word, { epsilon }) {
  if (word.steps[0]?.confidence === null) return "This model always takes one step and has no confidence.";
  const reached = runningConfidence(word)[word.steps.length],
    digits = digitsFor(epsilon) + 1;
  const [got, needed] = [percent(reached, digits), percent(1 - epsilon, digits - 1)];
  if (!word.steps.length) return `It did not look: its confidence, ${got}, was already past ${needed}.`;
  return reached > 1 - epsilon
    ? `Stopped after ${plural(word.steps.length, "step")}: ${got} is past the ${needed} threshold.`
    : `Stopped at the limit of ${plural(word.steps.length, "step")}: ${got} is short of ${needed}.`;
}

/** @type {(word: Word, options: Options) => HTMLElement} */
function confidenceChart(word, { epsilon, max_steps }) {
  const points = runningConfidence(word).map((value, n) => [16 + (n * 140) / max_steps, 118 - 100 * value, value]);
  const threshold = 18 + 100 * epsilon;
  return el(
    ".chart",
    {},
    svg(
      "svg",
      { viewBox: "0 0 172 134", role: "img", "aria-label": "Running confidence after each step" },
      svg("path.axis", { d: "M16 118H156" }),
      svg("path.threshold", { d: `M16 ${threshold}H156` }),
      svg(
        "text.stop",
        { x: 156, y: 10, "text-anchor": "end" },
        `- - stop at ${percent(1 - epsilon, digitsFor(epsilon))}`,
      ),
      Array.from({ length: max_steps + 1 }, (_, n) =>
        svg("text", { x: 16 + (n * 140) / max_steps, y: 131, "text-anchor": "middle" }, String(n)),
      ),
      svg("polyline", { points: points.map(([x, y]) => [x, y]) }),
      points.map(([cx, cy, value], n) =>
        svg("circle", { cx, cy, r: 3.5, "data-step": n - 1 }, svg("title", {}, percent(value, 2))),
      ),
    ),
    el("span.muted", {}, "running confidence"),
  );
}

/** @type {(name: string, value: string) => HTMLElement} */
const fact = (name, value) => el("span.fact", {}, el("span.muted", {}, name), el("b", { title: value }, value));

/** @type {(data: Result, word: Word, views: View[], smooth: boolean, choose: (step: number) => void) => HTMLElement} */
export function stepCards(data, word, views, smooth, choose) {
  const cards = word.steps.map((step, n) => {
    const canvas = el("canvas.heat");
    drawMap(canvas, views[n].map, smooth);
    return el(
      "button.step",
      { "data-step": n, onclick: () => choose(n) },
      el(
        ".thumb",
        { role: "img", "aria-label": `Step ${n + 1}` },
        pictureFrame(data, canvas, data.object_input === "tokens" && attendedBoxes(data, views[n].objects)),
        el("span.tag", {}, n === 0 && data.look_rules?.glance ? "1 glance" : n + 1),
      ),
      step.confidence !== null && fact("confidence", percent(step.confidence)),
      fact("weight", percent(step.weight)),
      fact("guess", step.guess),
    );
  });
  const unused = Array.from({ length: data.options.max_steps - cards.length }, () =>
    el(
      ".step.unused",
      {},
      el(".thumb", {}, "not taken"),
      Array.from({ length: 3 }, () => fact("\u00a0", "\u00a0")), // as tall as one that was taken
    ),
  );
  return el(".steps", {}, cards, unused, word.steps[0]?.confidence !== null && confidenceChart(word, data.options));
}

/** @type {(data: Result, word: Word) => HTMLElement} */
export function attentionSplit(data, word) {
  const objects = sum(Object.values(word.object_weights));
  const parts = [
    { kind: "cells", name: "picture", share: Math.max(0, 1 - objects - word.unattended) },
    { kind: "objects", name: data.object_input === "row" ? "the list of boxes" : "boxes", share: objects },
    { kind: "blind", name: "without looking", share: word.unattended },
  ].filter(({ kind }) => kind !== "objects" || data.object_input !== "none");
  return el(
    ".split",
    {},
    el(
      ".bar",
      {},
      parts.map(({ kind, share }) => el(`span.${kind}`, { style: { width: `${100 * share}%` } })),
    ),
    parts.map(({ kind, name, share }) => el("span", {}, el(`i.${kind}`), `${name} `, el("b", {}, percent(share)))),
  );
}
