// How changes add up in a question.

/** @import { Box } from "../../rsic_core/viewer/static/types.js" */
/** @import { Question } from "./explain.js" */

/** @type {(a: unknown, b: unknown) => boolean} */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {(a: Question, b: Question, fields: string[]) => boolean} */
export const agree = (a, b, fields) => fields.every((field) => same(a[field], b[field]));

/** The fields that say which ground is in view. Covers, boxes and words belong to that ground. */
export const PLACE = ["file", "tile_size", "whole", "tile"];

/** @type {(boxes: Box[], ...gone: (Box | null)[]) => Box[]} */
export const without = (boxes, ...gone) => boxes.filter((box) => !gone.some((other) => same(box, other)));

/**
 * A change also ends the parts that it makes meaningless, and no others.
 * @param {Question} question
 * @param {Partial<Question>} change
 * @returns {Question}
 */
export function changed(question, change) {
  /** @param {string[]} fields */
  const alters = (...fields) => fields.some((field) => field in change && !same(change[field], question[field]));
  return {
    ...question,
    ...(alters(...PLACE) && { tile: null, text: "", prefix: "", covered: [], hidden: [] }),
    ...(alters("file") && { bands: "", tile_size: null, whole: null }),
    ...(change.text && { prefix: "" }),
    ...(change.prefix && { text: "" }),
    ...change,
  };
}

/** @param {string} file an example's name or an upload's path */
export const nameOf = (file) => file.replace(/.*[\\/]/, "");
