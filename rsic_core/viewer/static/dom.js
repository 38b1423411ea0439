// Builds elements. Strings become text nodes, so users' text is never read as markup.

/** @import { Box, Built, Child, Size } from "./types.js" */
/** @typedef {Record<string, unknown>} Attributes */

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {Attributes} attributes
 */
export function dress(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === "style") for (const [key, text] of Object.entries(value)) node.style.setProperty(key, text);
    else node.setAttribute(name, value === true ? "" : String(value));
  }
  return node;
}

/** @type {(child: Child) => (Node | string)[]} */
function flattened(child) {
  if (Array.isArray(child)) return child.flatMap(flattened);
  return typeof child === "number" ? [String(child)] : child ? [child] : [];
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...flattened(children));
  return node;
}

/**
 * el("button.primary", {onclick}, "Save")
 * @template {string} S
 * @param {S} selector
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = dress(document.createElement(tag || "div"), { class: classes.join(" ") || null, ...attributes });
  return /** @type {Built<S>} */ (fill(node, children));
}

/** @type {(selector: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(dress(node, { class: classes.join(" ") || null, ...attributes }), children);
}

/**
 * @param {string} label
 * @param {(string | (string | number)[])[]} options values, or pairs of a value and its text
 * @param {unknown} chosen
 * @param {(value: string) => void} change
 */
export function select(label, options, chosen, change) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const entries = pairs.map(([value, text]) =>
    el("option", { value, selected: String(value) === String(chosen) }, text),
  );
  const menu = el("select", { "aria-label": label }, entries);
  menu.onchange = () => change(menu.value);
  return menu;
}

/** @type {(attributes: Attributes, change: (checked: boolean) => void) => HTMLInputElement} */
export function checkbox(attributes, change) {
  const input = el("input", { type: "checkbox", ...attributes });
  input.onchange = () => change(input.checked);
  return input;
}

/**
 * After `redraw`, the focus is on the element that has taken the place of the one that had it.
 * @param {Element} root
 * @param {() => unknown} redraw
 */
export function keepingFocus(root, redraw) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement && root.contains(focused))) return void redraw();
  const label = focused.ariaLabel && `[aria-label="${CSS.escape(focused.ariaLabel)}"]`;
  const kind = focused.localName + (focused.classList[0] ? `.${focused.classList[0]}` : "");
  const places = [label || kind, kind].map((like) => ({
    like,
    index: [...root.querySelectorAll(like)].indexOf(focused),
  }));
  redraw();
  const successor = root.contains(focused)
    ? focused
    : places.map(({ like, index }) => [...root.querySelectorAll(like)].slice(0, index + 1).at(-1)).find(Boolean);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/** @param {Iterable<number>} values */
export const sum = (values) => [...values].reduce((total, value) => total + value, 0);

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(event: Event, selector: string) => boolean} */
export const comesFrom = (event, selector) => event.target instanceof Element && event.target.matches(selector);

/** @param {Event} event */
export const isTyping = (event) => comesFrom(event, "textarea, select, input:not([type=checkbox], [type=file])");

/**
 * Rounding never turns "almost" into "all" or "none".
 * @param {number} share
 */
export function percent(share, digits = 0) {
  const unit = 10 ** -digits;
  const text = (100 * share).toFixed(digits);
  if (share > 0 && Number(text) === 0) return `<${unit.toFixed(digits)}%`;
  if (share < 1 - 1e-6 && Number(text) === 100) return `>${(100 - unit).toFixed(digits)}%`;
  return `${text}%`;
}

/** @type {(box: Box, size: Size) => Record<string, string>} */
export function placed([x0, y0, x1, y1], { width, height }) {
  const [across, down] = [100 / width, 100 / height];
  return {
    left: `${x0 * across}%`,
    top: `${y0 * down}%`,
    width: `${(x1 - x0) * across}%`,
    height: `${(y1 - y0) * down}%`,
  };
}
