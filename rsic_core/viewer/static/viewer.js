// Plays one result, or two side by side, word by word and step by step.

import { checkbox, comesFrom, el, fill, isTyping, keepingFocus, select } from "./dom.js";
import { legend } from "./heat.js";
import { Panel } from "./panel.js";

/** @import { Asker, Result } from "./types.js" */

const STEP_MS = 380;
const WORD_MS = 800;
/** @type {Record<string, number[]>} */
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Viewer {
  /** @type {Panel[]} */
  panels = [];
  /** @type {{word: number, view: number, last: boolean}[]} */
  moments = [];
  /** @type {((word: number) => void) | null} */
  onShow = null;
  position = 0;
  speed = 1;
  smooth = true;
  playing = false;
  timer = 0;
  button = el("button.play", { onclick: () => this.play(!this.playing) });
  scrubber = el("input.scrub", { type: "range", min: 0, "aria-label": "Position in the caption" });

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    root.classList.add("viewer");
    this.scrubber.oninput = () => this.seek(this.scrubber.valueAsNumber);
    const opacity = el("input", { type: "range", min: 0, max: 1, step: 0.05, value: 0.5 });
    opacity.oninput = () => root.style.setProperty("--opacity", opacity.value);
    const speeds = [0.25, 0.5, 1, 2, 4].map((speed) => [speed, `${speed}×`]);
    this.controls = el(
      ".controls",
      {},
      el(
        ".line",
        {},
        this.button,
        this.scrubber,
        select("Speed", speeds, 1, (speed) => {
          this.speed = Number(speed);
        }),
      ),
      el(
        ".line",
        {},
        legend(),
        el("label", {}, "opacity", opacity),
        el(
          "label",
          {},
          checkbox({ checked: true }, (on) => root.classList.toggle("no-boxes", !on)),
          "boxes",
        ),
        el(
          "label",
          {},
          checkbox({ checked: true }, (on) => {
            this.smooth = on;
            this.show(true);
          }),
          "smooth",
        ),
      ),
    );
    document.addEventListener("keydown", (event) => this.onKey(event));
  }

  /**
   * @param {Result[]} results
   * @param {{ask?: Asker, word?: number, play?: boolean}} options
   */
  load(results, { ask, word = 0, play = !matchMedia("(prefers-reduced-motion: reduce)").matches } = {}) {
    this.ask = ask;
    this.panels = results.map((data) => new Panel(data, this, ask));
    const words = Math.max(...results.map((data) => data.words.length));
    this.moments = Array.from({ length: words }, (_, index) => {
      const views = Math.max(...this.panels.map((panel) => panel.views[index]?.length ?? 0));
      return Array.from({ length: views }, (_, view) => ({ word: index, view, last: view === views - 1 }));
    }).flat();
    this.scrubber.max = String(this.moments.length - 1);
    const [first, second] = this.panels;
    this.root.classList.toggle("pair", Boolean(second));
    fill(
      this.root,
      second
        ? [
            this.controls,
            this.panels.map((panel) =>
              el(".column", {}, el("h2", {}, panel.data.model.name), panel.stage, panel.side, panel.notes),
            ),
          ]
        : [el(".column", {}, first.stage, this.controls, first.notes), first.side],
    );
    this.choose(Math.min(word, words - 1), play ? 0 : undefined);
    this.play(play);
  }

  /**
   * New results for the same picture. The moment, the mark, the focus, the ranking and each list's scroll stay.
   * @param {Result[]} results
   */
  update(results) {
    const { ask, playing, panels } = this;
    const { word, view, last } = this.moments[this.position];
    const settings = panels.map((panel) => panel.settings());
    keepingFocus(this.root, () => {
      this.load(results, { ask, word, play: false });
      if (!last && view < this.moments[this.position].view) this.choose(this.word, view);
      for (const [side, kept] of settings.entries()) this.panels[side]?.restore(kept);
    });
    this.play(playing);
  }

  get word() {
    return this.moments[this.position].word;
  }

  show(redraw = false) {
    const { word, view } = this.moments[this.position];
    this.scrubber.valueAsNumber = this.position;
    for (const panel of this.panels) panel.show(word, view, redraw);
    this.onShow?.(word);
  }

  /** @param {number} position */
  seek(position) {
    this.play(false);
    this.position = (position + this.moments.length) % this.moments.length;
    this.show();
  }

  /**
   * @param {number} word
   * @param {number} [view] a step; without one, the word's own map
   */
  choose(word, view) {
    this.seek(
      this.moments.findIndex(
        (moment) => moment.word === word && (view === undefined ? moment.last : moment.view === view),
      ),
    );
  }

  /** @param {boolean} on */
  play(on) {
    clearTimeout(this.timer);
    this.playing = on;
    this.button.setAttribute("aria-label", on ? "Pause" : "Play");
    if (!on) return;
    this.timer = setTimeout(
      () => {
        this.position = (this.position + 1) % this.moments.length;
        this.show();
        this.play(true);
      },
      (this.moments[this.position].last ? WORD_MS : STEP_MS) / this.speed,
    );
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (
      !this.root.offsetParent ||
      event.defaultPrevented ||
      !this.moments.length ||
      isTyping(event) ||
      event.altKey ||
      event.ctrlKey ||
      event.metaKey
    )
      return;
    const words = this.moments[this.moments.length - 1].word + 1;
    const way = WAYS[event.key];
    if (way && event.shiftKey) for (const panel of this.panels) panel.moveProbe(way);
    else if (way?.[0]) this.choose((this.word + words + way[0]) % words);
    else if (way) this.seek(this.position + way[1]);
    else if (event.key === " " && !comesFrom(event, "button, input, summary")) this.play(!this.playing);
    else return;
    event.preventDefault();
  }
}
