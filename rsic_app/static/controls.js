// Keeps Gradio's controls true to the answer on screen, and leaves alone what is being typed.

import { update } from "./gradio_internals.js";

/** @import { Answer, Update } from "./explain.js" */

const PAUSE_MS = 500; // after which a number counts as entered, since its arrows send no other event

export class Controls {
  /** @type {Map<string, number>} the fields that hold what has not been entered, and their timers */
  drafts = new Map();
  /** @type {Map<string, string>} how each control was last told to look */
  looks = new Map();
  /** @type {Map<string, unknown>} what was entered in each field, until more is typed */
  entered = new Map();
  /** @type {Map<string, unknown>} what each field holds. Setting it again could wipe a key typed at that moment. */
  held = new Map();

  /**
   * @param {string[]} names in the order of the `show` event's outputs
   * @param {{shown: Answer, busy: boolean, set(field: string, value: unknown): void}} page
   */
  constructor(names, page) {
    this.names = names;
    this.page = page;
  }

  /** @type {(field: string, value: unknown) => void} */
  type(field, value) {
    this.held.set(field, value);
    if (this.entered.get(field) === value) return; // a text box reports Enter itself as input
    this.entered.delete(field);
    clearTimeout(this.drafts.get(field));
    const input = document.activeElement;
    const inRange =
      input instanceof HTMLInputElement && !input.validity.rangeUnderflow && !input.validity.rangeOverflow;
    const ready = typeof value === "number" && inRange;
    this.drafts.set(field, ready ? setTimeout(() => this.enter(field, value), PAUSE_MS) : 0);
  }

  /** @type {(field: string, value: unknown) => void} */
  enter(field, value) {
    clearTimeout(this.drafts.get(field));
    this.drafts.delete(field);
    this.entered.set(field, value);
    this.held.set(field, value);
    this.page.set(field, typeof value === "string" ? value.trim() : value);
  }

  /** @type {(field: string, value: unknown) => void} */
  leave(field, value) {
    if (this.drafts.has(field)) this.enter(field, value);
  }

  /** @param {string} field whose text stays as it is until it is entered again */
  keep(field) {
    if (!this.drafts.has(field)) this.drafts.set(field, 0);
  }

  /** @returns {Update[]} */
  updates() {
    const { question, controls } = this.page.shown;
    return this.names.map((name) => {
      const asked = name in question;
      const { value, ...look } = { value: question[name], ...controls[name] };
      const restyled = this.looks.get(name) !== JSON.stringify(look);
      this.looks.set(name, JSON.stringify(look));
      // An export option is the user's own until its choices change.
      const revalued = asked ? !this.drafts.has(name) && !this.page.busy : restyled && value !== undefined;
      if (revalued && value !== this.entered.get(name)) this.entered.delete(name);
      const sent = revalued && (restyled || value !== this.held.get(name));
      if (sent) this.held.set(name, value);
      return update({ ...(restyled && look), ...(sent && { value }) });
    });
  }

  /** @param {number} count of accordions */
  opened(count) {
    return Array.from({ length: count }, () => update({ open: true }));
  }
}
