// What the pages share: the top bar, the status line, calls to the server, uploads and downloads.

import { bytesOf, el, fill } from "../../rsic_core/viewer/static/dom.js";

/** @import { Child } from "../../rsic_core/viewer/static/types.js" */
/** @import { Calls, Gradio } from "./types.js" */

/** @type {Gradio} */
let gradio;
let uploadLimit = 0;

localStorage.rsicVisitor ??= crypto.getRandomValues(new BigUint64Array(2)).join("");
export const visitor = { key: String(localStorage.rsicVisitor), name: "" };
export const status = el(".status", { role: "status" });

/**
 * Returns the page's root.
 * @param {Gradio} given
 * @param {number} uploadBytes
 */
export function connect(given, uploadBytes) {
  [gradio, uploadLimit] = [given, uploadBytes];
  return /** @type {HTMLElement} */ (gradio.element.querySelector("#rsic"));
}

/** @param {string} path */
export const address = (path) => `${gradio.address}/${path}`;

export function say(message = "", kind = "busy") {
  status.className = `status ${kind}`;
  fill(status, message, message && kind === "error" && el("button.link", { onclick: () => say() }, "dismiss"));
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 */
export async function call(name, parameters = {}) {
  const answer = await gradio.server.call({ name, arguments: parameters, visitor }).catch(() => null);
  if (!answer) throw new Error(await whyNoAnswer());
  if (answer.error) throw new Error(answer.error);
  return /** @type {Calls[Name]} */ (answer.value);
}

async function whyNoAnswer() {
  const probe = await fetch(address("gradio_api/login_check")).catch(() => null);
  return probe?.status === 401
    ? "Your sign-in has ended: sign in again in another tab, then retry here."
    : "The server did not answer.";
}

/**
 * Shows `message` while the work runs, and its error if it fails.
 * @param {string} message
 * @param {() => unknown} work
 */
export async function attempt(message, work) {
  say(message);
  try {
    await work();
    if (status.textContent === message) say();
  } catch (error) {
    say(messageOf(error), "error");
  }
}

/** @param {File} file */
export async function send(file) {
  if (file.size > uploadLimit)
    throw new Error(`${file.name} is larger than this server's limit of ${uploadLimit / 1e6} MB.`);
  const sent = await gradio.upload(file).catch(() => null);
  if (!sent?.path) throw new Error(`${file.name} could not be uploaded.`);
  return sent.path;
}

/**
 * An input in its label. `show` leaves alone what is being typed.
 * @param {string} text
 * @param {Record<string, unknown>} attributes
 * @param {(value: string) => void} change
 */
export function field(text, attributes, change) {
  const input = el("input", attributes);
  let typing = false;
  input.oninput = () => {
    typing = true;
  };
  input.onchange = () => {
    typing = false;
    if (input.reportValidity()) change(input.value);
  };
  /** @param {string | number | null | undefined} value */
  const show = (value) => {
    if (!typing) input.value = String(value ?? "");
  };
  return { label: el("label", {}, text, input), input, show };
}

/** @type {(text: string, multiple: boolean, take: (files: File[]) => void) => Child} */
export function fileButton(text, multiple, take) {
  const input = el("input", { type: "file", hidden: true, multiple });
  input.onchange = () => {
    if (input.files?.length) take([...input.files]);
    input.value = "";
  };
  return [el("button.primary", { onclick: () => input.click() }, text), input];
}

/** @type {(name: string, chunks: string[]) => void} */
export function download(name, chunks) {
  const href = URL.createObjectURL(new Blob(chunks.map(bytesOf)));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

/** @type {(page: string, ...children: Child[]) => HTMLElement} */
export function topBar(page, ...children) {
  const links = Object.entries({ Explain: "", Review: "review" }).map(([name, path]) =>
    el("a", { href: address(path + location.search), "aria-current": name === page && "page" }, name),
  );
  return el("header.top", {}, el("h1", {}, "rsic"), el("nav", {}, links), children);
}
