// The judging keys. They count only while the focus was last inside the component, so typing elsewhere is never a label.

/** @import { Sheet } from "./sheet.js" */

const TEXT_FIELD = "textarea, input:not([type=checkbox], [type=radio], [type=range], [type=file])";

export class Keys {
  /** @type {KeyboardEvent[] | null} pressed while the next item is on its way, and meant for it */
  held = null;
  active = false;
  /** @type {EventTarget | null} */
  lastFocused = null;

  /** @param {Sheet} sheet */
  constructor(sheet) {
    this.sheet = sheet;
  }

  listen() {
    const { node } = this.sheet;
    let shown = false;
    addEventListener("keydown", (event) => this.onKey(event), { capture: true });
    addEventListener("focusin", ({ target }) => {
      this.lastFocused = target;
      this.activate(target instanceof Node && node.contains(target));
    });
    new ResizeObserver(() => {
      if (!shown && node.offsetParent) this.offerFocus();
      shown = Boolean(node.offsetParent);
    }).observe(node);
  }

  /** @param {boolean} on */
  activate(on) {
    this.active = on;
    this.sheet.node.classList.toggle("active", on);
  }

  /** Unless something is being typed. */
  offerFocus() {
    const focused = document.activeElement;
    if (!(focused?.matches(TEXT_FIELD) && focused.checkVisibility())) this.takeFocus();
  }

  /** A queue that a button opened is ready for keys. After a filter, more typing may follow. */
  begin() {
    this.drop();
    if (this.lastFocused instanceof HTMLButtonElement && this.sheet.node.offsetParent) this.takeFocus();
  }

  takeFocus() {
    this.sheet.node.focus({ preventScroll: true });
    this.activate(true);
  }

  hold() {
    this.held ??= [];
  }

  drop() {
    this.held = null;
  }

  release() {
    const held = this.held ?? [];
    this.drop();
    if (this.active) for (const event of held) replay(event);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { key, target } = event;
    if (!this.sheet.node.offsetParent || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    if (!this.active) return void (key === "Escape" && this.takeFocus());
    if (key === "Tab" || target instanceof HTMLSelectElement) return;
    if (this.held) {
      if (!event.repeat) this.held.push(event);
      event.stopPropagation();
    } else if (target instanceof HTMLTextAreaElement) {
      if (!["Enter", "Escape"].includes(key) || event.shiftKey) return;
      this.takeFocus();
    } else if (!this.sheet.press(event)) return;
    event.preventDefault();
  }
}

/** @param {KeyboardEvent} event */
function replay({ key, shiftKey }) {
  const target = document.activeElement ?? document.body;
  const unused = target.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey, bubbles: true, cancelable: true }));
  if (!unused || !(target instanceof HTMLTextAreaElement)) return;
  if (key === "Backspace") target.value = target.value.slice(0, -1);
  else if ([...key].length === 1) target.setRangeText(key, target.selectionStart, target.selectionEnd, "end");
  target.dispatchEvent(new Event("input"));
}
