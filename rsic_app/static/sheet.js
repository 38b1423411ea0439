// One item as an annotator sees it: the picture with its caption or its pair of captions, and the form.

import { el, fill } from "../../rsic_core/viewer/static/dom.js";
import { pictureFrame } from "../../rsic_core/viewer/static/stage.js";
import { Viewer } from "../../rsic_core/viewer/static/viewer.js";

/** @import { Actions, Answer, Card, Item, Tags, Texts } from "./review.js" */

const VERDICTS = [
  ["correct", "c", "Correct"],
  ["partly", "p", "Partly right"],
  ["wrong", "w", "Wrong"],
];
const PREFERENCES = [
  ["a", "a", "A is better"],
  ["tie", "t", "Tie"],
  ["b", "b", "B is better"],
];
const ITEM_KEYS = ["m", "r"];

/** @param {string} caption */
const wordsOf = (caption) => caption.split(/\s+/).filter(Boolean);

/** @type {<T>(list: T[], entry: T) => T[]} */
const flipped = (list, entry) => {
  const others = list.filter((old) => String(old) !== String(entry));
  return others.length < list.length ? others : [...list, entry];
};

/** @type {(label: string, key: string) => HTMLTextAreaElement} */
const textArea = (label, key) =>
  el("textarea", { rows: 2, maxlength: 5000, "aria-label": label, placeholder: `${label} (${key})` });

export class Sheet {
  /** @type {Item | null} */
  item = null;
  /** @type {HTMLElement[]} */
  chips = [];
  word = 0;
  viewerNode = el("div");
  viewer = new Viewer(this.viewerNode);
  plain = el(".plain");
  place = el("span.muted.place");
  saved = el("span.saved", { role: "status" });
  facts = el(".facts");
  verdicts = el(".verdicts");
  tags = el(".answer");
  moves = el(".moves");
  correction = textArea("Corrected caption", "e");
  note = textArea("Note", "n");
  form = el(
    "aside.card.form",
    {},
    el("header", {}, this.place, this.saved),
    this.verdicts,
    this.facts,
    this.tags,
    this.correction,
    this.note,
    this.moves,
  );
  keysOff = el("p.keys-off", {}, "Keys are off: press Esc, or click here.");
  node = el(".judge", { tabindex: -1 }, el("div", {}, this.viewerNode, this.plain), this.form, this.keysOff);

  /**
   * @param {Tags} offered
   * @param {Actions} actions
   */
  constructor(offered, actions) {
    this.offered = offered;
    this.actions = actions;
    this.viewer.onShow = (word) => this.select(word);
    for (const area of [this.correction, this.note]) {
      area.oninput = () => actions.noteTyping();
      area.onblur = () => {
        this.correction.value = this.texts.correction;
        actions.change(() => ({}));
      };
    }
    fill(
      this.moves,
      this.button("k", "Back", () => actions.step(-1)),
      this.button("j", "Skip", () => actions.step(1)),
      this.button("u", "Undo", () => actions.undo()),
      this.button("l", "More like this", () => actions.findSimilar()),
    );
  }

  /** The caption that `e` offers for editing is no correction until it is changed. */
  get texts() {
    const [correction, note] = [this.correction, this.note].map(({ value }) => value.toWellFormed());
    const unedited = wordsOf(correction).join(" ") === wordsOf(this.item?.card.caption ?? "").join(" ");
    return { correction: unedited ? "" : correction, note };
  }

  /** @param {Texts} texts */
  set texts({ correction, note }) {
    [this.correction.value, this.note.value] = [correction, note];
  }

  /**
   * @param {string} letter
   * @param {string} text
   * @param {() => void} action
   * @param {boolean} [pressed]
   */
  button(letter, text, action, pressed) {
    const attributes = { "data-key": letter, "aria-pressed": pressed?.toString() };
    const button = el("button", attributes, el("kbd", {}, letter), text);
    // The second click of a double click would land on an item that nobody has seen.
    button.onclick = (event) => void ((event.detail > 1 && pressed !== undefined) || action());
    return button;
  }

  /** @param {string} message */
  showNothing(message) {
    this.clear(null);
    fill(this.plain, el("p.empty", {}, message));
  }

  /**
   * @param {Item} item
   * @param {string} position in the queue
   */
  show(item, position) {
    const { card, shown } = item;
    this.clear(item);
    fill(this.place, `${position} · ${card.name}`);
    if ("words" in shown) {
      this.viewer.load([shown], { play: false });
      this.chips = this.viewer.panels[0].chips;
    } else {
      const captions = card.rival === null ? this.caption(card.caption) : pairOf(card.caption, card.rival);
      fill(this.plain, el(".stage", {}, pictureFrame(shown)), captions);
    }
    fill(
      this.facts,
      item.references.length > 0 && [
        el("h2", {}, "References"),
        el(
          "ul",
          {},
          [...new Set(item.references)].map((text) => el("li", {}, text)),
        ),
      ],
      el("p.muted", {}, measuresOf(card)),
      item.others && [
        el("h2", {}, "Answers: take one, or give your own ruling"),
        Object.entries(item.others).map(([name, answer]) => this.otherAnswer(name, answer, card)),
      ],
    );
    this.select(0);
  }

  /** @param {Item | null} item */
  clear(item) {
    [this.item, this.chips] = [item, []];
    this.viewer.play(false);
    this.viewerNode.hidden = !(item && "words" in item.shown);
    this.plain.hidden = !this.viewerNode.hidden;
    this.note.hidden = !item;
    this.correction.hidden = item?.card.rival !== null;
    this.texts = { correction: "", note: "" };
    for (const part of [this.plain, this.place, this.facts, this.verdicts, this.tags]) fill(part);
  }

  /** @param {string} caption which came from a file, and so has no maps */
  caption(caption) {
    this.chips = wordsOf(caption).map((text, index) =>
      el("button.word", { onclick: () => this.select(index) }, el("span.text", {}, text), el("span.marks")),
    );
    const words = this.chips.length ? el(".words", {}, this.chips) : el("p.muted", {}, "It is blank.");
    return el("section.card", {}, el("header", {}, el("h2", {}, "Caption")), words);
  }

  /**
   * @param {string} name
   * @param {Answer} answer
   * @param {Card} card
   */
  otherAnswer(name, answer, card) {
    const parts = [
      [...VERDICTS, ...PREFERENCES].find(([verdict]) => verdict === answer.verdict)?.[2],
      ...answer.word_tags.map(([index, tag]) => `${wordsOf(card.caption)[index]}: ${tag}`),
      ...answer.item_tags,
      answer.correction && `“${answer.correction}”`,
      answer.note,
    ];
    const button = el("button.theirs", {}, el("b", {}, name), ` ${parts.filter(Boolean).join(" · ")}`);
    button.onclick = (event) => void (event.detail > 1 || this.actions.conclude(answer));
    return button;
  }

  /**
   * Chooses a word, and draws the answer as it is saved.
   * @param {number} word
   */
  select(word = this.word) {
    if (!this.item) return;
    const { answer, rival } = this.item.card;
    const focused = this.form.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
    this.word = word;
    for (const [index, chip] of this.chips.entries()) {
      chip.setAttribute("aria-current", String(index === word));
      chip.querySelector(".marks")?.replaceChildren(tagsOn(answer, index).join(", "));
    }
    fill(
      this.verdicts,
      (rival === null ? VERDICTS : PREFERENCES).map(([verdict, letter, text]) =>
        this.button(letter, text, () => this.actions.conclude({ verdict }), answer.verdict === verdict),
      ),
    );
    fill(this.tags, rival === null && this.tagButtons(this.item.card, word));
    if (focused) this.buttonFor(focused)?.focus({ preventScroll: true });
  }

  /**
   * @param {Card} card
   * @param {number} word
   */
  tagButtons({ answer, caption }, word) {
    const onWord = this.offered.word_tags.map((tag, index) =>
      this.button(
        String((index + 1) % 10),
        tag,
        () => this.actions.change((now) => ({ word_tags: flipped(now.word_tags, [word, tag]) })),
        tagsOn(answer, word).includes(tag),
      ),
    );
    const onItem = this.offered.item_tags.map((tag, index) =>
      this.button(
        ITEM_KEYS[index],
        tag,
        () => this.actions.change((now) => ({ item_tags: flipped(now.item_tags, tag) })),
        answer.item_tags.includes(tag),
      ),
    );
    const hint = el("p.muted", {}, "Tag “", el("b", {}, wordsOf(caption)[word]), "” (← → choose the word)");
    return [this.chips.length > 0 && [hint, el(".tags", {}, onWord)], el(".tags", {}, onItem)];
  }

  /** @param {string} letter */
  buttonFor(letter) {
    return [...this.form.querySelectorAll("button")].find((found) => found.dataset.key === letter);
  }

  /**
   * Returns whether the key meant something. Where there are maps, the viewer takes the arrows.
   * @param {KeyboardEvent} event
   */
  press({ key, repeat }) {
    const button = this.buttonFor(key.toLowerCase());
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (key.toLowerCase() === "e" && this.item && !this.correction.hidden) {
      this.correction.value ||= this.item.card.caption;
      this.correction.focus();
    } else if (key.toLowerCase() === "n" && this.item) this.note.focus();
    else if (move && !this.plain.hidden && this.chips.length)
      this.select((this.word + move + this.chips.length) % this.chips.length);
    else if (!button) return false;
    else if (!repeat) button.click();
    return true;
  }
}

/** @type {(answer: Answer, word: number) => string[]} */
const tagsOn = (answer, word) => answer.word_tags.filter(([at]) => at === word).map(([, tag]) => tag);

/** @type {(a: string, b: string) => HTMLElement} */
const pairOf = (a, b) =>
  el(
    ".rivals",
    {},
    Object.entries({ A: a, B: b }).map(([side, text]) =>
      el("section.card", {}, el("h2", {}, side), el("p", {}, text || el("span.muted", {}, "It is blank."))),
    ),
  );

/** @param {Card} card */
const measuresOf = ({ score, confidence, fit }) =>
  Object.entries({ CIDEr: score, confidence, fit })
    .flatMap(([name, value]) => (value === null ? [] : `${name} ${Number(value.toPrecision(3))}`))
    .join(" · ");
