// Builds elements. Strings become text nodes, so users' text is never read as markup.

function build(node, classes, attributes, children) {
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [key, text] of Object.entries(value)) node.style.setProperty(key, text);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// el("button.primary", {onclick}, "Save")
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, attributes, children);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

// Options are values or [value, text] pairs.
function select(label, options, chosen, onchange) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return el("select", { "aria-label": label, onchange: (event) => onchange(event.target.value, event.target) },
    pairs.map(([value, text]) => el("option", { value, selected: String(value) === String(chosen) }, text)));
}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const isTyping = (event) => event.target.matches?.("textarea, select, input:not([type=checkbox], [type=file])");

// Rounding never turns "almost" into "all" or "none".
function percent(share, digits = 0) {
  const unit = 10 ** -digits, text = (100 * share).toFixed(digits);
  if (share > 0 && Number(text) === 0) return `<${unit.toFixed(digits)}%`;
  if (share < 1 - 1e-6 && Number(text) === 100) return `>${(100 - unit).toFixed(digits)}%`;
  return `${text}%`;
}

function placed([x0, y0, x1, y1], { width, height }) {
  const part = (value, whole) => `${(100 * value) / whole}%`;
  return { left: part(x0, width), top: part(y0, height), width: part(x1 - x0, width), height: part(y1 - y0, height) };
}
