// The lead's summary: samples, progress, disagreements, error rates and agreement.

// `openItems(ids)` shows those items with everyone's answers; `reload(sample)` draws the summary again.
function leadView(summary, { collection, sample, team, size, openItems, reload }) {
  const link = (items, text) => (items.length ? el("button.link", { onclick: () => openItems(items) }, text) : text);
  const card = (title, note, heads, rows) => el("section.card", {},
    el("header", {}, el("h2", {}, title), el("span.muted", {}, note)),
    rows.length
      ? el("table", {}, el("tr", {}, heads.map((head) => el(head ? "th" : "td", {}, head))), rows.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell)))))
      : el("p.muted", {}, "Nothing yet."));
  const rates = (title, note, rows) => card(title, note, ["", "items", "rate"], rows.map(({ name, items, of }) =>
    [name, link(items, `${items.length} of ${of}`), of > 0 && el("span.share", { style: { "--weight": items.length / of } }, percent(items.length / of))]));

  const input = (name, label, attributes) => el("label", {}, label, el("input", { name, required: true, type: "number", ...attributes }));
  const draw = (event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.target));
    const annotators = form.annotators.split(",").filter((name) => name.trim());
    attempt("Drawing…", async () => reload(await call("draw", { collection, annotators, size: Number(form.size), overlap: form.overlap / 100, seed: Number(form.seed) })));
  };
  const samples = [["", "everything judged"], ...summary.samples.map(({ id, size }) => [id, `sample ${id} (${size})`])];

  return el(".lead", {},
    start.mode !== "public" && el("form.card.questions.wide", { onsubmit: draw },
      el("h2", {}, "Share out a random sample"),
      input("annotators", "annotators", { type: "text", placeholder: "names, with commas", value: team.join(", ") }),
      input("size", "items", { min: 1, max: size, value: Math.min(100, size) }),
      input("overlap", "judged twice, %", { min: 0, max: 100, value: 20 }),
      input("seed", "seed", { value: 0 }),
      el("button", {}, "Draw")),
    el(".line.wide", {}, select("Sample", samples, sample ?? "", (id) => reload(Number(id) || null)),
      el("p", {}, `All rates below are for ${summary.basis}. They count its ${plural(summary.errors.of, "settled item")}. `,
        summary.disputed.length > 0 && link(summary.disputed, `Settle ${plural(summary.disputed.length, "disagreement")}`))),
    card("Progress", "", ["annotator", "done"], summary.progress.map(({ name, done, assigned }) => [name, assigned ? `${done} of ${assigned}` : done])),
    rates("Verdicts", "", summary.verdicts),
    card("Agreement", `Krippendorff's alpha, on ${plural(summary.overlapping, "item")} judged twice or more`, ["", "alpha"],
      summary.agreement.map(({ name, alpha }) => [name, alpha?.toFixed(2) ?? "undefined"])),
    rates("By tag", "of settled items", summary.by_tag),
    rates("By word", "tagged, of captions with the word", summary.by_word),
    rates("By scene class", "not correct", summary.by_scene),
    rates("By steps a word", "not correct", summary.by_steps),
    rates("By confidence", "not correct", summary.by_confidence));
}
