// The explain page. `wanted` is the one record of what is being asked: changes add up in it, and the latest answer wins.

import { el, fill } from "../../rsic_core/viewer/static/dom.js";
import { Viewer } from "../../rsic_core/viewer/static/viewer.js";
import { Controls } from "./controls.js";
import { SceneView } from "./scene.js";
import { attempt, call, connect, download, fileButton, send, status, topBar } from "./shell.js";

/** @import { Asker } from "../../rsic_core/viewer/static/types.js" */
/** @import { Choice, ExplainStart, Explained, Gradio, Question, Request } from "./types.js" */

class ExplainPage {
  viewerNode = el("div");
  sceneNode = el("div");
  announcement = el("p.unseen", { "aria-live": "polite" });
  viewer = new Viewer(this.viewerNode);
  /** @type {{view: SceneView, request: Request, answer: Explained} | null} */
  scene = null;
  /** @type {Choice | null} a file that could not be opened as it is, which other bands or tiles may mend */
  refused = null;
  /** @type {Promise<string> | null} the path of a file that is on its way */
  upload = null;

  /** @type {Asker} */
  asker = {
    cover: (box) => this.ask({ covered: [...(this.wanted.question.covered ?? []), box] }),
    give: (object, given) => this.give(object, given),
    continueFrom: (words) => this.ask({ prefix: words.join(" "), text: null }),
    measureEffects: () => this.ask({ effects: true }),
  };

  /** @param {ExplainStart} start */
  constructor(start) {
    /** @type {Request} */
    this.wanted = { choice: { file: start.file, model: start.models[0], detector: start.detectors[0] }, question: {} };
    this.shown = this.wanted;
    this.answer = start.answer;
    this.controls = new Controls(start, {
      ask: (change) => this.ask(change),
      choose: (change) => this.choose(change),
      open: (file) => this.open(file),
      reset: () => this.request({ choice: { ...this.wanted.choice }, question: {} }),
      backToScene: () => history.back(),
      save: (kind) => attempt("Exporting…", () => this.save(kind)),
    });
  }

  /**
   * Nothing that is shown changes until the server has answered.
   * @param {Request} request
   */
  request(request, message = "Explaining…") {
    const { shown, upload } = this;
    const asked = request.choice === shown.choice && !request.question.text && !shown.question.text;
    const before = asked ? this.answer.results.map((data) => data.words.map((word) => word.text)) : [];
    this.wanted = request;
    this.refused = null;
    return attempt(message, async () => {
      const stopWatching = watchFirstUse();
      let { choice } = request;
      try {
        if (upload) choice = { ...choice, file: await upload };
        const answer = await call("explain", { choice, question: request.question, before });
        if (this.wanted === request) this.show({ ...request, choice }, answer);
      } catch (error) {
        if (this.wanted !== request) return;
        [this.wanted, this.upload] = [this.shown, null];
        this.refused = choice.file && choice.file !== this.shown.choice.file ? choice : null;
        this.showControls();
        if (this.answer.results.length) this.load(true);
        throw error;
      } finally {
        stopWatching();
      }
    });
  }

  /** @param {Question} change */
  ask(change) {
    return this.request({ ...this.wanted, question: { ...this.wanted.question, ...change } });
  }

  /** @param {Partial<Choice>} change */
  choose(change) {
    const { choice, question } = this.wanted;
    const onPixels = "bands" in change || "tile_size" in change;
    if (this.refused && onPixels)
      return this.request({ choice: { ...this.refused, ...change }, question: searchOf(question) });
    const rescan = choice.scene && (onPixels || "detector" in change); // a tile's boxes come from its scene's scan
    const kept = { ...(rescan ? searchOf(question) : question), ...("model" in change && { wording: null }) };
    return this.request(
      { choice: { ...choice, ...change, ...(rescan && { scene: null }) }, question: kept },
      "Loading…",
    );
  }

  /** @param {string | File} file */
  open(file) {
    const named = typeof file === "string";
    const choice = { ...this.wanted.choice, file: named ? file : "", bands: null, tile_size: null, scene: null };
    this.upload = named ? null : send(file);
    return this.request(
      { choice, question: searchOf(this.wanted.question) },
      named ? undefined : `Reading ${file.name}…`,
    );
  }

  /**
   * A withheld object is known by its box, which outlasts a cover or another detector.
   * @param {number} object
   * @param {boolean} given
   */
  give(object, given) {
    const { box } = this.answer.results[0].objects[object];
    const earlier =
      this.shown.question.hidden?.filter((_, index) => this.answer.hidden_objects[index] === object) ?? [];
    const others = (this.wanted.question.hidden ?? []).filter((hidden) => hidden !== box && !earlier.includes(hidden));
    return this.ask({ hidden: given ? others : [...others, box] });
  }

  /** @param {number} tile */
  openTile(tile) {
    if (!this.scene || this.upload || this.wanted.choice.file !== this.shown.choice.file) return;
    const { choice, question } = this.wanted;
    this.request({ choice: { ...choice, scene: this.scene.view.scene.key, tile }, question: searchOf(question) });
  }

  /**
   * @param {Request} request
   * @param {Explained} answer
   */
  show(request, answer) {
    const samePicture = request.choice === this.shown.choice && this.viewer.panels.length > 0;
    if (request.choice.scene && !this.shown.choice.scene) history.pushState({ tile: true }, "");
    [this.wanted, this.shown, this.answer, this.upload] = [request, request, answer, null];
    if (!request.choice.scene && answer !== this.scene?.answer) {
      this.scene?.view.stop();
      this.scene = answer.scene && {
        view: new SceneView(answer.scene, (tile) => this.openTile(tile)),
        request,
        answer,
      };
      fill(this.sceneNode, this.scene?.view.node);
      this.scene?.view.run();
    }
    fill(
      this.announcement,
      answer.results
        .flatMap((data) => [...data.cautions, `${data.typed ? "Your sentence" : "Caption"}: ${data.caption}.`])
        .join(" "),
    );
    this.viewerNode.hidden = !answer.results.length;
    this.sceneNode.hidden = !answer.scene;
    if (answer.scene) this.viewer.play(false);
    else this.load(samePicture);
    this.showControls();
  }

  /**
   * With `inPlace`, the word, the focus and the list's scroll stay where they are.
   * @param {boolean} inPlace
   */
  load(inPlace) {
    const { viewer, viewerNode } = this;
    const focused = viewerNode.contains(document.activeElement) && document.activeElement?.getAttribute("aria-label");
    const scrolled = viewer.panels.map((panel) => panel.boxes.table.scrollTop);
    viewer.load(this.answer.results, { ask: this.asker, ...(inPlace && { word: viewer.word, play: viewer.playing }) });
    if (!inPlace) return;
    for (const [index, panel] of viewer.panels.entries()) panel.boxes.table.scrollTop = scrolled[index] ?? 0;
    const again = focused && viewerNode.querySelector(`[aria-label="${CSS.escape(focused)}"]`);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }

  showControls() {
    this.controls.show(this.shown, this.answer, Boolean(this.refused));
  }

  leaveTile() {
    if (this.scene && this.shown.choice.scene) this.show(this.scene.request, this.scene.answer);
  }

  /**
   * What is on screen: with two models, a file for each.
   * @param {string} kind
   */
  async save(kind) {
    const [{ choice, question }, { scene, results }] = [this.shown, this.answer];
    /** @param {{file: string}} data */
    const stem = ({ file }) => file.replace(/\.\w+$/, "");
    if (scene) {
      if (!this.scene?.view.finished) throw new Error("A scene can be exported when every tile is done.");
      return download(`${stem(scene)}.${kind}`, [await call("export_scene", { key: scene.key, kind })]);
    }
    for (const [side, data] of results.entries()) {
      const name = [stem(data), results.length > 1 && data.model.name, kind].filter(Boolean).join(".");
      download(name, [await call("export", { choice, question, side, kind })]);
    }
  }
}

/** @type {(question: Question) => Question} the part that does not belong to one picture */
const searchOf = ({ beam_size, max_steps, epsilon, wording, effects }) => ({
  beam_size,
  max_steps,
  epsilon,
  wording,
  effects,
});

// A model's first use downloads and prepares it. While a request is slow, the status line shows how far that is.
function watchFirstUse() {
  const detail = el("span.line");
  const timer = setInterval(async () => {
    const work = (await call("under_way").catch(() => [])).at(-1);
    if (!work) return fill(detail);
    const { label, done, total } = work;
    fill(
      detail,
      label,
      total ? `: ${Math.round(done / 1e6)} of ${Math.round(total / 1e6)} MB` : "",
      el("progress", { "aria-label": label, max: total, value: total && done }),
    );
  }, 700);
  status.append(detail);
  return () => {
    clearInterval(timer);
    detail.remove();
  };
}

/** @type {(gradio: Gradio, start: ExplainStart) => void} */
export function mount(gradio, start) {
  const root = connect(gradio, start.upload_bytes);
  const page = new ExplainPage(start);
  /** @param {ArrayLike<File>} [files] */
  const take = (files) => void (files?.[0] && page.open(files[0]));
  fill(
    root,
    topBar("Explain", fileButton("Upload or paste", false, take), page.controls.top),
    page.controls.bar,
    status,
    page.announcement,
    page.viewerNode,
    page.sceneNode,
  );
  document.addEventListener("paste", (event) => take(event.clipboardData?.files));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    take(event.dataTransfer?.files);
  });
  addEventListener("popstate", () => page.leaveTile());
  page.show(page.wanted, start.answer);
}
