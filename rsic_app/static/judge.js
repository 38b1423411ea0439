// Judging one item after another. Every change goes to the server at once and in order;
// the page calls it saved, and moves on, only when the server has said so.

const VERDICTS = [["correct", "c", "Correct"], ["partly", "p", "Partly right"], ["wrong", "w", "Wrong"]];
const ITEM_KEYS = ["m", "r"];

class Judge {
  constructor(collection) {
    Object.assign(this, { collection, ids: [], index: 0, item: null, ahead: new Map(), turn: Promise.resolve(), word: 0 });
    this.viewerNode = el("div");
    this.viewer = new Viewer(this.viewerNode);
    this.viewer.onShow = (word) => this.select(word);
    this.plain = el(".plain");
    this.place = el("span.muted");
    this.saved = el("span.saved", { role: "status" });
    this.facts = el("div");
    this.buttons = el(".answer");
    this.texts = {
      correction: el("textarea", { rows: 2, maxlength: 5000, "aria-label": "Corrected caption", placeholder: "Corrected caption (e)" }),
      note: el("textarea", { rows: 2, maxlength: 5000, "aria-label": "Note", placeholder: "Note (n)" }),
    };
    for (const area of Object.values(this.texts)) {
      area.addEventListener("input", () => {
        fill(this.saved, "Not saved yet");
        clearTimeout(this.typing);
        this.typing = setTimeout(() => this.change(() => ({})), 400);
      });
      area.addEventListener("blur", () => this.change(() => ({})));
    }
    this.form = el("aside.card.form", {},
      el("header", {}, this.place, this.saved), this.facts, this.buttons, Object.values(this.texts),
      el(".line", {}, this.key("k", "Back", () => this.step(-1)), this.key("j", "Skip", () => this.step(1)), this.key("u", "Undo", () => this.undo())));
    this.node = el(".judge", {}, el("div", {}, this.viewerNode, this.plain), this.form);
    document.addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("beforeunload", (event) => this.item && (this.waiting || this.edited()) && event.preventDefault());
  }

  key(letter, text, onclick, pressed) {
    return el("button", { onclick, "data-key": letter, "aria-pressed": pressed === undefined ? null : String(pressed) }, el("kbd", {}, letter), text);
  }

  // Runs after all earlier actions. If one fails, those typed behind it are dropped: they were meant for the next item.
  inTurn(action) {
    const era = this.era;
    this.waiting = (this.waiting ?? 0) + 1;
    return (this.turn = this.turn.then(() => era === this.era && action()).catch((error) => {
      this.era = {};
      say(error.message, "error");
    }).finally(() => this.waiting--));
  }

  start(ids, index = 0, settling = false) {
    return this.inTurn(async () => {
      await this.save({});
      Object.assign(this, { ids: [...ids], settling });
      this.ahead.clear();
      await this.open(index);
    });
  }

  fetch(index) {
    return this.ahead.get(this.ids[index]) ?? call("item", { item: this.ids[index], settling: this.settling });
  }

  async open(index) {
    this.index = Math.max(0, Math.min(this.ids.length, index));
    const ended = this.index === this.ids.length, coming = !ended && this.fetch(this.index);
    this.ahead.clear();
    let problem = this.ids.length ? "That was the last item of this queue." : "No items match these filters.";
    this.item = ended ? null : await coming.catch((error) => void (problem = error.message));
    if (this.index + 1 < this.ids.length) {
      const next = this.fetch(this.index + 1);
      this.ahead.set(this.ids[this.index + 1], next);
      next.catch(() => {});
    }
    this.draw(problem);
  }

  draw(problem) {
    const { item } = this, explained = Boolean(item?.shown.words);
    this.viewerNode.hidden = !explained;
    this.plain.hidden = explained;
    fill(this.place, item ? `${this.index + 1} of ${this.ids.length.toLocaleString("en")} · ${item.name}` : "");
    for (const [name, area] of Object.entries(this.texts)) Object.assign(area, { hidden: !item, value: item?.answer[name] ?? "" });
    this.chips = [];
    fill(this.facts);
    fill(this.buttons);
    this.viewer.play(false);
    if (!item) return fill(this.plain, el("p.empty", {}, problem));
    if (explained) {
      this.viewer.load([item.shown], { play: false });
      this.chips = this.viewer.panels[0].chips;
    } else {
      this.chips = item.caption.split(/\s+/).filter(Boolean).map((text, index) =>
        el("button.word", { onclick: () => this.select(index) }, el("span.text", {}, text), el("span.marks")));
      fill(this.plain, el(".stage", {}, pictureFrame(item.shown)), el(".words", {}, this.chips), el("p.muted", {}, "This caption came from a file, so it has no maps."));
    }
    fill(this.facts,
      el("h2", {}, "References"),
      item.references.length ? el("ul", {}, [...new Set(item.references)].map((text) => el("li", {}, text))) : el("p.muted", {}, "None."),
      item.score !== null && el("p.muted", {}, `CIDEr ${item.score.toFixed(2)}`),
      item.others && [el("h2", {}, "Answers: take one, or give your own ruling"), Object.entries(item.others).map(([name, answer]) => this.other(name, answer))]);
    this.select(0);
  }

  other(name, answer) {
    const words = this.item.caption.split(/\s+/).filter(Boolean);
    const parts = [answer.verdict, ...answer.word_tags.map(([index, tag]) => `${words[index]}: ${tag}`), ...answer.item_tags, answer.correction && `“${answer.correction}”`, answer.note];
    return el("button.theirs", { onclick: () => this.change(() => answer, true) }, el("b", {}, name), ` ${parts.filter(Boolean).join(" · ")}`);
  }

  select(word) {
    if (!this.item) return;
    const { answer } = this.item, onWord = (index) => answer.word_tags.filter(([at]) => at === index).map(([, tag]) => tag);
    const flip = (list, entry) => (list.some((old) => String(old) === String(entry)) ? list.filter((old) => String(old) !== String(entry)) : [...list, entry]);
    const focused = this.buttons.contains(document.activeElement) && document.activeElement.dataset.key;
    this.word = word;
    this.chips.forEach((chip, index) => {
      chip.setAttribute("aria-current", index === word);
      fill(chip.querySelector(".marks"), onWord(index).join(", "));
    });
    fill(this.buttons,
      el(".verdicts", {}, VERDICTS.map(([verdict, letter, text]) => this.key(letter, text, () => this.change(() => ({ verdict }), true), answer.verdict === verdict))),
      el("p.muted", {}, "Tag “", el("b", {}, this.chips[word]?.firstChild.textContent), "” (← → choose the word)"),
      el(".tags", {}, start.word_tags.map((tag, index) =>
        this.key(String((index + 1) % 10), tag, () => this.change((now) => ({ word_tags: flip(now.word_tags, [word, tag]) })), onWord(word).includes(tag)))),
      el(".tags", {}, start.item_tags.map((tag, index) =>
        this.key(ITEM_KEYS[index], tag, () => this.change((now) => ({ item_tags: flip(now.item_tags, tag) })), answer.item_tags.includes(tag)))));
    if (focused) this.buttons.querySelector(`[data-key="${focused}"]`).focus();
  }

  typed() { return { correction: this.texts.correction.value, note: this.texts.note.value }; }

  edited() { return Object.entries(this.typed()).some(([name, text]) => text !== this.item.answer[name]); }

  async save(changes) {
    if (!this.item || (!Object.keys(changes).length && !this.edited())) return;
    const answer = { ...this.item.answer, ...this.typed(), ...changes };
    fill(this.saved, "Saving…");
    try {
      await call("save", { item: this.item.id, answer, settling: this.settling });
    } catch (error) {
      fill(this.saved, "Not saved");
      throw error;
    }
    for (const [name, area] of Object.entries(this.texts)) if (name in changes) area.value = changes[name];
    this.item.answer = answer;
    fill(this.saved, this.edited() ? "Not saved yet" : "Saved");
    this.select(this.word);
  }

  change(changes, thenNext = false) {
    return this.inTurn(async () => {
      if (!this.item) return;
      await this.save(changes(this.item.answer));
      if (thenNext) await this.open(this.index + 1);
    });
  }

  step(by) {
    return this.inTurn(async () => {
      await this.save({});
      await this.open(this.index + by);
    });
  }

  undo() {
    return this.inTurn(async () => {
      await this.save({});
      const [id, settling] = await call("undo", { collection: this.collection() });
      if (settling !== this.settling) Object.assign(this, { ids: [], index: 0, settling });
      if (!this.ids.includes(id)) this.ids.splice(this.index, 0, id);
      this.ahead.clear();
      await this.open(this.ids.indexOf(id));
      fill(this.saved, "Undone");
    });
  }

  onKey(event) {
    if (!this.node.offsetParent || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    if (isTyping(event)) {
      if (!this.form.contains(event.target) || !["Enter", "Escape"].includes(event.key) || event.shiftKey) return;
      event.preventDefault();
      return event.target.blur();
    }
    const area = this.item && { e: this.texts.correction, n: this.texts.note }[event.key], move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const button = [...this.form.querySelectorAll("[data-key]")].find((found) => found.dataset.key === event.key.toLowerCase());
    if (area) {
      if (area === this.texts.correction && !area.value) area.value = this.item.caption;
      area.focus();
    } else if (move && !this.plain.hidden && this.chips.length) this.select((this.word + move + this.chips.length) % this.chips.length);
    else if (button) event.repeat || button.click();
    else return;
    event.preventDefault();
  }
}
