// One result: its picture, caption, steps and objects. The Viewer tells it which moment to show.

class Panel {
  // `ask(change)`, where there is a model to ask, puts a question about this picture.
  constructor(data, viewer, ask) {
    Object.assign(this, { data, viewer, ask, word: -1 });
    this.views = data.words.map((word) => viewsOf(word, data.grid));
    const hidden = data.question?.hidden ?? [];
    const toggle = (index) => ask({ hidden: hidden.includes(index) ? hidden.filter((i) => i !== index) : [...hidden, index] });
    const inspect = (object) => this.probe(0, 0, object);
    this.boxes = new Boxes(data, { hidden, inspect, attention: data.object_input === "tokens", toggle: ask && data.object_input !== "none" && toggle });
    this.canvas = el("canvas.heat", { "aria-hidden": "true" });
    this.pin = el(".pin", { hidden: true });
    this.now = el(".now");
    this.frame = pictureFrame(data, this.canvas, this.boxes.layer, this.pin);
    this.cover = ask && ((box) => ask({ covered: [...(data.question?.covered ?? []), box], hidden: [] }));
    watchPointer(this.frame, data, (x, y, target) => this.probe(x, y, target.dataset.object), this.cover);
    this.chips = data.words.map((word, index) => this.chip(word, index));
    this.hint = el("span.muted");
    this.detail = el("section.card.detail");
    const source = ({ name, hash }) => el("span", { title: `SHA-256 ${hash}` }, `${name} ${hash.slice(0, 7)}`);
    this.stage = el(".stage", {}, this.frame, this.now);
    this.notes = el(".notes.muted", {},
      data.notes.map((note) => el("p", {}, note)),
      data.sees_mean && el("p", {}, "This model also receives the mean of all cells, which no map can show."),
      el("p", {}, `${data.file} · ${data.width} × ${data.height} · model `, source(data.model), data.detector && [" · detector ", source(data.detector)]));
    this.side = el(".side", {},
      data.cautions.map((caution) => el("p.caution", { role: "note" }, caution)),
      el("section.card", {},
        el("header", {}, el("h2", {}, "Caption"), this.hint),
        el(".words", { role: "group", "aria-label": "The caption's words" }, this.chips),
        data.before && el("p.muted.before", {}, "Before: ", data.before.map(([text, gone]) => [el(gone ? "del" : "span", {}, text), " "]))),
      this.detail,
      el("section.card.objects", {}, el("header", {}, el("h2", {}, "Objects by importance"), el("span.muted", {}, `${data.objects.length} found`)), this.boxes.table));
    this.clearProbe();
  }

  chip(word, index) {
    const steps = plural(word.steps.length, "step"), probability = word.known ? percent(word.probability) : "unknown";
    return el(`button.word${word.known ? "" : ".unknown"}${word.changed ? ".changed" : ""}`,
      { title: `${steps}, probability ${probability}`, onclick: () => this.viewer.choose(index) },
      el("span.text", {}, word.text),
      el("span.meta", {}, el("span.dots", { role: "img", "aria-label": `${steps}, probability` }, word.steps.length ? word.steps.map(() => el("i")) : "0"), probability),
      el("span.looked"), el("span.marks"));
  }

  // Marks each word with how much it looked at a clicked place or box.
  probe(x, y, object) {
    const { data } = this, cells = data.grid ** 2;
    const index = (value, side) => Math.min(data.grid - 1, Math.floor((value / side) * data.grid));
    const [x0, y0, x1, y1] = data.objects[object]?.box ?? [x, y, x, y];
    const [left, right, top, bottom] = [index(x0, data.width), index(x1, data.width), index(y0, data.height), index(y1, data.height)];
    const inside = (cell) => cell % data.grid >= left && cell % data.grid <= right && cell >= top * data.grid && cell < (bottom + 1) * data.grid;
    const marked = [left * data.width, top * data.height, (right + 1) * data.width, (bottom + 1) * data.height].map((edge) => edge / data.grid);
    this.place = [(x0 + x1) / 2, (y0 + y1) / 2];
    const area = (right - left + 1) * (bottom - top + 1);
    this.chips.forEach((chip, word) => {
      const { map, objects } = this.views[word].at(-1);
      const share = sum(map.filter((_, cell) => inside(cell))) + (data.object_input === "tokens" ? objects[object] ?? 0 : 0);
      chip.style.setProperty("--looked", heatLevel((share * cells) / area));
      fill(chip.querySelector(".looked"), el("span", { role: "img", "aria-label": "attention there" }), percent(share, share < 0.1 ? 1 : 0));
    });
    build(this.pin, [], { style: placed(marked, data) }, []).hidden = false;
    fill(this.hint, `Each word's attention on ${object !== undefined ? `box ${Number(object) + 1} and its cells` : "the marked cell"} `,
      this.cover && [el("button.link", { onclick: () => this.cover(marked) }, "cover"), " "],
      el("button.link", { onclick: () => this.clearProbe() }, "clear"));
  }

  // The keyboard's way to click a place: it starts in the middle and moves by cells.
  moveProbe(across, down) {
    const { width, height, grid } = this.data, [x, y] = this.pin.hidden ? [width / 2, height / 2] : this.place;
    const moved = (value, by, side) => ((Math.max(0, Math.min(grid - 1, Math.floor((value / side) * grid) + by)) + 0.5) * side) / grid;
    this.probe(moved(x, across, width), moved(y, down, height));
  }

  clearProbe() {
    this.pin.hidden = true;
    for (const chip of this.chips) fill(chip.querySelector(".looked"));
    fill(this.hint, `dots are steps · click the picture to see who looked there${this.ask ? " · drag to cover" : ""}`);
  }

  show(wordIndex, viewIndex, redraw) {
    const index = Math.min(wordIndex, this.chips.length - 1), word = this.data.words[index], views = this.views[index];
    const view = index < wordIndex ? views.length - 1 : Math.min(viewIndex, views.length - 1);
    if (index !== this.word || redraw) this.showWord(index);
    for (const part of this.detail.querySelectorAll("[data-step]")) part.classList.toggle("current", Number(part.dataset.step) === view);
    const count = word.steps.length;
    fill(this.now, el("b", {}, word.text), !count ? "no look" : view < count ? `step ${view + 1} of ${count}` : `${count} steps together`,
      word.unattended > 0.5 && el("em", {}, `${percent(word.unattended)} of this word came without looking`));
    if (this.data.object_input === "tokens") this.boxes.weigh(views[view].objects, this.data.objects_read);
    this.fadeTo(views[view].map);
  }

  showWord(index) {
    const { data, viewer } = this, word = data.words[(this.word = index)];
    this.chips.forEach((chip, other) => chip.setAttribute("aria-current", other === index));
    const before = data.words.slice(0, index).map(({ text }) => text);
    const others = word.alternatives.filter(([text]) => text !== word.text).slice(0, 5).map(([text, probability]) =>
      el(this.ask ? "button.other" : "span.other",
        this.ask ? { title: `Continue the caption from “${text}”`, onclick: () => this.ask({ prefix: [...before, text].join(" "), text: null }) } : {},
        text, el("span.muted", {}, percent(probability))));
    fill(this.detail,
      el("header", {}, el("h2", {}, `“${word.text}”`), el("span.reason", {}, stopReason(word, data.options))),
      stepCards(data, word, this.views[index], viewer.smooth, (step) => viewer.choose(index, step)),
      attentionSplit(data, word),
      el(".others", {}, el("span.muted", {}, "Instead:"), others));
  }

  // A short fade while playing. A paused map is always exactly the model's.
  fadeTo(target) {
    const from = this.viewer.playing && this.shown, start = performance.now();
    cancelAnimationFrame(this.fade);
    const draw = () => {
      const done = from ? Math.min(1, ((performance.now() - start) * this.viewer.speed) / 140) : 1;
      this.shown = done < 1 ? target.map((share, cell) => from[cell] + (share - from[cell]) * done) : target;
      drawMap(this.canvas, this.shown, this.viewer.smooth);
      if (done < 1) this.fade = requestAnimationFrame(draw);
    };
    draw();
  }
}
