// The explain page: what is chosen, what is asked about it, and the last answer.

let choice = { file: start.file, model: start.models[0], detector: start.detectors[0] };
let shown = choice, question = {}, answer = null, sceneView = null, latest = 0;

const viewerNode = el("div"), sceneNode = el("div"), bar = el(".questions");
const announcement = el("p.unseen", { "aria-live": "polite" });
const viewer = new Viewer(viewerNode);
const searchOptions = ({ beam_size, max_steps, epsilon }) => ({ beam_size, max_steps, epsilon });

// Nothing on the page changes until the server has answered, and an overtaken answer is dropped.
function request(nextChoice, nextQuestion, { message = "Explaining…", compare = false, prepare } = {}) {
  const ticket = ++latest;
  const before = compare && !nextQuestion.text ? answer.results.map((data) => data.words.map((word) => word.text)) : [];
  choice = nextChoice;
  return attempt(message, async () => {
    const stopWatching = watchFirstUse();
    try {
      if (prepare) Object.assign(nextChoice, await prepare());
      const next = await call("explain", { choice: nextChoice, question: nextQuestion, before });
      if (ticket === latest) show(nextChoice, nextQuestion, next, compare);
    } catch (error) {
      if (ticket !== latest) return;
      choice = shown;
      drawBars(error.message.includes("larger tiles") && nextChoice);
      throw error;
    } finally {
      stopWatching();
    }
  });
}

// A model's first use downloads and prepares it. While a request is slow, the status line shows how far that is.
function watchFirstUse() {
  const detail = el("span.line");
  const timer = setInterval(async () => {
    const work = (await call("under_way").catch(() => [])).at(-1), megabytes = (bytes) => Math.round(bytes / 1e6);
    fill(detail, work && [work.label, work.total > 0 && `: ${megabytes(work.done)} of ${megabytes(work.total)} MB`,
      el("progress", { "aria-label": work.label, max: work.total, value: work.total && work.done })]);
  }, 700);
  status.append(detail);
  return () => { clearInterval(timer); detail.remove(); };
}

function show(nextChoice, nextQuestion, next, keepPlace) {
  [choice, shown, question, answer] = [nextChoice, nextChoice, nextQuestion, next];
  if (!choice.scene) {
    sceneView?.stop();
    sceneView = answer.scene && new SceneView(answer.scene, (tile) => request({ ...choice, scene: next.scene.key, tile }, {}));
    if (sceneView) sceneView.answer = answer;
    fill(sceneNode, sceneView?.node);
    sceneView?.run();
  }
  fill(announcement, answer.results?.flatMap((data) => [...data.cautions, `Caption: ${data.caption}.`]).join(" "));
  if (answer.results) viewer.load(answer.results, { ask, ...(keepPlace && { word: viewer.word, play: viewer.playing }) });
  drawBars();
}

function backToScene() {
  latest++;
  choice = shown = { ...shown, scene: null };
  answer = sceneView.answer;
  drawBars();
}

const ask = (change) => request(choice, { ...question, ...change }, { compare: true });
const open = (file, options) => request({ ...choice, file, bands: null, tile_size: null, scene: null }, searchOptions(question), options);
const take = ([file]) => file && open(null, { message: `Reading ${file.name}…`, prepare: async () => ({ file: await send(file) }) });
const reopen = (change, from = choice) => request({ ...from, scene: null, ...change }, {}, { message: "Loading…" });

function questionControls() {
  const { options } = answer.results[0];
  const sentence = el("input.grow", { placeholder: "Type your own sentence and press Enter", "aria-label": "Your sentence", value: question.text });
  const number = (label, name, limits, value, read = Number) =>
    field(label, { type: "number", required: true, ...limits, value }, (text) => ask({ [name]: read(text) }));
  return [
    choice.scene && el("button", { onclick: backToScene }, "← Scene"),
    el("form.line.grow", { onsubmit: (event) => { event.preventDefault(); ask({ text: sentence.value.trim() || null, prefix: "" }); } }, sentence),
    number("beam", "beam_size", { min: 1, max: 10 }, question.beam_size ?? (question.text ? 1 : options.beam_size)),
    number("most steps", "max_steps", { min: 1, max: answer.most_steps }, options.max_steps),
    number("stop at %", "epsilon", { min: 1, max: 100, step: "any" }, Number((100 - 100 * options.epsilon).toFixed(4)), (text) => 1 - text / 100),
    el("button", { disabled: !Object.values(question).some((value) => value?.length ?? value != null), onclick: () => request(choice, {}) }, "Reset"),
    el("label", {}, "compare", select("Compare with", [["", "–"], ...start.models], choice.other_model ?? "",
      (other) => request({ ...choice, other_model: other || null }, question, { message: "Loading…" }))),
  ];
}

// `refused` is a scene with too many tiles, which needs these controls before it can be shown.
function fileControls(refused) {
  const from = refused || choice, large = refused || answer.scene || choice.tile_size === 0;
  const bands = (text) => reopen({ bands: text.match(/\d+/g)?.map(Number) ?? null });
  return [
    answer.band_count > 1 && !choice.scene && field("bands", { placeholder: "auto", title: `Red, green and blue, from 1 to ${answer.band_count}`, value: choice.bands?.join(" "), class: "short" }, bands),
    large && field("tile size", { type: "number", min: 64, class: "short", value: answer.scene?.tile_size }, (size) => reopen({ tile_size: Number(size) || null }, from)),
    (refused || answer.scene) && el("button", { onclick: () => reopen({ tile_size: 0 }, from) }, "Describe as one"),
  ];
}

async function save(kind) {
  const name = (answer.scene ?? answer.results[0]).file.replace(/\.\w+$/, "");
  if (answer.scene && !sceneView.finished) throw new Error("A scene can be exported when every tile is done.");
  const content = answer.scene ? call("export_scene", { key: answer.scene.key, kind }) : call("export", { choice, question, kind });
  download(`${name}.${kind}`, await content);
}

function drawBars(refused) {
  viewerNode.hidden = !answer.results;
  sceneNode.hidden = !answer.scene;
  if (answer.scene) viewer.play(false);
  const kinds = answer.scene
    ? [["json", "JSON"], ...(answer.georeferenced ? [["geojson", "GeoJSON"]] : [])]
    : [["html", "Interactive page"], ["gif", "GIF"], ["png", "Figure, PNG"], ["svg", "Figure, SVG"], ["pdf", "Figure, PDF"], ["json", "JSON"]];
  const focused = [...bar.querySelectorAll("input, select")].indexOf(document.activeElement);
  fill(bar, answer.results && questionControls(), fileControls(refused), exportMenu(kinds, save));
  bar.querySelectorAll("input, select")[focused]?.focus();
  for (const [name, button] of Object.entries(examples)) button.setAttribute("aria-pressed", name === choice.file);
  for (const [name, menu] of Object.entries(menus)) menu.value = choice[name];
}

const examples = Object.fromEntries(Object.entries(start.examples).map(([name, src]) => {
  const title = name.replace(".jpg", "").replaceAll("_", " ");
  return [name, el("button.example", { title, onclick: () => open(name) }, el("img", { src, alt: title }))];
}));
const menus = {
  model: select("Model", start.models, choice.model, (model) => reopen({ model })),
  detector: select("Detector", start.detectors, choice.detector, (detector) => reopen({ detector })),
};

fill(root,
  topBar("Explain", fileButton("Upload or paste", {}, take), el(".examples", {}, Object.values(examples)),
    Object.entries(menus).map(([name, menu]) => el("label", {}, name, menu))),
  bar, status, announcement, viewerNode, sceneNode);
document.addEventListener("paste", (event) => take(event.clipboardData.files));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => { event.preventDefault(); take(event.dataTransfer.files); });
show(choice, {}, start.answer);
