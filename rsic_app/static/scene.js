// A large scene: its overview, its tiles as they are described, and its ranked objects.
// The page asks for a few tiles at a time, so the work ends when it stops asking.

import { Boxes } from "../../rsic_core/viewer/static/boxes.js";
import { el, fill, placed, plural } from "../../rsic_core/viewer/static/dom.js";
import { pictureFrame } from "../../rsic_core/viewer/static/stage.js";

/** @import { Scanned, Scene, Tile } from "./explain.js" */

/** @param {string} text whose words are given in the singular */
const wordsOf = (text) =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=ch|sh|x)es$|(?<!s)s$/, ""));

const LISTED = 300; // captions

export class SceneView {
  /** @type {Tile[]} */
  tiles = [];
  running = false;
  asking = false;
  finished = false;
  now = el(".now", { hidden: true });
  count = el("span");
  found = el("span.muted");
  button = el("button", { onclick: () => (this.running ? this.stop() : this.run()) });
  search = el("input", {
    type: "search",
    placeholder: "Type words to light up their tiles",
    "aria-label": "Find a word",
    oninput: () => this.searchAgain(),
  });
  captions = el(".captions", { role: "group", "aria-label": "The tiles' captions" });
  /** @type {string[]} */
  sought = [];
  lit = 0;
  pointed = 0;
  objects = el("section.card.objects", {}, el("p.muted", {}, "Objects are ranked when every tile is done."));

  /**
   * @param {Scene} scene
   * @param {{openTile(tile: number): void, scan(have: number): void}} page `scan` leads to `take` or `fail`
   */
  constructor(scene, page) {
    this.scene = scene;
    this.page = page;
    this.cells = scene.grid.map((box, index) =>
      el("button.tile", {
        style: placed(box, scene),
        "aria-label": `Tile ${index + 1}`,
        onclick: () => page.openTile(index),
        onmouseenter: () => this.point(index),
        onfocus: () => this.point(index),
      }),
    );
    this.frame = pictureFrame(scene, this.cells);
    this.progress = el("progress", { max: scene.grid.length, value: 0, "aria-label": "Tiles described" });
    this.node = el(
      ".viewer.scene",
      {},
      el(
        ".column",
        {},
        el(
          ".stage",
          {
            onmouseleave: () => {
              this.now.hidden = true;
            },
          },
          this.frame,
          this.now,
        ),
        el(
          ".notes.muted",
          {},
          scene.notes.map((note) => el("p", {}, note)),
          `${scene.file} · ${scene.width} × ${scene.height} · model ${scene.model.name}`,
        ),
      ),
      el(
        ".side",
        {},
        el(
          "section.card",
          {},
          el(
            "header",
            {},
            el("h2", {}, "Large scene"),
            el("span.muted", {}, "point at a tile for its caption · click it to see why"),
          ),
          el(".line", {}, this.progress, this.count, this.button),
          el(".line", {}, this.search, this.found),
          this.captions,
        ),
        this.objects,
      ),
    );
  }

  run() {
    this.running = true;
    if (!this.asking) this.page.scan(this.tiles.length);
    this.asking = true;
    this.update();
  }

  fail() {
    this.asking = false;
    this.stop();
  }

  stop() {
    this.running = false;
    this.update();
  }

  /** @param {Scanned} next */
  take({ start, tiles, objects }) {
    this.asking = false;
    if (this.tiles.splice(start).length) this.searchAgain(); // the server has had to begin again
    for (const tile of tiles) {
      const number = this.tiles.push(tile);
      this.cells[number - 1].classList.add(tile.caption ? "done" : "blank");
      this.cells[number - 1].setAttribute("aria-label", `Tile ${number}: ${tile.caption ?? "empty"}`);
      this.list(number - 1);
    }
    if (objects) {
      const boxes = new Boxes({ ...this.scene, objects });
      this.frame.append(boxes.layer);
      fill(
        this.objects,
        el(
          "header",
          {},
          el("h2", {}, "Objects by importance, over the scene"),
          el("span.muted", {}, `${objects.length} shown`),
        ),
        boxes.table,
      );
      [this.finished, this.running] = [true, false];
    }
    if (!this.now.hidden) this.point(this.pointed);
    if (this.running) this.run();
    else this.update();
  }

  update() {
    this.progress.value = this.tiles.length;
    fill(this.count, `${this.tiles.length} of ${plural(this.cells.length, "tile")}`);
    fill(this.found, this.sought.length > 0 && plural(this.lit, "tile"));
    fill(this.button, this.running ? "Cancel" : "Continue").hidden = this.finished;
  }

  /** @param {number} index */
  point(index) {
    const tile = this.tiles[index];
    this.pointed = index;
    fill(
      this.now,
      tile ? (tile.caption ?? "Nothing to describe here.") : "Not described yet.",
      tile?.cautions.map((text) => el("em", {}, text)),
    ).hidden = false;
  }

  searchAgain() {
    [this.sought, this.lit] = [wordsOf(this.search.value), 0];
    this.frame.classList.toggle("searching", this.sought.length > 0);
    fill(this.captions);
    for (const index of this.tiles.keys()) this.list(index);
    this.update();
  }

  /** @param {number} index of a tile, which is lit and listed if it has all the words sought */
  list(index) {
    const [{ caption, cautions }, cell] = [this.tiles[index], this.cells[index]];
    const words = wordsOf(caption ?? "");
    const matches = Boolean(caption) && this.sought.every((word) => words.includes(word));
    cell.classList.toggle("lit", matches && this.sought.length > 0);
    if (!matches || ++this.lit > LISTED) return;
    const actions = {
      onclick: () => this.page.openTile(index),
      onmouseenter: () => cell.classList.add("pointed"),
      onmouseleave: () => cell.classList.remove("pointed"),
    };
    const warning = cautions.length > 0 && el("span.caution", { title: cautions.join(" ") }, "caution");
    this.captions.append(el("button", actions, el("span.muted", {}, index + 1), caption, warning));
  }
}
