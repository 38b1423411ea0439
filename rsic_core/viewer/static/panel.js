// One result: its picture, caption, steps and objects. The Viewer tells it which moment to show.

import { Boxes } from "./boxes.js";
import { dress, el, fill, keepingFocus, percent, placed, plural, select, sum } from "./dom.js";
import { effectsCard, effectsTable, largestEffects } from "./effects.js";
import { drawMap, heatLevel } from "./heat.js";
import { pictureFrame, watchPointer } from "./stage.js";
import { attentionSplit, lookRules, stepCards, stopReason, viewsOf } from "./steps.js";

/** @import { Asker, Box, Player, Result, Source, Word } from "./types.js" */

export class Panel {
  word = -1;
  fade = 0;
  place = [0, 0];
  /** @type {Float32Array | null} */
  shown = null;
  canvas = el("canvas.heat", { "aria-hidden": "true" });
  pin = el(".pin", { hidden: true });
  now = el(".now");
  hint = el("span.muted");
  steps = el("div");
  order = select("Rank by", ["importance", "effect"], "importance", (by) => this.boxes.rank(by === "effect"));

  /**
   * @param {Result} data
   * @param {Player} player
   * @param {Asker} [ask]
   */
  constructor(data, player, ask) {
    this.data = data;
    this.player = player;
    this.ask = ask;
    this.views = data.words.map((word) => viewsOf(word, data.grid));
    const [effects, takesBoxes] = [largestEffects(data), data.object_input !== "none"];
    this.boxes = new Boxes(data, {
      inspect: (object) => this.probe(0, 0, object),
      attention: data.object_input === "tokens",
      give: takesBoxes ? ask?.give : undefined,
      effects,
    });
    const frame = pictureFrame(data, this.canvas, this.boxes.layer, this.pin);
    watchPointer(frame, data, (x, y, object) => this.probe(x, y, object), ask?.cover);
    this.looked = data.words.map(() => el("span.looked"));
    this.chips = data.words.map((word, index) => this.chip(word, index));
    this.stage = el(".stage", {}, frame, this.now);
    this.notes = notes(data);
    this.effects = effects && effectsTable(data, (word, step, object) => this.chooseEffect(word, step, object));
    this.detail = this.detailCard();
    this.side = el(
      ".side",
      {},
      data.cautions.map((caution) => el("p.caution", { role: "note" }, caution)),
      this.captionCard(),
      this.detail,
      this.effects && effectsCard(this.effects),
      this.objectsCard(Boolean(effects), takesBoxes),
    );
    this.clearProbe();
  }

  /** What the user has set here, for the panel that replaces this one. */
  settings() {
    const scrolls = [this.boxes.table, this.effects].map((list) => [list?.scrollLeft ?? 0, list?.scrollTop ?? 0]);
    const place = this.pin.hidden ? null : this.place;
    return { order: this.order.value, scrolls, place, box: this.boxes.chosen?.box };
  }

  /** @param {ReturnType<Panel["settings"]>} settings */
  restore({ order, scrolls, place, box }) {
    const object = this.data.objects.findIndex((found) => String(found.box) === String(box));
    if (place) this.probe(place[0], place[1], object < 0 ? undefined : object);
    this.order.value = order;
    this.boxes.rank(order === "effect");
    for (const [index, [left, top]] of scrolls.entries()) [this.boxes.table, this.effects][index]?.scrollTo(left, top);
  }

  captionCard() {
    const { typed, comparison, words } = this.data;
    const title = typed ? "Your sentence" : words[0].given ? "Caption, continued from your words" : "Caption";
    return el(
      "section.card.caption",
      {},
      el("header", {}, el("h2", {}, title), this.hint),
      el(".words", { role: "group", "aria-label": "The caption's words" }, this.chips),
      comparison && el("p.muted.before", {}, wordsBefore(comparison)),
    );
  }

  /** Every word's texts lie on top of one another, so that the card keeps its height while the caption plays. */
  detailCard() {
    const { data } = this;
    /** @type {(part: (word: Word, index: number) => HTMLElement) => HTMLElement} */
    const stacked = (part) =>
      el(
        ".stack",
        {},
        data.words.map((word, index) => dress(part(word, index), { "data-word": index })),
      );
    return el(
      "section.card.detail",
      {},
      stacked((word) =>
        el("header", {}, el("h2", {}, `“${word.text}”`), el("span.reason", {}, stopReason(word, data.options))),
      ),
      this.steps,
      lookRules(data),
      stacked((word) => attentionSplit(data, word)),
      stacked((_, index) => this.alternatives(index)),
    );
  }

  /** @param {number} index */
  alternatives(index) {
    const { ask, data } = this;
    const word = data.words[index];
    const before = data.words.slice(0, index).map(({ text }) => text);
    const others = word.alternatives
      .filter(([text]) => text !== word.text)
      .slice(0, 5)
      .map(([text, probability]) => {
        const take = ask && {
          title: `Continue the caption from “${text}”`,
          onclick: () => ask.continueFrom([...before, text]),
        };
        return el(ask ? "button.other" : "span.other", take, text, el("span.muted", {}, percent(probability)));
      });
    return el(".others", {}, el("span.muted", {}, "Instead:"), others);
  }

  /** @type {(word: number, step?: number, object?: number) => void} */
  chooseEffect(word, step, object) {
    this.player.choose(word, step !== undefined && step < this.data.words[word].steps.length ? step : undefined);
    if (object === undefined) this.clearProbe();
    else this.probe(0, 0, object);
  }

  /** @type {(measured: boolean, takesBoxes: boolean) => HTMLElement} */
  objectsCard(measured, takesBoxes) {
    const { ask, order } = this;
    return el(
      "section.card.objects",
      {},
      el(
        "header",
        {},
        el("h2", {}, "Objects by ", measured && takesBoxes ? order : "importance"),
        ask && !measured && el("button.link", { onclick: ask.measureEffects }, "Measure what each box and look did"),
        el("span.muted", {}, `${this.data.objects.length} found`, !takesBoxes && ", but this model takes no boxes"),
      ),
      this.boxes.table,
    );
  }

  /**
   * @param {Word} word
   * @param {number} index
   */
  chip(word, index) {
    const steps = plural(word.steps.length, "step");
    const probability = word.known ? percent(word.probability) : "unknown";
    const marks = { unknown: !word.known, given: word.given, changed: this.data.comparison?.changed[index] };
    const dots = word.steps.length ? word.steps.map(() => el("i")) : el("i.none");
    const title = `${word.given ? "Given by you: " : ""}${steps}, probability ${probability}`;
    const chip = el(
      "button.word",
      { title, onclick: () => this.player.choose(index) },
      el("span.text", {}, word.text),
      el("span.meta", {}, el("span.dots", { role: "img", "aria-label": `${steps}, probability` }, dots), probability),
      this.looked[index],
      el("span.marks"),
    );
    for (const [name, on] of Object.entries(marks)) chip.classList.toggle(name, Boolean(on));
    return chip;
  }

  /**
   * Marks each word with how much it looked at a clicked place or box.
   * @param {number} x
   * @param {number} y
   * @param {number} [object]
   */
  probe(x, y, object) {
    const { ask, data } = this;
    const { grid, width, height } = data;
    const [x0, y0, x1, y1] = object === undefined ? [x, y, x, y] : data.objects[object].box;
    const [left, top, right, bottom] = [x0 / width, y0 / height, x1 / width, y1 / height].map((share) =>
      Math.min(grid - 1, Math.floor(share * grid)),
    );
    /** @param {number} cell */
    const inside = (cell) =>
      cell % grid >= left && cell % grid <= right && cell >= top * grid && cell < (bottom + 1) * grid;
    /** @type {Box} */
    const marked = [
      (left * width) / grid,
      (top * height) / grid,
      ((right + 1) * width) / grid,
      ((bottom + 1) * height) / grid,
    ];
    const area = (right - left + 1) * (bottom - top + 1);
    this.place = [(x0 + x1) / 2, (y0 + y1) / 2];
    for (const [word, views] of this.views.entries()) {
      const { map, objects } = views[views.length - 1];
      const onBox = data.object_input === "tokens" && object !== undefined ? (objects[object] ?? 0) : 0;
      const share = sum(map.filter((_, cell) => inside(cell))) + onBox;
      this.chips[word].style.setProperty("--looked", String(heatLevel((share * grid ** 2) / area)));
      fill(
        this.looked[word],
        el("span", { role: "img", "aria-label": "attention there" }),
        percent(share, share < 0.1 ? 1 : 0),
      );
    }
    this.boxes.choose(object);
    dress(this.pin, { style: placed(marked, data) }).hidden = false;
    fill(
      this.hint,
      `Each word's attention on ${object === undefined ? "the marked cell" : `box ${object + 1} and its cells`} `,
      ask && [el("button.link", { onclick: () => ask.cover(marked) }, "cover"), " "],
      el("button.link", { onclick: () => this.clearProbe() }, "clear"),
    );
  }

  /**
   * The keyboard's way to click a place: it starts in the middle and moves by cells.
   * @param {number[]} way
   */
  moveProbe(way) {
    const { width, height, grid } = this.data;
    const [x, y] = [width, height].map((side, axis) => {
      const cell = Math.floor((this.pin.hidden ? 0.5 : this.place[axis] / side) * grid) + way[axis];
      return ((Math.max(0, Math.min(grid - 1, cell)) + 0.5) * side) / grid;
    });
    this.probe(x, y);
  }

  clearProbe() {
    this.pin.hidden = true;
    this.boxes.choose();
    for (const looked of this.looked) fill(looked);
    fill(this.hint, `dots are steps · click the picture to see who looked there${this.ask ? " · drag to cover" : ""}`);
  }

  /**
   * @param {number} wordIndex
   * @param {number} viewIndex
   * @param {boolean} redraw
   */
  show(wordIndex, viewIndex, redraw) {
    const index = Math.min(wordIndex, this.chips.length - 1);
    const [word, views] = [this.data.words[index], this.views[index]];
    const view = index < wordIndex ? views.length - 1 : Math.min(viewIndex, views.length - 1);
    if (index !== this.word || redraw) this.showWord(index);
    for (const part of this.detail.querySelectorAll("[data-step]"))
      part.classList.toggle("current", part.getAttribute("data-step") === String(view));
    const count = word.steps.length;
    fill(
      this.now,
      el("b", {}, word.text),
      !count ? "no look" : view < count ? `step ${view + 1} of ${count}` : `${count} steps together`,
      word.unattended > 0.5 && el("em", {}, `${percent(word.unattended)} of this word came without looking`),
    );
    if (this.data.object_input === "tokens") this.boxes.weigh(views[view].objects);
    this.fadeTo(views[view].map);
  }

  /** @param {number} index */
  showWord(index) {
    const { data, player } = this;
    this.word = index;
    for (const [other, chip] of this.chips.entries()) chip.setAttribute("aria-current", String(other === index));
    for (const part of this.side.querySelectorAll("[data-word]")) {
      const now = part.getAttribute("data-word") === String(index);
      part.classList.toggle("now-word", now);
      if (part.matches(".effect")) part.setAttribute("tabindex", now ? "0" : "-1"); // Tab goes down one column
    }
    const cards = stepCards(data, data.words[index], this.views[index], player.smooth, (n) => player.choose(index, n));
    keepingFocus(this.steps, () => fill(this.steps, cards));
  }

  /**
   * A short fade while playing. A paused map is always exactly the model's.
   * @param {Float32Array} target
   */
  fadeTo(target) {
    const from = this.player.playing ? this.shown : null;
    const start = performance.now();
    cancelAnimationFrame(this.fade);
    const draw = () => {
      const done = from ? Math.min(1, ((performance.now() - start) * this.player.speed) / 140) : 1;
      this.shown = from && done < 1 ? target.map((share, cell) => from[cell] + (share - from[cell]) * done) : target;
      drawMap(this.canvas, this.shown, this.player.smooth);
      if (done < 1) this.fade = requestAnimationFrame(draw);
    };
    draw();
  }
}

/** @param {NonNullable<Result["comparison"]>} comparison */
function wordsBefore({ before, changed }) {
  if (!changed.includes(true) && !before.some(([, gone]) => gone)) return "The words are as before.";
  return ["Before: ", before.map(([text, gone]) => [el(gone ? "del" : "span", {}, text), " "])];
}

/** @param {Result} data */
function notes(data) {
  /** @param {Source} source */
  const named = ({ name, hash }) => el("span", { title: `SHA-256 ${hash}` }, `${name} ${hash.slice(0, 7)}`);
  return el(
    ".notes.muted",
    {},
    data.notes.map((note) => el("p", {}, note)),
    data.sees_mean && el("p", {}, "This model also receives the mean of all cells, which no map can show."),
    el(
      "p",
      {},
      `${data.file} · ${data.width} × ${data.height} · model `,
      named(data.model),
      data.detector && [" · detector ", named(data.detector)],
      data.options.wording && ` · wording ${data.options.wording}`,
    ),
  );
}
