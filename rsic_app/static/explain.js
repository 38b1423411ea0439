// The explain page. `wanted` is the one record of what is being asked: changes add up in it, and the latest answer wins.
// It is kept in the browser's history too, so Back leaves a tile, and a reload asks it again.

import { comesFrom, el, fill } from "../../rsic_core/viewer/static/dom.js";
import { Viewer } from "../../rsic_core/viewer/static/viewer.js";
import { Controls } from "./controls.js";
import { showError } from "./gradio_internals.js";
import { InForce } from "./in_force.js";
import { agree, changed, nameOf, PLACE, same, without } from "./question.js";
import { SceneView } from "./scene.js";
import { Uploads } from "./uploads.js";

/** @import { Asker, Child } from "../../rsic_core/viewer/static/types.js" */
/** @import { Answer, Part, Props, Question, Reply, Scanned, Start } from "./explain.js" */
/** @import { Html } from "./gradio.js" */

const SLOW_MS = 700;
const NO_ANSWER = "The server gave no answer: try again, or reload the page, which keeps your question.";
const WIDE = "(min-width: 1000px)"; // as in explain.css

class ExplainPage {
  viewerNode = el("div");
  sceneNode = el("div");
  notice = el(".notice.caution", { role: "alert" });
  announcement = el("p.unseen", { "aria-live": "polite" });
  viewer = new Viewer(this.viewerNode);
  inForce = new InForce(this);
  asked = 0; // the number of the latest question
  settled = 0; // and of the latest that was answered or has failed
  unanswered = 0;
  scans = 0;
  returning = false;
  /** @type {Reply<Answer> | null} the latest answer that a later question overtook, in case that one fails */
  overtaken = null;
  /** @type {SceneView | null} */
  scene = null;
  /** @type {Question | null} one whose upload the server no longer has */
  lost = null;

  /** @type {Asker} */
  asker = {
    cover: (box) => this.changeShown({ covered: [...without(this.wanted.covered, box), box] }),
    give: (object, given) => this.give(object, given),
    continueFrom: (words) => this.changeShown({ prefix: words.join(" ") }),
    measureEffects: () => this.change({ effects: true }),
  };

  /** @param {Html<Props>} component */
  constructor(component) {
    /** @type {Start} */
    this.start = JSON.parse(component.props.start);
    this.component = component;
    this.shown = this.start.answer;
    this.wanted = this.shown.question;
    this.beforeRefusal = this.wanted;
    this.controls = new Controls(this.start.controls, this);
    this.uploads = new Uploads(component, this.start.upload_bytes, this);
  }

  get busy() {
    return this.settled < this.asked && !same(this.wanted, this.shown.question);
  }

  /** Whether another picture is on its way, so that the one on screen takes no more questions. */
  get leaving() {
    return !agree(this.wanted, this.shown.question, PLACE);
  }

  /** @type {(field: string, value: unknown) => void} */
  set(field, value) {
    this.change({ [field]: value });
  }

  /** @param {Partial<Question>} change */
  change(change) {
    const question = changed(this.wanted, change);
    if (same(question, this.wanted)) return this.component.trigger("show");
    if (question.tile !== null && this.wanted.tile === null) history.pushState(null, "");
    this.ask(question);
  }

  /** @param {Partial<Question>} change */
  changeShown(change) {
    if (!this.leaving) this.change(change);
  }

  /** @param {string} file an example's name or an upload's path */
  open(file) {
    const again = this.lost && nameOf(this.lost.file) === nameOf(file) && { ...this.lost, file };
    this.uploads.underWay = null;
    this.ask(again || changed(this.wanted, { file, tile: null }));
  }

  /**
   * A withheld object is known by its box, which outlasts a cover or another detector.
   * @type {(object: number, given: boolean) => void}
   */
  give(object, given) {
    const { question, facts, results } = this.shown;
    const { box } = results[0].objects[object];
    const earlier = question.hidden.filter((_, index) => facts.hidden_objects[index] === object);
    const others = without(this.wanted.hidden, box, ...earlier);
    this.changeShown({ hidden: given ? others : [...others, box] });
  }

  /** @param {Part} part */
  remove({ field, box }) {
    if (field === "tile") this.leaveTile();
    else if (field === "covered" || field === "hidden") this.changeShown({ [field]: without(this.wanted[field], box) });
    else this.set(field, this.start.answer.question[field]);
  }

  reset() {
    const { file, tile, tile_size, whole } = this.wanted;
    this.change({ ...this.start.answer.question, file, ...(tile !== null && { tile, tile_size, whole }) });
  }

  /** By way of Back, so that the tile leaves no entry in the history. */
  leaveTile() {
    if (this.leaving || this.returning) return;
    this.returning = true;
    history.back();
  }

  /** @param {Question | undefined} question the one that Back or Forward leads to */
  revisit(question) {
    const { returning, wanted } = this;
    this.returning = false;
    if (returning) this.ask(changed(wanted, { tile: null }));
    else if (question && agree(question, wanted, ["file", "tile_size", "whole"]))
      this.ask(changed(wanted, { tile: question.tile }));
    else if (question) this.ask(question);
  }

  /** @param {Question} question */
  ask(question) {
    const { question: last, facts, refusal } = this.shown;
    const comparable =
      agree(question, last, [...PLACE, "model", "other_model", "effects"]) && !question.text && !last.text;
    this.wanted = question;
    history.replaceState({ question }, "");
    this.unanswered += 1;
    this.component.trigger("ask", {
      number: ++this.asked,
      question,
      before: comparable && !same(question, last) ? facts.words : [],
      new_file: Boolean(refusal) || question.file !== last.file,
    });
    this.showStatus();
    this.watchLoading(this.asked);
  }

  /** @param {number} number */
  watchLoading(number) {
    setTimeout(() => {
      if (number !== this.asked || this.settled === number) return;
      this.component.trigger("wait");
      this.watchLoading(number);
    }, SLOW_MS);
  }

  /** @param {Reply<Answer>} reply */
  receive(reply) {
    const { number, value, error = "", lost } = reply;
    if (number !== this.asked) {
      if (value && number > (this.overtaken?.number ?? this.settled)) this.overtaken = reply;
    } else if (value) this.settle(value);
    else if (lost) this.settle(this.shown, error);
    else this.undo(error);
    this.closeRequest();
  }

  /** Gradio does not say which request has failed: the latest has, once none is left that could answer it. */
  closeRequest() {
    this.unanswered -= 1;
    if (!this.unanswered && this.settled < this.asked) this.undo(NO_ANSWER);
  }

  /** @param {string} reason why the latest question has no answer */
  undo(reason) {
    const answer = this.overtaken?.value ?? this.shown;
    if (this.wanted.text && this.wanted.text !== answer.question.text) this.controls.keep("text");
    showError(this.component, reason);
    this.settle(answer);
  }

  /** @type {(answer: Answer, lost?: string) => void} */
  settle(answer, lost) {
    const [last, wanted] = [this.shown, this.wanted];
    [this.settled, this.overtaken, this.lost] = [this.asked, null, lost ? wanted : null];
    if (!last.refusal) this.beforeRefusal = last.question;
    [this.shown, this.wanted] = [answer, answer.question];
    history.replaceState({ question: this.lost ?? this.wanted }, "");
    // An answer that only confirms the one on screen leaves it playing. A failure redraws it, to undo any ticks.
    if (!same(wanted, last.question) || !same(answer.results, last.results) || answer.refusal !== last.refusal)
      this.show(last.results.length > 0 && agree(answer.question, last.question, PLACE));
    else if (answer.scene) this.showScene();
    this.showNotice(lost);
    this.showStatus();
  }

  /** @param {boolean} inPlace whether the picture is the same, so that the word, focus and scroll stay */
  show(inPlace) {
    const { question, results, scene } = this.shown;
    this.showScene();
    this.viewerNode.hidden = !results.length;
    this.sceneNode.hidden = !scene;
    if (!results.length) this.viewer.play(false);
    else if (inPlace) this.viewer.update(results);
    else this.viewer.load(results, { ask: this.asker });
    const said = results.flatMap(({ cautions, typed, caption }) => [
      ...cautions,
      `${typed ? "Your sentence" : question.prefix ? "Continued from your words" : "Caption"}: ${caption}.`,
    ]);
    fill(this.announcement, said.join(" "));
    this.inForce.show(this.shown);
    this.component.props.value = JSON.stringify(question);
    this.component.trigger("show");
  }

  /** A scene goes on being described while one of its tiles is open. */
  showScene() {
    const { question, scene } = this.shown;
    if (scene ? scene.key === this.scene?.scene.key : question.tile !== null) return;
    this.scene?.stop();
    this.scene =
      scene &&
      new SceneView(scene, {
        openTile: (tile) => this.changeShown({ tile }),
        scan: (have) => this.component.trigger("scan", { number: ++this.scans, question, have }),
      });
    fill(this.sceneNode, this.scene?.node);
    this.scene?.run();
  }

  /** @param {Reply<Scanned>} reply */
  receiveTiles({ number, value, error, lost }) {
    if (number !== this.scans) return;
    if (value) this.scene?.take(value);
    else this.scanFailed(error, lost);
  }

  scanFailed(reason = NO_ANSWER, lost = false) {
    this.scene?.fail();
    if (lost) this.checkUpload();
    else showError(this.component, reason);
  }

  /** Asking again is what offers to open a lost upload. */
  checkUpload() {
    if (this.settled === this.asked && !this.lost) this.ask(this.wanted);
  }

  /** @param {string} [lostMessage] */
  showNotice(lostMessage) {
    const { lost, beforeRefusal } = this;
    const { refusal } = this.shown;
    /** @type {(text: string, onclick: () => void) => Child} */
    const button = (text, onclick) => el("button", { onclick }, text);
    if (lost)
      fill(
        this.notice,
        lostMessage,
        button("Open it again", () => this.uploads.sendAgain(lost.file)),
      );
    else if (refusal)
      fill(
        this.notice,
        `${refusal} Its bands and tiles can be set under “Models and search”.`,
        button(`Back to ${nameOf(beforeRefusal.file)}`, () => this.ask(beforeRefusal)),
      );
    else fill(this.notice);
  }

  showStatus() {
    const { underWay } = this.uploads;
    const cancel = el("button.link", { onclick: () => this.uploads.expect(null) }, "cancel");
    fill(this.inForce.status, underWay ? [`Uploading ${underWay.name}… `, cancel] : this.busy && "Explaining…");
    if (this.leaving && this.viewer.playing) this.viewer.play(false); // on two cores, drawing would delay the answer
    for (const node of [this.viewerNode, this.sceneNode]) {
      node.ariaBusy = String(this.busy);
      node.inert = this.leaving;
    }
  }
}

/**
 * Returns a function that waits until the pointer is let go.
 * @param {HTMLElement} node
 */
function watchPresses(node) {
  let press = Promise.withResolvers();
  press.resolve(null);
  node.onpointerdown = (event) => {
    press.resolve(null);
    if (!event.button && !comesFrom(event, "select")) press = Promise.withResolvers(); // a menu keeps its release
  };
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => setTimeout(press.resolve));
  return () => press.promise;
}

/** @type {PromiseWithResolvers<ExplainPage>} */
const mounting = Promise.withResolvers();
/** For a control that is used before the viewer has loaded. */
export const mounted = mounting.promise;

/** @param {Html<Props>} component */
export function mount(component) {
  const { element, props, trigger, watch } = component;
  const page = new ExplainPage(component);
  const root = /** @type {HTMLElement} */ (element.querySelector("#rsic"));
  fill(root, page.inForce.node, page.notice, page.announcement, page.viewerNode, page.sceneNode);
  Object.assign(globalThis, { explainPage: page }); // for the events of explain.py
  mounting.resolve(page);
  const released = watchPresses(page.viewerNode);
  watch("reply", async () => {
    const reply = JSON.parse(props.reply);
    await released(); // a redraw would end the click or drag that is under way
    page.receive(reply);
  });
  watch("scanned", () => page.receiveTiles(JSON.parse(props.scanned)));
  addEventListener("popstate", ({ state }) => page.revisit(state?.question));
  page.uploads.listen();
  page.show(false);
  if (matchMedia(WIDE).matches) trigger("widen");
  const question = history.state?.question ?? page.wanted;
  if (page.start.saved || !same(question, page.wanted)) page.ask(question);
}
