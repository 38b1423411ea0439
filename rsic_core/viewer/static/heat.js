// Draws attention maps on one fixed scale, in multiples of even attention. A map is never
// stretched to its own range, so a flat one looks flat and any two can be compared.

import { el } from "./dom.js";

export const HOTTEST = 32;
const INFERNO = [
  [0, 0, 4],
  [11, 7, 36],
  [33, 12, 74],
  [61, 9, 101],
  [87, 16, 110],
  [113, 25, 110],
  [138, 34, 106],
  [163, 44, 97],
  [188, 55, 84],
  [210, 70, 68],
  [228, 90, 49],
  [241, 115, 29],
  [249, 142, 9],
  [252, 172, 17],
  [249, 203, 53],
  [242, 234, 105],
  [252, 255, 164],
];
const COLOURS = Array.from({ length: 256 }, (_, index) => {
  const position = (index / 256) * (INFERNO.length - 1),
    below = Math.floor(position);
  return [...INFERNO[below].map((low, c) => low + (INFERNO[below + 1][c] - low) * (position - below)), 255];
});
const PALETTE = new Uint32Array(Uint8ClampedArray.from(COLOURS.flat()).buffer); // a pixel's four bytes in one number

/** @param {number} multiple */
export const heatLevel = (multiple) => Math.min(1, Math.log1p(multiple) / Math.log1p(HOTTEST));

/** @param {string} base64 */
export function decodeMap(base64) {
  const bytes = atob(base64);
  return new Float32Array(bytes.length / 2).map((_, cell) => {
    const bits = bytes.charCodeAt(2 * cell) | (bytes.charCodeAt(2 * cell + 1) << 8); // float16, low byte first
    const exponent = bits >> 10,
      fraction = (bits & 1023) / 1024;
    return (exponent ? (1 + fraction) * (1 << exponent) : 2 * fraction) / 32768;
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Float32Array} map
 * @param {boolean} smooth whether values are interpolated between the cells' centres, or each cell is one block
 */
export function drawMap(canvas, map, smooth) {
  const grid = Math.sqrt(map.length),
    side = smooth ? grid * Math.ceil(96 / grid) : grid;
  const levels = map.map((share) => heatLevel(share * map.length));
  const axis = Array.from({ length: side }, (_, pixel) => {
    const position = Math.max(0, Math.min(grid - 1, ((pixel + 0.5) * grid) / side - 0.5));
    return { before: Math.floor(position), after: Math.ceil(position), share: position % 1 };
  });
  const image = new ImageData(side, side);
  const pixels = new Uint32Array(image.data.buffer);
  let pixel = 0;
  for (const { before: top, after: bottom, share: down } of axis) {
    for (const { before: left, after: right, share: across } of axis) {
      const upper = levels[top * grid + left] * (1 - across) + levels[top * grid + right] * across;
      const lower = levels[bottom * grid + left] * (1 - across) + levels[bottom * grid + right] * across;
      pixels[pixel++] = PALETTE[Math.round(255 * (upper * (1 - down) + lower * down))];
    }
  }
  if (canvas.width !== side) canvas.width = canvas.height = side;
  canvas.classList.toggle("blocks", !smooth);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

export function legend() {
  const background = `linear-gradient(90deg, ${INFERNO.map((colour) => `rgb(${colour})`)})`;
  /** @type {[number, string][]} */
  const ticks = [
    [0, "0"],
    [1, "even"],
    [4, "4×"],
    [12, "12×"],
    [HOTTEST, `${HOTTEST}×+`],
  ];
  return el(
    ".legend",
    { role: "img", "aria-label": `Colour scale, from no attention to ${HOTTEST} times an even share` },
    el(".ramp", { style: { background } }),
    ticks.map(([multiple, text]) => el("span", { style: { "--at": heatLevel(multiple) } }, text)),
  );
}
