// The review page: who is working, on which collection, through which filters, in which view.

import { el, fill, plural, select } from "../../rsic_core/viewer/static/dom.js";
import { filterControls } from "./filters.js";
import { Judge } from "./judge.js";
import { leadView } from "./lead.js";
import { address, attempt, call, connect, download, fileButton, say, send, status, topBar, visitor } from "./shell.js";

/** @import { Child } from "../../rsic_core/viewer/static/types.js" */
/** @import { Collection, Filters, Gradio, Home, ReviewStart } from "./types.js" */

const GALLERY_PAGE = 40;

/** One collection, as one person works on it. */
class Workspace {
  /** @type {number[]} */
  ids = [];
  tab = "Judge";
  count = el("span.muted");
  body = el("div");

  /**
   * @param {ReviewPage} page
   * @param {Home} home
   * @param {Collection} collection
   */
  constructor(page, home, collection) {
    this.page = page;
    this.home = home;
    this.collection = collection;
    const key = ["rsic-filters", page.start.mode, home.name, collection.id, collection.name, collection.assigned].join(
      ":",
    );
    /** @type {Filters} */
    this.filters = JSON.parse(localStorage.getItem(key) ?? "null") ?? {
      state: "todo",
      order: "id",
      assigned: collection.assigned > 0,
    };
    this.tabs = ["Judge", "Gallery", ...(home.lead ? ["Summary"] : [])].map((name) =>
      el("button", { value: name, onclick: () => page.act("Loading…", () => this.showTab(name)) }, name),
    );
    const controls = filterControls(collection, this.filters, (filters) => {
      this.filters = filters;
      localStorage.setItem(key, JSON.stringify(filters));
      page.act("Loading…", () => this.showTab(this.tab));
    });
    this.narrowing = el(".filters", {}, controls, this.count);
    this.node = [el(".questions", {}, el(".tabs", {}, this.tabs), this.narrowing), this.body];
  }

  /**
   * @param {string} name
   * @param {number | null} sample
   */
  async showTab(name, sample = null) {
    const { collection, filters, home, page } = this;
    const ids = await call("items", { collection: collection.id, filters });
    if (filters !== this.filters) return;
    this.ids = ids;
    if (name === "Judge") return this.judge(ids);
    if (name === "Gallery") return this.gallery(0);
    const summary = await call("summary", { collection: collection.id, sample });
    this.display(
      name,
      leadView(summary, {
        collection,
        sample,
        team: page.start.mode === "public" ? null : home.team,
        reload: (chosen) => attempt("Loading…", () => this.showTab(name, chosen)),
        openItems: (items) => this.judge(items, 0, true),
      }),
    );
  }

  /** @param {number[]} ids */
  async judge(ids, index = 0, settling = false) {
    this.page.judge.collection = this.collection.id;
    await this.page.judge.start(ids, index, settling);
    this.display("Judge", this.page.judge.node);
  }

  /** @param {number} first */
  async gallery(first) {
    const cards = await call("cards", { items: this.ids.slice(first, first + GALLERY_PAGE) });
    const turns = Object.entries({ Previous: first - GALLERY_PAGE, Next: first + GALLERY_PAGE }).map(([text, to]) =>
      el(
        "button",
        { disabled: to < 0 || to >= this.ids.length, onclick: () => attempt("Loading…", () => this.gallery(to)) },
        text,
      ),
    );
    this.display("Gallery", [
      el(
        ".gallery",
        {},
        cards.map((card, index) =>
          el(
            "button.card",
            { onclick: () => this.judge(this.ids, first + index) },
            card.thumbnail && el("img", { src: card.thumbnail, alt: "" }),
            el("span", {}, card.caption),
            el(
              "span.muted",
              {},
              [card.name, card.answer.verdict, card.score !== null && `CIDEr ${card.score.toFixed(2)}`]
                .filter(Boolean)
                .join(" · "),
            ),
          ),
        ),
      ),
      el(".line", {}, turns, cards.length > 0 && `${first + 1} to ${first + cards.length}`),
    ]);
  }

  /**
   * @param {string} name
   * @param {Child} content
   */
  display(name, content) {
    this.tab = name;
    for (const button of this.tabs) button.setAttribute("aria-pressed", String(button.value === name));
    this.narrowing.hidden = name === "Summary";
    fill(this.count, plural(this.ids.length, "item"));
    fill(this.body, content);
  }
}

class ReviewPage {
  header = el("div");
  main = el("div");

  /** @param {ReviewStart} start */
  constructor(start) {
    this.start = start;
    this.judge = new Judge(start);
  }

  /**
   * @param {string} message
   * @param {() => unknown} work which starts when all that was typed is saved
   */
  act(message, work) {
    return attempt(message, async () => {
      await this.judge.flush();
      await work();
    });
  }

  /** @param {number} [wanted] a collection */
  async enter(wanted) {
    const home = await call("home");
    const collection = home.collections.find(({ id }) => id === wanted) ?? home.collections.at(0);
    const erased = this.start.mode === "public" && !collection && localStorage.rsicTriedOut;
    if (this.start.mode === "public") localStorage.rsicTriedOut = collection ? "yes" : "";
    visitor.name = home.name;
    this.drawHeader(home, collection);
    if (!collection) {
      return void fill(
        this.main,
        el(
          ".empty",
          {},
          el("h2", {}, "Nothing to review yet"),
          erased &&
            el(
              "p.caution",
              {},
              "Your earlier try-out has been erased: it was idle for an hour, or the server restarted.",
            ),
          el(
            "p",
            {},
            "Upload pictures or a zip, with references in a CSV if you have them, or start the app with --runs to open an evaluation.",
          ),
          el("button.primary", { onclick: () => this.add([]) }, "Try it on the examples"),
        ),
      );
    }
    const workspace = new Workspace(this, home, collection);
    await workspace.showTab("Judge");
    fill(this.main, workspace.node);
    return workspace;
  }

  /** On the pictures that a report's link names, if it is one. */
  async begin() {
    const link = new URLSearchParams(location.hash.slice(1));
    const lines = link.get("lines")?.split(",").map(Number);
    if (!lines) return this.enter();
    const [collection, ids] = await call("locate", { run: link.get("run"), lines });
    const workspace = await this.enter(collection);
    if (!workspace) return;
    workspace.ids = ids;
    await workspace.judge(ids);
  }

  /** @param {File[]} files */
  add(files) {
    return this.act("Uploading…", async () => {
      const paths = [];
      for (const file of files) paths.push(await send(file));
      const key = await call("begin_upload", { files: paths });
      let step = await call("continue_upload", { key });
      while (step.done < step.total) {
        say(`Explaining ${step.done} of ${plural(step.total, "picture")}…`);
        step = await call("continue_upload", { key });
      }
      if (step.collection) await this.enter(step.collection);
      const more = step.problems.length > 5 ? ` And ${step.problems.length - 5} more.` : "";
      say(step.problems.slice(0, 5).join(" ") + more, "error");
    });
  }

  /**
   * @param {Home} home
   * @param {Collection} [collection]
   */
  drawHeader(home, collection) {
    const who = {
      local: () =>
        el("button.link", { title: "Change the name", onclick: () => this.act("", () => this.askName()) }, home.name),
      team: () => [home.name, el("a", { href: address("logout?all_session=false") }, "log out")],
      public: () => el("span.caution", {}, "A private try-out: it is erased when idle for an hour. Export to keep it."),
    }[this.start.mode];
    const choices = home.collections.map(({ id, name, size, assigned }) => [
      id,
      `${name} (${size}${assigned ? `; ${assigned} shared out to you` : ""})`,
    ]);
    fill(
      this.header,
      topBar(
        "Review",
        fileButton("Upload pictures or a zip", true, (files) => this.add(files)),
        collection &&
          select("Collection", choices, collection.id, (id) => this.act("Loading…", () => this.enter(Number(id)))),
        collection &&
          home.lead &&
          el("button", { onclick: () => this.act("Exporting…", () => exportZip(collection.id)) }, "Export"),
        el("span.grow"),
        who(),
      ),
    );
  }

  askName() {
    const name = el("input", { required: true, maxlength: 60, "aria-label": "Your name", placeholder: "Your name" });
    const form = el(
      "form.empty",
      {},
      el("h2", {}, "Who is reviewing?"),
      el(".line", {}, name, el("button.primary", {}, "Start")),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      localStorage.rsicName = visitor.name = name.value;
      attempt("Loading…", () => this.begin());
    };
    fill(this.header, topBar("Review"));
    fill(this.main, form);
    name.focus();
  }
}

/** @param {number} collection */
async function exportZip(collection) {
  const chunks = [];
  /** @type {object | null} */
  let next = {};
  while (next) {
    /** @type {{chunk: string, next: object | null}} */
    const part = await call("export_reviews", { collection, ...next });
    chunks.push(part.chunk);
    next = part.next;
  }
  download("reviews.zip", chunks);
}

/** @type {(gradio: Gradio, start: ReviewStart) => void} */
export function mount(gradio, start) {
  const root = connect(gradio, start.upload_bytes);
  const page = new ReviewPage(start);
  root.classList.add("review");
  fill(root, page.header, status, page.main);
  if (start.mode === "local") visitor.name = localStorage.rsicName?.trim() ?? "";
  if (start.mode === "local" && !visitor.name) page.askName();
  else attempt("Loading…", () => page.begin());
}
