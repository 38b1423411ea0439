// Files that are chosen, pasted or dropped. Only the latest counts, however long each takes to arrive.

import { onFileChosen, showError } from "./gradio_internals.js";

/** @import { Html } from "./gradio.js" */

export class Uploads {
  /** @type {File | null} */
  underWay = null;
  /** @type {Map<string, File>} by path, to send one again if the server loses it */
  sent = new Map();

  /**
   * @param {Html<unknown>} component
   * @param {number} limit in bytes
   * @param {{open(path: string): void, showStatus(): void}} page
   */
  constructor(component, limit, page) {
    this.component = component;
    this.limit = limit;
    this.page = page;
  }

  listen() {
    onFileChosen((file) => this.expect(file.size > this.limit ? null : file));
    document.addEventListener("paste", (event) => this.send(event.clipboardData?.files[0]));
    document.addEventListener("dragover", (event) => event.preventDefault());
    document.addEventListener("drop", (event) => {
      event.preventDefault();
      this.send(event.dataTransfer?.files[0]);
    });
  }

  /** @param {File | null} file */
  expect(file) {
    this.underWay = file;
    this.page.showStatus();
  }

  /** @param {File} [file] */
  async send(file) {
    if (!file) return;
    if (file.size > this.limit)
      return showError(this.component, `${file.name} is larger than this server's limit of ${this.limit / 1e6} MB.`);
    this.expect(file);
    const arrived = await this.component.upload(file).catch(() => null); // Gradio shows the error
    if (file !== this.underWay) return;
    if (arrived) this.take(arrived.path, file);
    else this.expect(null);
  }

  /** @param {{path: string, orig_name: string, size: number}} arrived from the upload button */
  arrived({ path, orig_name, size }) {
    const file = this.underWay;
    if (file?.name === orig_name && file.size === size) this.take(path, file);
  }

  /** @type {(path: string, file: File) => void} */
  take(path, file) {
    this.sent.set(path, file);
    this.page.open(path);
  }

  /** @param {string} path of a lost upload. After a reload the page no longer has its file, and asks for it. */
  sendAgain(path) {
    if (this.sent.has(path)) this.send(this.sent.get(path));
    else document.getElementById("upload")?.click();
  }
}
