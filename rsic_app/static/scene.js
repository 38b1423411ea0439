// A large scene: its overview, its tiles as they are described, and its ranked objects.
// The page asks for a few tiles at a time, so the work ends when it stops asking.

import { Boxes } from "../../rsic_core/viewer/static/boxes.js";
import { el, fill, placed, plural } from "../../rsic_core/viewer/static/dom.js";
import { pictureFrame } from "../../rsic_core/viewer/static/stage.js";
import { call, messageOf, say } from "./shell.js";

/** @import { Calls, Scene, Tile } from "./types.js" */

/** @param {string} text whose words are given in the singular */
const wordsOf = (text) =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=ch|sh|x)es$|(?<!s)s$/, ""));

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
  search = el("input.grow", {
    type: "search",
    placeholder: "Type a word to light up its tiles",
    "aria-label": "Find a word",
    oninput: () => this.light(),
  });
  objects = el("section.card.objects", {}, el("p.muted", {}, "Objects are ranked when every tile is done."));

  /**
   * @param {Scene} scene
   * @param {(tile: number) => void} openTile
   */
  constructor(scene, openTile) {
    this.scene = scene;
    this.cells = scene.grid.map((box, index) =>
      el("button.tile", {
        style: placed(box, scene),
        "aria-label": `Tile ${index + 1}`,
        onclick: () => openTile(index),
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
          `${scene.file} · ${scene.width} × ${scene.height}`,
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
        ),
        this.objects,
      ),
    );
  }

  async run() {
    this.running = true;
    this.update();
    if (this.asking) return;
    this.asking = true;
    try {
      while (this.running) this.take(await call("scan", { key: this.scene.key, have: this.tiles.length }));
    } catch (error) {
      say(messageOf(error), "error");
    }
    this.asking = false;
    this.stop();
  }

  stop() {
    this.running = false;
    this.update();
  }

  /** @param {Calls["scan"]} next */
  take({ tiles, objects }) {
    for (const tile of tiles) {
      const number = this.tiles.push(tile);
      this.cells[number - 1].classList.add(tile.caption ? "done" : "empty");
      this.cells[number - 1].setAttribute("aria-label", `Tile ${number}: ${tile.caption ?? "empty"}`);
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
    this.update();
    if (this.search.value) this.light();
  }

  update() {
    this.progress.value = this.tiles.length;
    fill(this.count, `${this.tiles.length} of ${plural(this.cells.length, "tile")}`);
    fill(this.button, this.running ? "Cancel" : "Continue").hidden = this.finished;
  }

  /** @param {number} index */
  point(index) {
    const tile = this.tiles[index];
    fill(
      this.now,
      tile ? (tile.caption ?? "Nothing to describe here.") : "Not described yet.",
      tile?.cautions.map((text) => el("em", {}, text)),
    ).hidden = false;
  }

  light() {
    const wanted = wordsOf(this.search.value);
    /** @param {Tile} [tile] */
    const mentions = (tile) => wanted.every((word) => wordsOf(tile?.caption ?? "").includes(word));
    const lit = this.cells.filter((cell, index) =>
      cell.classList.toggle("lit", wanted.length > 0 && mentions(this.tiles[index])),
    );
    this.frame.classList.toggle("searching", wanted.length > 0);
    fill(this.found, wanted.length > 0 && plural(lit.length, "tile"));
  }
}
