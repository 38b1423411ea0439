// The review page: who is working, on which collection, through which filters, in which view.

const GALLERY_PAGE = 40;
const ORDERS = [
  ["id", "as listed"], ["score", "worst score"], ["-score", "best score"], ["confidence", "least confident"], ["-confidence", "most confident"],
  ["-steps", "most steps"], ["steps", "fewest steps"], ["-disagreement", "against the detector"], ["-suspicion", "suspect references"], ["scene", "scene class"],
];

let home = null, collection = null, filters = {}, ids = [], tab = "Judge";
const header = el("div"), bar = el(".questions"), body = el("div");
const judge = new Judge(() => collection.id);
const filtersKey = () => `rsic-filters:${start.mode}:${home.name}:${collection.id}:${collection.name}:${collection.assigned}`;
const act = (message, work) => attempt(message, async () => { await judge.change(() => ({})); await work(); });

async function enter(wanted) {
  home = await call("home");
  collection = home.collections.find(({ id }) => id === wanted) ?? home.collections[0];
  drawHeader();
  if (!collection) {
    fill(bar);
    return fill(body, el(".empty", {}, el("h2", {}, "Nothing to review yet"),
      el("p", {}, "Upload pictures or a zip, with references in a CSV if you have them, or start the app with --runs to open an evaluation."),
      el("button.primary", { onclick: () => add([]) }, "Try it on the examples")));
  }
  await setFilters(JSON.parse(localStorage.getItem(filtersKey())) ?? { state: "todo", order: "id", assigned: collection.assigned > 0 });
}

function add(files) {
  return act("Uploading…", async () => {
    const paths = [];
    for (const file of files) paths.push(await send(file));
    const key = await call("begin_upload", { files: paths });
    let step;
    do {
      step = await call("continue_upload", { key });
      say(`Explaining ${step.done} of ${plural(step.total, "picture")}…`);
    } while (step.done < step.total);
    if (step.collection) await enter(step.collection);
    const more = step.problems.length > 5 ? ` And ${step.problems.length - 5} more.` : "";
    say(step.problems.slice(0, 5).join(" ") + more, "error");
  });
}

async function exportZip() {
  const chunks = [];
  for (let next = {}; next; ) {
    const part = await call("export", { collection: collection.id, ...next });
    chunks.push(part.chunk);
    next = part.next;
  }
  download("reviews.zip", ...chunks);
}

async function setFilters(next) {
  filters = next;
  localStorage.setItem(filtersKey(), JSON.stringify(filters));
  await showTab(tab);
}

async function showTab(name, sample = null) {
  ids = await call("items", { collection: collection.id, filters });
  if (name === "Judge") await judgeItems(ids);
  if (name === "Gallery") await gallery(0);
  if (name === "Summary") {
    const summary = await call("summary", { collection: collection.id, sample });
    const reload = (chosen) => attempt("Loading…", () => showTab(name, chosen));
    display(name, leadView(summary, { collection: collection.id, sample, team: home.team, size: collection.size, reload, openItems: (items) => judgeItems(items, 0, true) }));
  }
}

async function judgeItems(...queue) {
  await judge.start(...queue);
  display("Judge", judge.node);
}

function display(name, node) {
  tab = name;
  drawBar();
  fill(body, node);
}

async function gallery(first) {
  const cards = await call("cards", { items: ids.slice(first, first + GALLERY_PAGE) });
  const turn = (text, to) => el("button", { disabled: to < 0 || to >= ids.length, onclick: () => attempt("Loading…", () => gallery(to)) }, text);
  display("Gallery", [
    el(".gallery", {}, cards.map((card, index) => el("button.card", { onclick: () => judgeItems(ids, first + index) },
      card.thumbnail && el("img", { src: card.thumbnail, alt: "" }), el("span", {}, card.caption),
      el("span.muted", {}, [card.name, card.answer.verdict, card.score !== null && `CIDEr ${card.score.toFixed(2)}`].filter(Boolean).join(" · "))))),
    el(".line", {}, turn("Previous", first - GALLERY_PAGE), turn("Next", first + GALLERY_PAGE), cards.length > 0 && `${first + 1} to ${first + cards.length}`),
  ]);
}

function drawHeader() {
  const who = {
    local: () => el("button.link", { title: "Change the name", onclick: () => act("", askName) }, home.name),
    team: () => [home.name, el("a", { href: `${window.gradio_config.root}/logout?all_session=false` }, "log out")],
    public: () => el("span.caution", {}, "A private try-out: it is erased when idle for an hour. Export to keep it."),
  }[start.mode];
  fill(header, topBar("Review", home && [
    fileButton("Upload pictures or a zip", { multiple: true }, (files) => files.length && add(files)),
    collection && select("Collection", home.collections.map(({ id, name, size }) => [id, `${name} (${size})`]), collection.id, (id) => act("Loading…", () => enter(Number(id)))),
    collection && home.lead && el("button", { onclick: () => act("Exporting…", exportZip) }, "Export"),
    el("span.grow"), who(),
  ]));
}

function drawBar() {
  const set = (change) => act("Loading…", () => setFilters({ ...filters, ...change }));
  const bound = (name, label) => field(label, { type: "number", step: "any", value: filters[name] }, (text) => set({ [name]: text === "" ? null : Number(text) }));
  fill(bar,
    el(".tabs", {}, ["Judge", "Gallery", ...(home.lead ? ["Summary"] : [])].map((name) =>
      el("button", { "aria-pressed": String(name === tab), onclick: () => act("Loading…", () => showTab(name)) }, name))),
    tab !== "Summary" && [
      select("Review state", [["todo", "to do"], ["done", "done"], ["errors", "judged faulty"], ["all", "all"]], filters.state, (state) => set({ state })),
      collection.assigned > 0 && el("label", {}, el("input", { type: "checkbox", checked: filters.assigned, onchange: (event) => set({ assigned: event.target.checked }) }), "my share"),
      el("label", {}, "order", select("Order", ORDERS, (filters.descending ? "-" : "") + filters.order,
        (order) => set({ order: order.replace("-", ""), descending: order.startsWith("-"), low: null, high: null }))),
      !["id", "scene"].includes(filters.order) && [bound("low", "from"), bound("high", "to")],
      field("word", { value: filters.word, size: 10 }, (word) => set({ word })),
      collection.scenes.length > 0 && select("Scene class", [["", "any class"], ...collection.scenes], filters.scene ?? "", (scene) => set({ scene })),
      el("span.muted", {}, plural(ids.length, "item")),
    ]);
}

function askName() {
  const name = el("input", { required: true, maxlength: 60, "aria-label": "Your name", placeholder: "Your name" });
  const begin = (event) => {
    event.preventDefault();
    localStorage.rsicName = visitor.name = name.value;
    attempt("Loading…", enter);
  };
  home = null;
  drawHeader();
  fill(bar);
  fill(body, el("form.empty", { onsubmit: begin }, el("h2", {}, "Who is reviewing?"), el(".line", {}, name, el("button.primary", {}, "Start"))));
  name.focus();
}

root.classList.add("review");
fill(root, header, bar, status, body);
visitor.name = localStorage.rsicName?.trim();
if (start.mode === "local" && !visitor.name) askName();
else attempt("Loading…", enter);
