// One word's steps side by side, and why the model stopped looking.

// What there is to show of a word: each step, then their weighted sum unless that is the only step again.
// A step is drawn at the strength that looking has in the word, so an ignored map does not glow.
function viewsOf(word, grid) {
  const mix = (parts) => {
    const map = new Float32Array(grid * grid), objects = {};
    for (const [step, weight] of parts) {
      decodeMap(step.heatmap).forEach((share, cell) => (map[cell] += weight * share));
      for (const [index, share] of Object.entries(step.object_weights)) objects[index] = (objects[index] ?? 0) + weight * share;
    }
    return { map, objects };
  };
  const steps = word.steps.map((step) => mix([[step, 1 - word.unattended]]));
  return steps.length === 1 ? steps : [...steps, mix(word.steps.map((step) => [step, step.weight]))];
}

// 1 minus the product of eq. 20, before any look and after each step.
function runningConfidence(word) {
  let doubt = 1;
  return [word.initial_confidence, ...word.steps.map((step) => step.confidence)].map((p) => 1 - (doubt *= 1 - p));
}

const digitsFor = (epsilon) => Math.max(0, Math.min(4, Math.ceil(-Math.log10(epsilon) - 2)));

function stopReason(word, { epsilon }) {
  if (word.steps[0]?.confidence === null) return "This model always takes one step and has no confidence.";
  const reached = runningConfidence(word).at(-1), digits = digitsFor(epsilon) + 1;
  const [got, needed] = [percent(reached, digits), percent(1 - epsilon, digits - 1)];
  if (!word.steps.length) return `It did not look: its confidence, ${got}, was already past ${needed}.`;
  return reached > 1 - epsilon
    ? `Stopped after ${plural(word.steps.length, "step")}: ${got} is past the ${needed} threshold.`
    : `Stopped at the limit of ${plural(word.steps.length, "step")}: ${got} is short of ${needed}.`;
}

function confidenceChart(word, { epsilon, max_steps }) {
  const points = runningConfidence(word).map((value, n) => [16 + (n * 140) / max_steps, 118 - 100 * value, value]);
  const threshold = 18 + 100 * epsilon;
  return el(".chart", {},
    svg("svg", { viewBox: "0 0 172 134", role: "img", "aria-label": "Running confidence after each step" },
      svg("path.axis", { d: "M16 118H156" }),
      svg("path.threshold", { d: `M16 ${threshold}H156` }),
      svg("text.stop", { x: 16, y: threshold - 7 }, `stop at ${percent(1 - epsilon, digitsFor(epsilon))}`),
      Array.from({ length: max_steps + 1 }, (_, n) => svg("text", { x: 16 + (n * 140) / max_steps, y: 131, "text-anchor": "middle" }, String(n))),
      svg("polyline", { points: points.map(([x, y]) => [x, y]) }),
      points.map(([cx, cy, value], n) => svg("circle", { cx, cy, r: 3.5, "data-step": n - 1 }, svg("title", {}, percent(value, 2))))),
    el("span.muted", {}, "running confidence"));
}

function stepCards(data, word, views, smooth, choose) {
  const cards = word.steps.map((step, n) => {
    const canvas = el("canvas.heat");
    drawMap(canvas, views[n].map, smooth);
    const fact = (name, value) => el("span.fact", {}, el("span.muted", {}, name), el("b", { title: value }, value));
    return el("button.step", { "data-step": n, onclick: () => choose(n) },
      el(".thumb", { role: "img", "aria-label": `Step ${n + 1}` }, pictureFrame(data, canvas), el("span.tag", {}, n + 1)),
      step.confidence !== null && fact("confidence", percent(step.confidence)),
      fact("weight", percent(step.weight)),
      fact("guess", step.guess));
  });
  const unused = Array.from({ length: data.options.max_steps - cards.length }, () => el(".step.unused", {}, el(".thumb", {}, "not taken")));
  return el(".steps", {}, cards, unused, word.steps[0]?.confidence !== null && confidenceChart(word, data.options));
}

function attentionSplit(data, word) {
  const objects = sum(Object.values(word.object_weights));
  const parts = [
    ["cells", "picture", Math.max(0, 1 - objects - word.unattended), true],
    ["objects", data.object_input === "row" ? "the list of boxes" : "boxes", objects, data.object_input !== "none"],
    ["blind", "without looking", word.unattended, true],
  ].filter((part) => part[3]);
  return el(".split", {},
    el(".bar", {}, parts.map(([kind, , share]) => el(`span.${kind}`, { style: { width: `${100 * share}%` } }))),
    parts.map(([kind, name, share]) => el("span", {}, el(`i.${kind}`), `${name} `, el("b", {}, percent(share)))));
}
