// Plays one result, or two side by side, word by word and step by step.

const STEP_MS = 380, WORD_MS = 800;

class Viewer {
  constructor(root) {
    Object.assign(this, { root, panels: [], moments: [], position: 0, speed: 1, smooth: true, playing: false });
    root.classList.add("viewer");
    this.button = el("button.play", { onclick: () => this.play(!this.playing) });
    this.scrubber = el("input.scrub", { type: "range", min: 0, "aria-label": "Position in the caption", oninput: (event) => this.seek(Number(event.target.value)) });
    const check = (text, change) => el("label", {}, el("input", { type: "checkbox", checked: true, onchange: (event) => change(event.target.checked) }), text);
    this.controls = el(".controls", {},
      el(".line", {}, this.button, this.scrubber, select("Speed", [0.25, 0.5, 1, 2, 4].map((speed) => [speed, `${speed}×`]), 1, (speed) => (this.speed = Number(speed)))),
      el(".line", {}, legend(),
        el("label", {}, "opacity", el("input", { type: "range", min: 0, max: 1, step: 0.05, value: 0.5, oninput: (event) => root.style.setProperty("--opacity", event.target.value) })),
        check("boxes", (on) => root.classList.toggle("no-boxes", !on)),
        check("smooth", (on) => { this.smooth = on; this.show(true); })));
    document.addEventListener("keydown", (event) => this.onKey(event));
  }

  load(results, { ask, word, play = !matchMedia("(prefers-reduced-motion: reduce)").matches } = {}) {
    this.panels = results.map((data) => new Panel(data, this, ask));
    const words = Math.max(...results.map((data) => data.words.length));
    this.moments = Array.from({ length: words }, (_, index) => {
      const views = Math.max(...this.panels.map((panel) => panel.views[index]?.length ?? 0));
      return Array.from({ length: views }, (_, view) => ({ word: index, view, last: view === views - 1 }));
    }).flat();
    this.scrubber.max = this.moments.length - 1;
    const pair = results.length > 1, [first] = this.panels;
    this.root.classList.toggle("pair", pair);
    fill(this.root, pair
      ? [this.controls, this.panels.map((panel) => el(".column", {}, el("h2", {}, panel.data.model.name), panel.stage, panel.side, panel.notes))]
      : [el(".column", {}, first.stage, this.controls, first.notes), first.side]);
    this.choose(Math.min(word ?? 0, words - 1), play ? 0 : undefined);
    this.play(play);
  }

  get word() { return this.moments[this.position].word; }

  show(redraw = false) {
    const { word, view } = this.moments[this.position];
    this.scrubber.value = this.position;
    for (const panel of this.panels) panel.show(word, view, redraw);
    this.onShow?.(word);
  }

  seek(position) {
    this.play(false);
    this.position = (position + this.moments.length) % this.moments.length;
    this.show();
  }

  // Without a step, the word's own map.
  choose(word, view) {
    this.seek(this.moments.findIndex((moment) => moment.word === word && (view === undefined ? moment.last : moment.view === view)));
  }

  play(on) {
    clearTimeout(this.timer);
    this.playing = on;
    this.button.setAttribute("aria-label", on ? "Pause" : "Play");
    if (!on) return;
    this.timer = setTimeout(() => {
      this.position = (this.position + 1) % this.moments.length;
      this.show();
      this.play(true);
    }, (this.moments[this.position].last ? WORD_MS : STEP_MS) / this.speed);
  }

  onKey(event) {
    if (!this.root.offsetParent || !this.moments.length || isTyping(event) || event.altKey || event.ctrlKey || event.metaKey) return;
    const words = this.moments.at(-1).word + 1;
    const way = event.shiftKey && { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const action = way ? () => this.panels.forEach((panel) => panel.moveProbe(...way)) : {
      ArrowLeft: () => this.choose((this.word + words - 1) % words),
      ArrowRight: () => this.choose((this.word + 1) % words),
      ArrowUp: () => this.seek(this.position - 1),
      ArrowDown: () => this.seek(this.position + 1),
      " ": !event.target.matches("button, input, summary") && (() => this.play(!this.playing)),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
