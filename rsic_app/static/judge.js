// Judging one item after another. Every change goes to the server at once and in order;
// the page calls it saved, and moves on, only when the server has said so.

import { el, fill, isTyping } from "../../rsic_core/viewer/static/dom.js";
import { pictureFrame } from "../../rsic_core/viewer/static/stage.js";
import { Viewer } from "../../rsic_core/viewer/static/viewer.js";
import { call, messageOf, say } from "./shell.js";

/** @import { Answer, Item, ReviewStart } from "./types.js" */

const VERDICTS = [
  ["correct", "c", "Correct"],
  ["partly", "p", "Partly right"],
  ["wrong", "w", "Wrong"],
];
const ITEM_KEYS = ["m", "r"];

/** @param {string} caption */
const wordsOf = (caption) => caption.split(/\s+/).filter(Boolean);

/** @type {<T>(list: T[], entry: T) => T[]} */
const flipped = (list, entry) => {
  const others = list.filter((old) => String(old) !== String(entry));
  return others.length < list.length ? others : [...list, entry];
};

export class Judge {
  /** @type {number[]} */
  ids = [];
  /** @type {Item | null} */
  item = null;
  /** @type {Map<number, Promise<Item>>} */
  ahead = new Map();
  /** @type {HTMLElement[]} */
  chips = [];
  /** @type {KeyboardEvent[] | null} keys pressed while the next item is on its way, which are meant for it */
  heldKeys = null;
  /** @type {Promise<unknown>} */
  turn = Promise.resolve();
  collection = 0;
  index = 0;
  word = 0;
  waiting = 0;
  failures = 0;
  typing = 0;
  settling = false;
  viewerNode = el("div");
  viewer = new Viewer(this.viewerNode);
  plain = el(".plain");
  place = el("span.muted");
  saved = el("span.saved", { role: "status" });
  facts = el("div");
  verdicts = el(".verdicts");
  tags = el(".answer");
  correction = el("textarea", {
    rows: 2,
    maxlength: 5000,
    "aria-label": "Corrected caption",
    placeholder: "Corrected caption (e)",
  });
  note = el("textarea", { rows: 2, maxlength: 5000, "aria-label": "Note", placeholder: "Note (n)" });

  /** @param {ReviewStart} offered */
  constructor(offered) {
    this.offered = offered;
    this.viewer.onShow = (word) => this.select(word);
    for (const area of [this.correction, this.note]) {
      area.oninput = () => {
        fill(this.saved, "Not saved yet");
        clearTimeout(this.typing);
        this.typing = setTimeout(() => this.flush(), 400);
      };
      area.onblur = () => {
        this.correction.value = this.typed().correction;
        this.flush();
      };
    }
    this.form = el(
      "aside.card.form",
      {},
      el("header", {}, this.place, this.saved),
      this.facts,
      this.verdicts,
      this.tags,
      this.correction,
      this.note,
      el(
        ".line",
        {},
        this.key("k", "Back", () => this.step(-1)),
        this.key("j", "Skip", () => this.step(1)),
        this.key("u", "Undo", () => this.undo()),
      ),
    );
    this.node = el(".judge", {}, el("div", {}, this.viewerNode, this.plain), this.form);
    addEventListener("keydown", (event) => this.onKey(event), { capture: true });
    addEventListener("beforeunload", (event) => (this.waiting || this.edited()) && event.preventDefault());
  }

  /**
   * @param {string} letter
   * @param {string} text
   * @param {() => void} action
   * @param {boolean} [pressed]
   */
  key(letter, text, action, pressed) {
    const button = el(
      "button",
      { "data-key": letter, "aria-pressed": pressed?.toString() },
      el("kbd", {}, letter),
      text,
    );
    // The second click of a double click would land on an item that nobody has seen.
    button.onclick = (event) => void (this.heldKeys || (event.detail > 1 && pressed !== undefined) || action());
    return button;
  }

  /**
   * Runs after all earlier actions. If one fails, those behind it are dropped: they were meant for the next item.
   * @param {() => Promise<unknown>} action
   */
  inTurn(action) {
    const { failures } = this;
    this.waiting++;
    this.turn = this.turn
      .then(() => failures === this.failures && action())
      .catch((error) => {
        this.failures++;
        this.heldKeys = null;
        say(messageOf(error), "error");
      })
      .finally(() => this.waiting--);
    return this.turn;
  }

  /** @param {() => Promise<unknown>} action which ends on another item */
  async move(action) {
    this.heldKeys ??= [];
    await this.inTurn(action);
    const held = this.heldKeys ?? [];
    this.heldKeys = null;
    for (const event of held) this.replay(event);
  }

  /** @param {KeyboardEvent} event */
  replay({ key, shiftKey }) {
    const target = document.activeElement ?? document.body;
    const unused = target.dispatchEvent(
      new KeyboardEvent("keydown", { key, shiftKey, bubbles: true, cancelable: true }),
    );
    if (!unused || !(target instanceof HTMLTextAreaElement)) return;
    if (key === "Backspace") target.value = target.value.slice(0, -1);
    else if (key.length === 1) target.setRangeText(key, target.selectionStart, target.selectionEnd, "end");
    target.dispatchEvent(new Event("input"));
  }

  /** @param {number[]} ids */
  start(ids, index = 0, settling = false) {
    return this.inTurn(async () => {
      await this.save({});
      [this.ids, this.settling] = [[...ids], settling];
      this.ahead.clear();
      await this.open(index);
    });
  }

  /** @param {number} index */
  fetch(index) {
    return this.ahead.get(this.ids[index]) ?? call("item", { item: this.ids[index], settling: this.settling });
  }

  /** @param {number} index */
  async open(index) {
    this.index = Math.max(0, Math.min(this.ids.length, index));
    const coming = this.index < this.ids.length ? this.fetch(this.index) : null;
    this.ahead.clear();
    let problem = this.ids.length ? "That was the last item of this queue." : "No items match these filters.";
    try {
      this.item = await coming;
    } catch (error) {
      [this.item, problem] = [null, messageOf(error)];
    }
    if (this.index + 1 < this.ids.length) {
      const next = this.fetch(this.index + 1);
      this.ahead.set(this.ids[this.index + 1], next);
      next.catch(() => {});
    }
    this.draw(problem);
  }

  /** @param {string} problem shown if there is no item */
  draw(problem) {
    const { item } = this;
    this.viewerNode.hidden = !(item && "words" in item.shown);
    this.plain.hidden = !this.viewerNode.hidden;
    this.correction.hidden = this.note.hidden = !item;
    [this.correction.value, this.note.value] = [item?.card.answer.correction ?? "", item?.card.answer.note ?? ""];
    this.chips = [];
    for (const part of [this.place, this.facts, this.verdicts, this.tags]) fill(part);
    this.viewer.play(false);
    if (!item) return void fill(this.plain, el("p.empty", {}, problem));
    const { card, shown, references, others } = item;
    fill(this.place, `${this.index + 1} of ${this.ids.length.toLocaleString("en")} · ${card.name}`);
    if ("words" in shown) {
      this.viewer.load([shown], { play: false });
      this.chips = this.viewer.panels[0].chips;
    } else {
      this.chips = wordsOf(card.caption).map((text, index) =>
        el("button.word", { onclick: () => this.select(index) }, el("span.text", {}, text), el("span.marks")),
      );
      fill(
        this.plain,
        el(".stage", {}, pictureFrame(shown)),
        el(".words", {}, this.chips),
        el("p.muted", {}, "This caption came from a file, so it has no maps."),
      );
    }
    fill(
      this.facts,
      el("h2", {}, "References"),
      references.length
        ? el(
            "ul",
            {},
            [...new Set(references)].map((text) => el("li", {}, text)),
          )
        : el("p.muted", {}, "None."),
      card.score !== null && el("p.muted", {}, `CIDEr ${card.score.toFixed(2)}`),
      others && [
        el("h2", {}, "Answers: take one, or give your own ruling"),
        Object.entries(others).map(([name, answer]) => this.other(name, answer, card.caption)),
      ],
    );
    this.select(0);
  }

  /**
   * @param {string} name
   * @param {Answer} answer
   * @param {string} caption
   */
  other(name, answer, caption) {
    const tagged = answer.word_tags.map(([index, tag]) => `${wordsOf(caption)[index]}: ${tag}`);
    const parts = [
      answer.verdict,
      ...tagged,
      ...answer.item_tags,
      answer.correction && `“${answer.correction}”`,
      answer.note,
    ];
    const button = el("button.theirs", {}, el("b", {}, name), ` ${parts.filter(Boolean).join(" · ")}`);
    button.onclick = (event) => void (this.heldKeys || event.detail > 1 || this.conclude(answer));
    return button;
  }

  /** @param {number} word */
  select(word) {
    if (!this.item) return;
    const { answer, caption } = this.item.card;
    /** @param {number} index */
    const onWord = (index) => answer.word_tags.filter(([at]) => at === index).map(([, tag]) => tag);
    const focused = this.form.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
    this.word = word;
    for (const [index, chip] of this.chips.entries()) {
      chip.setAttribute("aria-current", String(index === word));
      chip.querySelector(".marks")?.replaceChildren(onWord(index).join(", "));
    }
    fill(
      this.verdicts,
      VERDICTS.map(([verdict, letter, text]) =>
        this.key(letter, text, () => this.conclude({ verdict }), answer.verdict === verdict),
      ),
    );
    fill(
      this.tags,
      el("p.muted", {}, "Tag “", el("b", {}, wordsOf(caption)[word]), "” (← → choose the word)"),
      el(
        ".tags",
        {},
        this.offered.word_tags.map((tag, index) =>
          this.key(
            String((index + 1) % 10),
            tag,
            () => this.change((now) => ({ word_tags: flipped(now.word_tags, [word, tag]) })),
            onWord(word).includes(tag),
          ),
        ),
      ),
      el(
        ".tags",
        {},
        this.offered.item_tags.map((tag, index) =>
          this.key(
            ITEM_KEYS[index],
            tag,
            () => this.change((now) => ({ item_tags: flipped(now.item_tags, tag) })),
            answer.item_tags.includes(tag),
          ),
        ),
      ),
    );
    if (focused) this.button(focused)?.focus();
  }

  /** @param {string} letter */
  button(letter) {
    return [...this.form.querySelectorAll("button")].find((found) => found.dataset.key === letter);
  }

  /** The caption that `e` offers for editing is no correction until it is changed. */
  typed() {
    const { value } = this.correction;
    return { correction: value.trim() === this.item?.card.caption ? "" : value, note: this.note.value };
  }

  edited() {
    const [{ correction, note }, answer] = [this.typed(), this.item?.card.answer];
    return answer !== undefined && (correction !== answer.correction || note !== answer.note);
  }

  /** @param {Partial<Answer>} changes */
  async save(changes) {
    if (!this.item || (!Object.keys(changes).length && !this.edited())) return;
    const { card } = this.item;
    const answer = { ...card.answer, ...this.typed(), ...changes };
    fill(this.saved, "Saving…");
    try {
      await call("save", { item: card.id, answer, replaces: card.answer, settling: this.settling });
    } catch (error) {
      fill(this.saved, "Not saved");
      throw error;
    }
    if (changes.correction !== undefined) [this.correction.value, this.note.value] = [answer.correction, answer.note];
    card.answer = answer;
    fill(this.saved, this.edited() ? "Not saved yet" : "Saved");
    this.select(this.word);
  }

  /** @param {(now: Answer) => Partial<Answer>} changes */
  change(changes) {
    return this.inTurn(async () => this.item && this.save(changes(this.item.card.answer)));
  }

  /** Saves what has been typed. */
  flush() {
    return this.change(() => ({}));
  }

  /** @param {Partial<Answer>} changes */
  conclude(changes) {
    return this.move(async () => {
      await this.save(changes);
      await this.open(this.index + 1);
    });
  }

  /** @param {number} by */
  step(by) {
    return this.move(async () => {
      await this.save({});
      await this.open(this.index + by);
    });
  }

  undo() {
    return this.move(async () => {
      await this.save({});
      const [id, settling] = await call("undo", { collection: this.collection });
      if (settling !== this.settling) [this.ids, this.index, this.settling] = [[], 0, settling];
      if (!this.ids.includes(id)) this.ids.splice(this.index, 0, id);
      this.ahead.clear();
      await this.open(this.ids.indexOf(id));
      fill(this.saved, "Undone");
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (!this.node.offsetParent || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    const inForm = event.target instanceof Node && this.form.contains(event.target);
    if (isTyping(event) && !inForm) return;
    if (this.heldKeys && event.key !== "Tab") {
      if (!event.repeat) this.heldKeys.push(event);
      event.stopPropagation();
    } else if (event.target instanceof HTMLTextAreaElement) {
      if (!["Enter", "Escape"].includes(event.key) || event.shiftKey) return;
      event.target.blur();
    } else if (!this.press(event)) return;
    event.preventDefault();
  }

  /**
   * Returns whether the key meant something.
   * @param {KeyboardEvent} event
   */
  press({ key, repeat }) {
    const button = this.button(key.toLowerCase());
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (this.item && key === "e") {
      this.correction.value ||= this.item.card.caption;
      this.correction.focus();
    } else if (this.item && key === "n") this.note.focus();
    else if (move && !this.plain.hidden && this.chips.length)
      this.select((this.word + move + this.chips.length) % this.chips.length);
    else if (!button) return false;
    else if (!repeat) button.click();
    return true;
  }
}
