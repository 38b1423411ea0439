// The boxes on a picture, and the ranking that is linked to them.

import { checkbox, dress, el, fill, percent, placed, plural, svg } from "./dom.js";
import { NO_EFFECT } from "./effects.js";

/** @import { Detected, Found, Size, Weights } from "./types.js" */
/**
 * @typedef {object} BoxOptions
 * @property {(index: number, given: boolean) => void} [give] switches a box on or off for the model
 * @property {(index: number) => void} [inspect] is Enter on a box's row
 * @property {boolean} [attention] whether a word can attend to one box
 * @property {number[] | null} [effects] each box's largest effect on a word
 */

const NUMBERED = 12; // more numbers would hide the picture; the rest show on hover
const ATTENDED = 0.02; // the weight from which figures.py labels a box

/** @param {number} index */
const minor = (index) => (index < NUMBERED ? "" : ".minor");

/** @type {(found: Found, index: number) => SVGElement} */
const outline = ({ box: [x0, y0, x1, y1], corners }, index) =>
  svg(`polygon.box${minor(index)}`, { points: corners ?? [x0, y0, x1, y0, x1, y1, x0, y1] });

/** @type {(size: Size, shapes: SVGElement[]) => SVGElement} */
const overlay = ({ width, height }, shapes) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, shapes);

/**
 * For a thumbnail, only the boxes that have attention. A step that read nothing else would otherwise look empty.
 * @type {(data: Detected, weights: Weights) => HTMLElement}
 */
export function attendedBoxes(data, weights) {
  const shapes = (data.objects_read ?? [])
    .filter((index) => weights[index] >= ATTENDED)
    .map((index) => dress(outline(data.objects[index], index), { style: { "--weight": weights[index] } }));
  return el(".attended", {}, overlay(data, shapes));
}

export class Boxes {
  /** @type {Found | undefined} */
  chosen;

  /**
   * @param {Detected} data
   * @param {BoxOptions} options
   */
  constructor(data, options = {}) {
    this.data = data;
    this.options = options;
    this.shapes = data.objects.map((found, index) => dress(outline(found, index), { "data-object": index }));
    this.numbers = data.objects.map(({ box, label }, index) => {
      const { left, top } = placed(box, data);
      const inside = box[1] < data.height / 25 ? ".inside" : "";
      return el(`span.number${minor(index)}${inside}`, { style: { left, top } }, index + 1, el("i", {}, ` ${label}`));
    });
    this.bars = data.objects.map(() => el("span.share"));
    this.rows = data.objects.map((found, index) => this.row(found, index));
    for (const index of data.objects.keys()) this.link(index);
    this.layer = el(".boxes", {}, overlay(data, this.shapes), this.numbers);
    this.body = el("tbody", {}, this.rows);
    const { attention, effects, give } = options;
    const heads = [
      "#",
      "object",
      "confidence × width × height = importance",
      attention && "attention",
      effects && "largest effect",
      give && "use",
    ];
    this.table = el(
      ".ranking",
      {},
      this.rows.length
        ? el(
            "table",
            {},
            el(
              "thead",
              {},
              el(
                "tr",
                {},
                heads.map((text) => text && el("th", {}, text)),
              ),
            ),
            this.body,
          )
        : el("p.muted", {}, data.detector ? "The detector found no objects." : "No detector is in use."),
    );
  }

  /**
   * @param {Found} found
   * @param {number} index
   */
  row(found, index) {
    const { attention, effects, give, inspect } = this.options;
    const read = this.data.objects_read?.includes(index);
    const doubted = read && found.confidence < (this.data.count_above ?? 0);
    const factors = [found.confidence.toFixed(2), found.width.toPrecision(2), found.height.toPrecision(2)];
    const use = {
      checked: !this.data.hidden_objects?.includes(index),
      "aria-label": `Give box ${index + 1} to the model`,
    };
    const row = el(
      "tr",
      { tabindex: 0, "data-object": index },
      el("td", {}, el("span.number", {}, index + 1)),
      el(
        "td.label",
        {},
        found.label,
        doubted && el("span.muted", { title: "Left out of the number of boxes that the model is told." }, " doubtful"),
      ),
      el("td.formula", {}, factors.join(" × "), " = ", el("b", {}, found.importance.toPrecision(2))),
      attention && el("td", {}, read ? this.bars[index] : el("span.muted", {}, "not given")),
      effects &&
        el(
          "td",
          {},
          effects[index] < NO_EFFECT ? el("span.muted", {}, "none") : plural(Math.round(100 * effects[index]), "point"),
        ),
      give &&
        el(
          "td",
          {},
          checkbox(use, (given) => give(index, given)),
        ),
    );
    row.onkeydown = (event) => void (event.key === "Enter" && event.target === row && inspect?.(index));
    return row;
  }

  /** @param {number} index */
  link(index) {
    const [row, shape] = [this.rows[index], this.shapes[index]];
    row.onmouseenter = row.onfocus = () => this.highlight(index, true);
    shape.onmouseenter = () => {
      this.highlight(index, true);
      this.table.scrollTop = row.offsetTop - this.table.clientHeight / 2;
    };
    row.onmouseleave = row.onblur = shape.onmouseleave = () => this.highlight(index, false);
    shape.classList.toggle("off", Boolean(this.data.hidden_objects?.includes(index)));
    for (const part of [row, shape, this.numbers[index]])
      part.classList.toggle("idle", (this.options.effects?.[index] ?? 1) < NO_EFFECT);
  }

  /**
   * @param {number} index
   * @param {boolean} on
   */
  highlight(index, on) {
    for (const parts of [this.shapes, this.numbers, this.rows]) parts[index].classList.toggle("hover", on);
  }

  /** @param {number} [object] the one that is selected, if any */
  choose(object) {
    this.chosen = object === undefined ? undefined : this.data.objects[object];
    for (const parts of [this.shapes, this.rows])
      for (const [index, part] of parts.entries()) part.classList.toggle("chosen", index === object);
  }

  /** @param {boolean} byEffect */
  rank(byEffect) {
    const effects = (byEffect && this.options.effects) || this.rows.map(() => 0);
    fill(
      this.body,
      [...this.rows.keys()].sort((a, b) => effects[b] - effects[a]).map((index) => this.rows[index]),
    );
  }

  /** @param {Weights} weights */
  weigh(weights) {
    for (const index of this.data.objects_read ?? []) {
      const weight = weights[index] ?? 0;
      for (const part of [this.shapes[index], this.bars[index]]) part.style.setProperty("--weight", String(weight));
      this.bars[index].textContent = percent(weight);
    }
  }
}
