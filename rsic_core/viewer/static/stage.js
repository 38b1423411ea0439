// The picture, and clicks and drags on it.

import { dress, el, placed } from "./dom.js";

/** @import { Box, Child, Picture, Size } from "./types.js" */

/** @type {(data: Picture, ...layers: Child[]) => HTMLElement} */
export function pictureFrame(data, ...layers) {
  return el(
    ".frame",
    { style: { "--aspect": data.width / data.height } },
    el("img", { src: data.picture, alt: data.caption ?? data.file, draggable: "false" }),
    layers,
  );
}

/**
 * Positions are in the picture's own pixels.
 * @param {HTMLElement} frame
 * @param {Size} size
 * @param {(x: number, y: number, object?: number) => void} click
 * @param {(box: Box) => void} [drag]
 */
export function watchPointer(frame, size, click, drag) {
  const band = el(".band");
  /** @param {number} share */
  const within = (share) => Math.max(0, Math.min(1, share));
  /** @param {PointerEvent} event */
  const point = (event) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return [within((event.clientX - left) / width) * size.width, within((event.clientY - top) / height) * size.height];
  };
  frame.onpointerdown = (down) => {
    if (down.button) return;
    const [x, y] = point(down);
    const object = down.target instanceof SVGElement ? down.target.dataset.object : undefined;
    /** @type {Box | null} */
    let box = null;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => {
      if (!drag || Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 8) return;
      const [x1, y1] = point(move);
      box = [Math.min(x, x1), Math.min(y, y1), Math.max(x, x1), Math.max(y, y1)];
      frame.append(dress(band, { style: placed(box, size) }));
    };
    frame.onpointerup = frame.onpointercancel = (up) => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      band.remove();
      if (up.type !== "pointerup") return;
      if (box) drag?.(box);
      else click(x, y, object === undefined ? undefined : Number(object));
    };
  };
}
