// The explain page's controls. They are built once, and always show the request that they are given.

import { el, fill, plural, select } from "../../rsic_core/viewer/static/dom.js";
import { field } from "./shell.js";

/** @import { Choice, ExplainStart, Explained, Question, Request } from "./types.js" */
/**
 * @typedef {object} Actions
 * @property {(change: Question) => void} ask
 * @property {(change: Partial<Choice>) => void} choose
 * @property {(file: string) => void} open
 * @property {() => void} reset
 * @property {() => void} backToScene
 * @property {(kind: string) => void} save
 */

const PICTURE_EXPORTS = {
  html: "Interactive page",
  gif: "GIF",
  png: "Figure, PNG",
  svg: "Figure, SVG",
  pdf: "Figure, PDF",
};

export class Controls {
  inForce = el(".in-force");
  formats = el(".menu.card");
  exports = el("details.export", {}, el("summary", {}, "Export"), this.formats);
  sentence = el("input.grow", { placeholder: "Type your own sentence and press Enter", "aria-label": "Your sentence" });
  sentenceShown = "";

  /**
   * @param {ExplainStart} start
   * @param {Actions} actions
   */
  constructor(start, actions) {
    const { ask, choose } = actions;
    this.actions = actions;
    this.examples = Object.entries(start.examples).map(([name, src]) => {
      const title = name.replace(".jpg", "").replaceAll("_", " ");
      return el(
        "button.example",
        { title, value: name, onclick: () => actions.open(name) },
        el("img", { src, alt: title }),
      );
    });
    this.model = select("Model", start.models, null, (model) => choose({ model }));
    this.detector = select("Detector", start.detectors, null, (detector) => choose({ detector }));
    this.other = select("Compare with", [["", "–"], ...start.models], "", (other) =>
      choose({ other_model: other || null }),
    );
    this.wording = select("Wording", [], "", (wording) => ask({ wording: wording || null }));
    const number = { type: "number", required: true, min: 1 };
    this.beam = field("beam", { ...number, max: 10 }, (text) => ask({ beam_size: Number(text) }));
    this.steps = field("most steps", number, (text) => ask({ max_steps: Number(text) }));
    this.stop = field("stop at %", { ...number, max: 100, step: "any" }, (text) =>
      ask({ epsilon: 1 - Number(text) / 100 }),
    );
    this.bands = field("bands", { placeholder: "auto", class: "short", pattern: "[0-9 ,;]*" }, (text) =>
      choose({ bands: text.match(/\d+/g)?.map(Number) ?? null }),
    );
    this.tileSize = field("tile size", { type: "number", min: 64, class: "short" }, (size) =>
      choose({ tile_size: Number(size) || null }),
    );
    this.whole = el("button", { onclick: () => choose({ tile_size: 0 }) }, "Describe as one");
    this.back = el("button", { onclick: actions.backToScene }, "← Scene");
    this.reset = el("button", { onclick: actions.reset }, "Reset");
    const form = el("form.line.grow", {}, this.sentence);
    form.onsubmit = (event) => {
      event.preventDefault();
      ask({ text: this.sentence.value.trim() || null, prefix: "" });
    };
    this.wordingLabel = el("label", {}, "wording", this.wording);
    this.forPictures = [
      form,
      this.beam.label,
      this.steps.label,
      this.stop.label,
      this.wordingLabel,
      this.reset,
      el("label", {}, "compare", this.other),
    ];
    this.top = [
      el(".examples", {}, this.examples),
      el("label", {}, "model", this.model),
      el("label", {}, "detector", this.detector),
      this.exports,
    ];
    this.bar = el(
      ".questions",
      {},
      this.back,
      this.forPictures,
      this.bands.label,
      this.tileSize.label,
      this.whole,
      this.inForce,
    );
  }

  /**
   * @param {Request} request
   * @param {Explained} answer
   * @param {boolean} refused whether a new file could not be opened, and these controls are for another try at it
   */
  show({ choice, question }, answer, refused) {
    const options = answer.results[0]?.options;
    for (const button of this.examples) button.setAttribute("aria-pressed", String(button.value === choice.file));
    [this.model.value, this.detector.value, this.other.value] = [
      choice.model,
      choice.detector,
      choice.other_model ?? "",
    ];
    for (const part of this.forPictures) part.hidden = !options;
    this.back.hidden = !choice.scene;
    this.bands.label.hidden = !refused && (answer.band_count < 2 || Boolean(choice.scene));
    this.bands.input.title = refused ? "Red, green and blue" : `Red, green and blue, from 1 to ${answer.band_count}`;
    this.bands.show(choice.bands?.join(" "));
    this.whole.hidden = !refused && !answer.scene;
    this.tileSize.label.hidden = this.whole.hidden && choice.tile_size !== 0;
    this.tileSize.show(refused ? null : answer.scene?.tile_size);
    this.showExports(answer);
    this.showInForce(options ? question : {});
    if (!options) return;
    if (this.sentence.value.trim() === this.sentenceShown) this.sentence.value = question.text ?? "";
    this.sentenceShown = question.text ?? "";
    this.beam.input.disabled = Boolean(question.text);
    this.beam.show(question.text ? 1 : (question.beam_size ?? options.beam_size));
    this.steps.input.max = String(answer.most_steps);
    this.steps.show(Math.min(question.max_steps ?? options.max_steps, answer.most_steps));
    this.stop.show(Number((100 - 100 * (question.epsilon ?? options.epsilon)).toFixed(4)));
    this.wordingLabel.hidden = !answer.wordings.length;
    fill(
      this.wording,
      ["", ...answer.wordings].map((value) =>
        el("option", { value, selected: value === (question.wording ?? "") }, value || "none"),
      ),
    );
    this.reset.disabled = !Object.values(question).some((value) =>
      Array.isArray(value) ? value.length : value || value === 0,
    );
  }

  /** @param {Explained} answer */
  showExports(answer) {
    const kinds = { ...(answer.scene ? {} : PICTURE_EXPORTS), json: "JSON", geojson: "GeoJSON" };
    fill(
      this.formats,
      Object.entries(kinds).map(([kind, text]) => {
        const onclick = () => {
          this.exports.open = false;
          this.actions.save(kind);
        };
        const disabled = kind === "geojson" && !answer.georeferenced;
        return el("button", { onclick, disabled, value: kind }, text, disabled && ": not georeferenced");
      }),
    );
  }

  /**
   * The parts of the question that no other control shows.
   * @param {Question} question
   */
  showInForce({ text, prefix, covered = [], hidden = [], effects }) {
    /** @type {[string | false | undefined | null, Question][]} */
    const parts = [
      [text && "your sentence", { text: null }],
      [prefix && `starts with “${prefix}”`, { prefix: "" }],
      [covered.length > 0 && `${plural(covered.length, "region")} covered`, { covered: [] }],
      [hidden.length > 0 && `${plural(hidden.length, "object")} withheld`, { hidden: [] }],
      [effects && "effects measured", { effects: false }],
    ];
    fill(
      this.inForce,
      parts.map(
        ([name, removal]) =>
          name &&
          el(
            "button.other",
            { "aria-label": `Remove: ${name}`, onclick: () => this.actions.ask(removal) },
            name,
            el("span.muted", {}, "✕"),
          ),
      ),
    );
  }
}
