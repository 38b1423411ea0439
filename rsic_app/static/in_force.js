// The line above the viewer: each part of the question that is in force, as a button that removes it.

import { el, fill, keepingFocus } from "../../rsic_core/viewer/static/dom.js";

/** @import { Answer, Part } from "./explain.js" */

export class InForce {
  parts = el(".parts", { role: "group", "aria-label": "The question" });
  status = el("span.working.muted", { role: "status" });
  node = el(".in-force", {}, this.parts, this.status);

  /** @param {{remove(part: Part): void, reset(): void}} page */
  constructor(page) {
    this.page = page;
  }

  /** @param {Answer} answer */
  show({ parts }) {
    const { page } = this;
    const tile = parts.find(({ field }) => field === "tile");
    const buttons = parts.map((part) =>
      el(
        "button.other",
        { "aria-label": `Remove: ${part.label}`, title: part.label, onclick: () => page.remove(part) },
        el("span.label", {}, part.label),
        el("span.muted", {}, "✕"),
      ),
    );
    keepingFocus(this.parts, () =>
      fill(
        this.parts,
        tile && el("button.other.back", { onclick: () => page.remove(tile) }, "← Scene"),
        buttons,
        parts.some(({ field }) => field !== "file" && field !== "tile") &&
          el("button.link", { onclick: () => page.reset() }, "Reset"),
        !parts.length && el("span.muted", {}, "Your changes will be listed here."),
      ),
    );
  }
}
