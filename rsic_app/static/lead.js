// The lead's summary: samples, progress, disagreements, error rates and agreement.

import { el, percent, plural, select } from "../../rsic_core/viewer/static/dom.js";
import { attempt, call } from "./shell.js";

/** @import { Child } from "../../rsic_core/viewer/static/types.js" */
/** @import { Collection, Summary, Tally } from "./types.js" */
/**
 * @typedef {object} LeadContext
 * @property {Collection} collection
 * @property {number | null} sample
 * @property {string[] | null} team null where there is nobody to share with
 * @property {(items: number[]) => void} openItems shows those items with everyone's answers
 * @property {(sample: number | null) => void} reload draws the summary again
 */

/** @type {(title: string, note: string, heads: string[], rows: Child[][]) => HTMLElement} */
const card = (title, note, heads, rows) =>
  el(
    "section.card",
    {},
    el("header", {}, el("h2", {}, title), el("span.muted", {}, note)),
    rows.length
      ? el(
          "table",
          {},
          el(
            "tr",
            {},
            heads.map((head) => el(head ? "th" : "td", {}, head)),
          ),
          rows.map((row) =>
            el(
              "tr",
              {},
              row.map((cell) => el("td", {}, cell)),
            ),
          ),
        )
      : el("p.muted", {}, "Nothing yet."),
  );

/** @type {(team: string[], context: LeadContext) => HTMLElement} */
function sampleForm(team, { collection, reload }) {
  const annotators = el("input", { required: true, placeholder: "names, with commas", value: team.join(", ") });
  const [size, overlap, seed] = [
    { min: 1, max: collection.size, value: Math.min(100, collection.size) },
    { min: 0, max: 100, value: 20 },
    { value: 0 },
  ].map((limits) => el("input", { required: true, type: "number", ...limits }));
  const labels = Object.entries({ annotators, items: size, "judged twice, %": overlap, seed }).map(([text, input]) =>
    el("label", {}, text, input),
  );
  const form = el(
    "form.card.questions.wide",
    {},
    el("h2", {}, "Share out a random sample"),
    labels,
    el("button", {}, "Draw"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const names = annotators.value.split(",").filter((name) => name.trim());
    const numbers = { size: size.valueAsNumber, overlap: overlap.valueAsNumber / 100, seed: seed.valueAsNumber };
    attempt("Drawing…", async () =>
      reload(await call("draw", { collection: collection.id, annotators: names, ...numbers })),
    );
  };
  return form;
}

/** @type {(summary: Summary, context: LeadContext) => HTMLElement} */
export function leadView(summary, context) {
  const { sample, team, openItems, reload } = context;
  /** @type {(items: number[], text: string) => Child} */
  const link = (items, text) => (items.length ? el("button.link", { onclick: () => openItems(items) }, text) : text);
  /** @type {(title: string, note: string, rows: Tally[]) => HTMLElement} */
  const rates = (title, note, rows) =>
    card(
      title,
      note,
      ["", "items", "rate"],
      rows.map(({ name, items, of }) => [
        name,
        link(items, `${items.length} of ${of}`),
        of > 0 && el("span.share", { style: { "--weight": items.length / of } }, percent(items.length / of)),
      ]),
    );
  const samples = [["", "everything judged"], ...summary.samples.map(({ id, size }) => [id, `sample ${id} (${size})`])];

  return el(
    ".lead",
    {},
    team && sampleForm(team, context),
    el(
      ".line.wide",
      {},
      select("Sample", samples, sample ?? "", (id) => reload(Number(id) || null)),
      el(
        "p",
        {},
        `All rates below are for ${summary.basis}. They count its ${plural(summary.errors.of, "settled item")}. `,
        summary.waiting.length > 0 && `${plural(summary.waiting.length, "item")} still await another annotator. `,
        summary.disputed.length > 0 &&
          link(summary.disputed, `Settle ${plural(summary.disputed.length, "disagreement")}`),
      ),
    ),
    card(
      "Progress",
      "",
      ["annotator", "done"],
      summary.progress.map(({ name, done, assigned }) => [name, assigned ? `${done} of ${assigned}` : done]),
    ),
    rates("Verdicts", "", summary.verdicts),
    card(
      "Agreement",
      `Krippendorff's alpha, on ${plural(summary.overlapping, "item")} judged twice or more`,
      ["", "alpha"],
      summary.agreement.map(({ name, alpha }) => [name, alpha?.toFixed(2) ?? "undefined"]),
    ),
    rates("By tag", "of settled items", summary.by_tag),
    rates("By word", "tagged, of captions with the word", summary.by_word),
    rates("By scene class", "not correct", summary.by_scene),
    rates("By steps a word", "not correct", summary.by_steps),
    rates("By confidence", "not correct", summary.by_confidence),
  );
}
