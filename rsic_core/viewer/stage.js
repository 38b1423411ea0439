// The picture with its map and boxes, and the ranking that is linked to those boxes.

const NUMBERED = 12; // more numbers would hide the picture; the rest show on hover
const minor = (index) => (index < NUMBERED ? "" : ".minor");

function pictureFrame(data, ...layers) {
  return el(".frame", { style: { "--aspect": data.width / data.height } },
    el("img", { src: data.picture, alt: data.caption ?? data.file, draggable: "false" }), layers);
}

class Boxes {
  // `toggle(index)` switches a box on or off for the model, where that can be done. `inspect(index)` is Enter on its row.
  constructor(data, { toggle, inspect, hidden = [], attention = false } = {}) {
    this.shapes = data.objects.map(({ box: [x0, y0, x1, y1], corners }, index) =>
      svg(`polygon.box${minor(index)}`, { points: corners ?? [x0, y0, x1, y0, x1, y1, x0, y1], "data-object": index }));
    this.numbers = data.objects.map(({ box, label }, index) => {
      const { left, top } = placed(box, data);
      return el(`span.number${minor(index)}${box[1] < data.height / 25 ? ".inside" : ""}`, { style: { left, top } }, index + 1, el("i", {}, ` ${label}`));
    });
    this.bars = data.objects.map(() => el("span.share"));
    this.rows = data.objects.map((found, index) => el("tr", { tabindex: 0, "data-object": index, onkeydown: (event) => event.key === "Enter" && inspect?.(index) },
      el("td", {}, el("span.number", {}, index + 1)),
      el("td.label", {}, found.label),
      el("td.formula", {}, [found.confidence.toFixed(2), found.width.toPrecision(2), found.height.toPrecision(2)].join(" × "),
        " = ", el("b", {}, found.importance.toPrecision(2))),
      attention && el("td", {}, data.objects_read.includes(index) ? this.bars[index] : el("span.muted", {}, "not given")),
      toggle && el("td", {}, el("input", {
        type: "checkbox", checked: !hidden.includes(index), onchange: () => toggle(index),
        "aria-label": `Give box ${index + 1} to the model`,
      }))));
    this.rows.forEach((row, index) => {
      for (const [source, on, off] of [[row, "mouseenter", "mouseleave"], [row, "focus", "blur"], [this.shapes[index], "mouseenter", "mouseleave"]]) {
        source.addEventListener(on, () => this.highlight(index, true, source !== row));
        source.addEventListener(off, () => this.highlight(index, false));
      }
    });
    for (const index of hidden) this.shapes[index]?.classList.add("off");
    this.layer = el(".boxes", {},
      svg("svg", { viewBox: `0 0 ${data.width} ${data.height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, this.shapes),
      this.numbers);
    this.table = el(".ranking", {}, this.rows.length
      ? el("table", {},
        el("thead", {}, el("tr", {}, ["#", "object", "confidence × width × height = importance", attention && "attention", toggle && "use"]
          .map((text) => text && el("th", {}, text)))),
        el("tbody", {}, this.rows))
      : el("p.muted", {}, data.detector ? "The detector found no objects." : "No detector is in use."));
  }

  highlight(index, on, scroll) {
    for (const parts of [this.shapes, this.numbers, this.rows]) parts[index].classList.toggle("hover", on);
    if (scroll) this.table.scrollTop = this.rows[index].offsetTop - this.table.clientHeight / 2;
  }

  weigh(weights, indices) {
    for (const index of indices) {
      const weight = weights[index] ?? 0;
      for (const part of [this.shapes[index], this.bars[index]]) part.style.setProperty("--weight", weight);
      this.bars[index].textContent = percent(weight);
    }
  }
}

// Calls `click(x, y, target)` or, after a drag, `drag(box)`, in the picture's own pixels.
function watchPointer(frame, data, click, drag) {
  const band = el(".band");
  const point = (event) => {
    const { left, top, width, height } = frame.getBoundingClientRect(), within = (share) => Math.max(0, Math.min(1, share));
    return [within((event.clientX - left) / width) * data.width, within((event.clientY - top) / height) * data.height];
  };
  frame.onpointerdown = (down) => {
    if (down.button) return;
    const [x, y] = point(down);
    let box = null;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => {
      if (!drag || Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 8) return;
      const [x1, y1] = point(move);
      box = [Math.min(x, x1), Math.min(y, y1), Math.max(x, x1), Math.max(y, y1)];
      frame.append(build(band, [], { style: placed(box, data) }, []));
    };
    frame.onpointerup = frame.onpointercancel = (up) => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      band.remove();
      if (up.type === "pointerup") box ? drag(box) : click(x, y, down.target);
    };
  };
}
