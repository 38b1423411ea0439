// What the pages share: the top bar, the status line, calls to the server, uploads and downloads.
// Gradio provides `element`, `server` and `upload`.

const root = element.querySelector("#rsic");
const visitor = { key: (sessionStorage.rsicVisitor ??= crypto.getRandomValues(new BigUint64Array(2)).join("")) };
const status = el(".status", { role: "status" });

function say(message, kind = "busy") {
  status.className = `status ${kind}`;
  fill(status, message, message && kind === "error" && el("button.link", { onclick: () => say() }, "dismiss"));
}

async function call(name, parameters = {}) {
  const answer = await server.call({ name, arguments: parameters, visitor }).catch(() => null);
  if (!answer || answer.error) throw new Error(answer?.error ?? "The server did not answer.");
  return answer.value;
}

// Shows `message` while the work runs, and its error if it fails.
async function attempt(message, work) {
  say(message);
  try {
    await work();
    if (status.textContent === message) say();
  } catch (error) {
    say(error.message, "error");
  }
}

async function send(file) {
  if (file.size > start.upload_bytes) throw new Error(`${file.name} is larger than this server's limit of ${start.upload_bytes / 1e6} MB.`);
  const sent = await upload(file).catch(() => null);
  if (!sent?.path) throw new Error(`${file.name} could not be uploaded.`);
  return sent.path;
}

function field(label, attributes, change) {
  return el("label", {}, label, el("input", { ...attributes, onchange: (event) => event.target.reportValidity() && change(event.target.value) }));
}

function fileButton(text, attributes, take) {
  const input = el("input", { type: "file", hidden: true, ...attributes, onchange: () => { take([...input.files]); input.value = ""; } });
  return [el("button.primary", { onclick: () => input.click() }, text), input];
}

function download(name, ...chunks) {
  const href = URL.createObjectURL(new Blob(chunks.map(bytesOf)));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

function exportMenu(kinds, save) {
  return select("Export", [["", "Export…"], ...kinds], "", (kind, menu) => {
    menu.value = "";
    attempt("Exporting…", () => save(kind));
  });
}

function topBar(page, ...children) {
  const link = (name, path) => el("a", { href: `${window.gradio_config.root}/${path}${location.search}`, "aria-current": name === page && "page" }, name);
  return el("header.top", {}, el("h1", {}, "rsic"), el("nav", {}, link("Explain", ""), link("Review", "review")), children);
}
