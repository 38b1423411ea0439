// Judging one item after another. Every change goes to the server at once and in order;
// the page calls it saved, and moves on, only when the server has said so.

import { fill } from "../../rsic_core/viewer/static/dom.js";
import { keepDraft, sameTexts, withDraft } from "./drafts.js";
import { Keys } from "./keys.js";
import { Sheet } from "./sheet.js";

/** @import { Html } from "./gradio.js" */
/** @import { Answer, Listing, Props, Reply } from "./review.js" */

const PAUSE_MS = 400; // in typing, after which the text is saved
const PATIENCE_MS = 3000;
const NOTHING = { key: "", annotator: "", collection: 0, settling: false, items: [] };

/** @type {PromiseWithResolvers<Reply | null> | undefined} the `move` event that is under way */
let awaited;

class Judge {
  /** @type {Listing} */
  listing = NOTHING;
  /** @type {Promise<unknown>} */
  turn = Promise.resolve();
  /** @type {number | null} the last change that the server has confirmed, so that a retried undo takes back only that */
  latest = null;
  index = 0;
  failures = 0;
  typing = 0;

  /** @param {Html<Props>} html */
  constructor(html) {
    this.trigger = html.trigger;
    this.sheet = new Sheet(html.props, this);
    this.keys = new Keys(this.sheet);
  }

  get items() {
    return this.listing.items ?? [];
  }

  /**
   * Runs after all earlier actions. If one fails, those behind it are dropped: they counted on it.
   * @param {() => Promise<unknown>} action
   */
  inTurn(action) {
    const { failures } = this;
    this.turn = this.turn
      .then(() => failures === this.failures && action())
      .catch(() => {
        this.failures++;
        this.keys.drop();
      });
    return this.turn;
  }

  /** @param {() => Promise<unknown>} action which ends on another item. Until then, clicks are meant for neither. */
  async move(action) {
    if (this.keys.held) return;
    this.keys.hold();
    await this.inTurn(action);
    if (this.sheet.node.getBoundingClientRect().top < 0) this.sheet.node.scrollIntoView();
    this.keys.release();
  }

  /**
   * Begins on another queue. What could not be saved in this one stays as a draft.
   * @param {Listing} listing
   * @param {number} [item]
   */
  start(listing, item) {
    this.inTurn(() => this.send({}));
    this.turn = this.turn
      .then(() => {
        this.keys.begin();
        this.latest = null;
        this.listing = { ...listing, items: listing.items && [...listing.items] };
        this.sheet.showNothing("");
        this.say("");
        return this.send({}, Math.max(0, this.items.indexOf(item ?? 0)));
      })
      .catch(() => this.sheet.showNothing("This queue could not be opened: reload the page."));
  }

  /** @param {string} state of the answer */
  say(state) {
    fill(this.sheet.saved, state);
  }

  /** @param {object} move */
  async ask(move) {
    const { annotator, collection, settling } = this.listing;
    awaited = Promise.withResolvers();
    this.trigger("move", { move: { annotator, collection, settling, latest: this.latest, ...move } });
    const reply = await awaited.promise;
    if (reply && !reply.refusal) {
      this.latest = reply.latest;
      return reply;
    }
    const reason = reply?.refusal ?? "The server could not do that: try again.";
    this.trigger("refused", { reason });
    throw new Error(reason);
  }

  /**
   * Saves these changes with whatever has been typed, and then opens the item at `index`, if one is given.
   * @param {Partial<Answer>} changes
   * @param {number} [index]
   */
  async send(changes, index) {
    const { sheet } = this;
    const card = sheet.item?.card;
    const answer = card && { ...card.answer, ...sheet.texts, ...changes };
    const changed = answer && (Object.keys(changes).length > 0 || !sameTexts(answer, card.answer));
    const change = changed ? { item: card.id, name: card.name, answer, replaces: card.answer } : null;
    const open = index === undefined ? undefined : this.items[index];
    const reply = change ? await this.save({ change, open }) : open ? await this.ask({ open }) : null;
    if (card && change) {
      card.answer = change.answer;
      if (changes.note !== undefined) sheet.texts = card.answer; // another annotator's answer was taken
      keepDraft(this.listing, card, sheet.texts);
      this.say(sameTexts(sheet.texts, card.answer) ? "Saved" : "Not saved yet");
      sheet.select();
    }
    if (index !== undefined) this.arrive(index, reply);
  }

  /** @param {object} move */
  async save(move) {
    const slow = setTimeout(() => this.say("Not saved yet"), PATIENCE_MS);
    this.say("Saving…");
    try {
      return await this.ask(move);
    } catch (error) {
      this.say("Not saved");
      throw error;
    } finally {
      clearTimeout(slow);
    }
  }

  /**
   * @param {number} index
   * @param {Reply | null} reply
   */
  arrive(index, reply) {
    const { sheet, items, listing } = this;
    this.index = Math.min(index, items.length);
    if (!reply?.item) return sheet.showNothing(reply?.problem ?? whyNothing(listing));
    sheet.show(reply.item, `${(index + 1).toLocaleString("en")} of ${items.length.toLocaleString("en")}`);
    sheet.texts = withDraft(listing, reply.item.card);
    if (!sameTexts(sheet.texts, reply.item.card.answer)) this.say("Not saved yet");
    sessionStorage.rsicPlace = JSON.stringify([listing.annotator, reply.item.card.id]);
    this.trigger("prepare", { item: items[index + 1] ?? items[index] });
  }

  noteTyping() {
    if (this.sheet.item) keepDraft(this.listing, this.sheet.item.card, this.sheet.texts);
    this.say("Not saved yet");
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.change(() => ({})), PAUSE_MS);
  }

  /** @param {(now: Answer) => Partial<Answer>} changes */
  change(changes) {
    const { item } = this.sheet;
    this.inTurn(async () => item && item === this.sheet.item && this.send(changes(item.card.answer)));
  }

  /** @param {Partial<Answer>} changes */
  conclude(changes) {
    const { item } = this.sheet;
    this.move(async () => item === this.sheet.item && this.send(changes, this.index + 1));
  }

  /** @param {number} by */
  step(by) {
    this.move(() => this.send({}, Math.max(0, this.index + by)));
  }

  undo() {
    this.move(async () => {
      await this.send({});
      const reply = await this.ask({ undo: true });
      const { opened, settling } = reply;
      if (settling !== this.listing.settling) this.listing = { ...this.listing, settling, items: [] };
      if (opened && !this.items.includes(opened)) this.items.splice(this.index, 0, opened);
      this.arrive(this.items.indexOf(opened ?? 0), reply);
      this.say("Undone");
    });
  }

  findSimilar() {
    if (this.sheet.item) this.trigger("similar", { item: this.sheet.item.card.id });
  }
}

/** @param {Listing} listing */
function whyNothing({ items }) {
  if (!items) return "Waiting for the picture-text model.";
  return items.length ? "That was the last item of this queue." : "No items match these filters.";
}

/** @param {Html<Props>} html */
export function mount(html) {
  const { element, props, watch } = html;
  const judge = new Judge(html);
  const [lastAnnotator, lastItem] = JSON.parse(sessionStorage.rsicPlace ?? "[]"); // before a reload
  let key = "";
  const onListing = () => {
    /** @type {Listing} */
    const listing = JSON.parse(props.listing || "null") ?? NOTHING;
    if (listing.key !== key) judge.start(listing, !key && listing.annotator === lastAnnotator ? lastItem : undefined);
    key = listing.key;
  };
  element.querySelector("#rsic")?.append(judge.sheet.node);
  judge.sheet.showNothing("");
  judge.keys.listen();
  watch("reply", () => awaited?.resolve(JSON.parse(props.reply)));
  watch("wanted", () => judge.start(JSON.parse(props.listing), JSON.parse(props.wanted)[0]));
  watch("listing", onListing);
  onListing();
}

/** The `move` event got no reply. */
export function failed() {
  awaited?.resolve(null);
}
