// The browser's part of review/file_box.py.

import { update } from "./gradio_internals.js";

/**
 * Adds new files to those that are held, and empties the place where they were dropped.
 * @param {string} held
 * @param {{orig_name: string, path: string}[]} dropped
 */
export function take(held, dropped) {
  const files = [...JSON.parse(held), ...dropped.map(({ orig_name, path }) => ({ name: orig_name, path }))];
  const distinct = new Map(files.map((file) => [file.name + file.path, file]));
  return [JSON.stringify([...distinct.values()]), null];
}

/**
 * The button that names the files, and removes them.
 * @param {string} held
 */
export function describe(held) {
  const files = JSON.parse(held);
  const others = files.length > 2 ? `${(files.length - 1).toLocaleString("en")} more` : files[1]?.name;
  return update({ value: `${[files[0]?.name, others].filter(Boolean).join(" and ")} ✕`, visible: files.length > 0 });
}
