// All that the scripts assume of Gradio beyond its manual. tests/app/test_gradio_internals.py fails if it changes.

/** @import { Html } from "./gradio.js" */

/**
 * `gr.update`, for an event that runs in the browser.
 * @param {Record<string, unknown>} props
 */
export const update = (props) => ({ ...props, __type__: "update" });

/**
 * `gr.Error`, without a call to the server.
 * @param {Html<unknown>} component
 * @param {string} message
 */
export function showError(component, message) {
  const escaped = Object.assign(document.createElement("p"), { textContent: message }).innerHTML;
  /** @type {(event: string, message: unknown) => void} */ (component.trigger)("error", escaped);
}

/**
 * `gr.UploadButton` has no event until a file has arrived, and never gives the file itself.
 * @param {(file: File) => void} chosen
 */
export function onFileChosen(chosen) {
  /** @param {Event} event */
  const listen = ({ target }) => target instanceof HTMLInputElement && target.files?.[0] && chosen(target.files[0]);
  document.addEventListener("change", listen, { capture: true });
}
