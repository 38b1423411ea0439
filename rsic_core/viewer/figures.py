"""A result as a figure of every word and step, or as an animation."""

import io
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from rsic_core.errors import InputError

if TYPE_CHECKING:
    from rsic_core.explanation import Explanation, Word

FORMATS = ("html", "gif", "png", "svg", "pdf", "json")
HOTTEST = 32  # times even attention; the scale of heat.js
_SCALE = ScalarMappable(FuncNorm((np.log1p, np.expm1), 0, HOTTEST, clip=True), colormaps["inferno"])
_OPACITY = 0.5


def export(result: Explanation, kind: str) -> bytes:
    if kind not in FORMATS:
        raise InputError(f"A result can be saved as {', '.join(FORMATS)}, not as '{kind}'.")
    if kind in ("html", "json"):
        return (result.to_html() if kind == "html" else result.to_json()).encode()
    buffer = io.BytesIO()
    if kind == "gif":
        frames, durations = zip(*_frames(result), strict=True)
        frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    else:
        step_figure(result).savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()


def step_figure(result: Explanation) -> Figure:
    """A column for each word: its own map, then its steps. Long captions wrap into bands."""
    base = _reduced(result, 168)
    columns, most = min(8, len(result.words)), max(len(word.steps) for word in result.words)
    rows = 1 + most * (most > 1)
    bands = -(-len(result.words) // columns)
    pitch_x, pitch_y = 1.06, base.height / base.width + 0.36
    width, height = max(columns, 3) * pitch_x, bands * rows * pitch_y
    figure = Figure(figsize=(1.5 * width, 1.5 * height + 0.7))
    foot = 0.7 / figure.get_figheight()
    axes = figure.add_axes((0, foot, 1, 1 - foot), xlim=(-0.03, width - 0.03), ylim=(height, 0))
    axes.set_axis_off()
    for index, word in enumerate(result.words):
        probability = f"p {word.probability:.2f}" if word.known else "unknown"
        cells = [(word.heatmap, f"{word.text}\n{probability}, on grid {word.heatmap.sum():.0%}")]
        for number, (step, heatmap) in enumerate(zip(word.steps, _step_maps(word), strict=True), 1):
            confidence = "" if step.confidence is None else f"conf. {step.confidence:.2f}, "
            cells.append((heatmap, f"step {number}: {step.guess}\n{confidence}weight {step.weight:.2f}"))
        for row, (heatmap, title) in enumerate(cells[:rows]):
            x, y = index % columns * pitch_x, (index // columns * rows + row + 1) * pitch_y
            top = y - base.height / base.width
            axes.imshow(_overlay(base, heatmap), extent=(x, x + 1, y, top), aspect="auto")
            axes.text(x + 0.5, top - 0.03, title, ha="center", size=7.5, weight="normal" if row else "bold")
    bar = figure.add_axes((0.25, foot * 0.62, 0.5, foot * 0.16))
    figure.colorbar(_SCALE, bar, orientation="horizontal", ticks=[0, 1, 4, 12, HOTTEST], label="times even attention")
    return figure


def _step_maps(word: Word) -> list[np.ndarray]:
    """At the strength that looking has in the word, so that an ignored map does not glow."""
    return [step.heatmap * (1 - word.unattended) for step in word.steps]


def _reduced(result: Explanation, side: int) -> Image.Image:
    scale = side / max(result.picture.size)
    return Image.fromarray(
        result.picture.resized(*(max(side // 8, round(length * scale)) for length in result.picture.size))
    )


def _overlay(base: Image.Image, heatmap: np.ndarray) -> Image.Image:
    levels = Image.fromarray(np.asarray(_SCALE.norm(heatmap * heatmap.size), np.float32)).resize(
        base.size, Image.Resampling.BILINEAR
    )
    return Image.blend(base, Image.fromarray(_SCALE.cmap(np.asarray(levels), bytes=True)[..., :3]), _OPACITY)


def _frames(result: Explanation) -> list[tuple[Image.Image, int]]:
    base, font, frames = _reduced(result, 384), ImageFont.load_default(17), []
    width, places, x, y = max(base.width, 384), [], 8.0, base.height + 32
    for word in result.words:
        if x + font.getlength(word.text) > width - 8:
            x, y = 8, y + 22
        places.append((x, y))
        x += font.getlength(word.text + " ")
    for word in result.words:
        count = len(word.steps)
        moments = [(heatmap, f"step {n} of {count}", 380) for n, heatmap in enumerate(_step_maps(word), 1) if count > 1]
        for heatmap, label, duration in [*moments, (word.heatmap, f"{count} step{'s' * (count != 1)}", 800)]:
            frame = Image.new("RGB", (width, y + 30), "#0e1117")
            frame.paste(_overlay(base, heatmap), ((width - base.width) // 2, 0))
            draw = ImageDraw.Draw(frame)
            split = (
                f"grid {word.heatmap.sum():.0%}, boxes {sum(word.object_weights):.0%}, no look {word.unattended:.0%}"
            )
            draw.text((8, base.height + 8), f"{label}  |  {split}", "#9aa4b5", font_size=13)
            for other, place in zip(result.words, places, strict=True):
                draw.text(place, other.text, "#fb923c" if other is word else "#e9ecf2", font)
            frames.append((frame.quantize(method=Image.Quantize.FASTOCTREE), duration))
    return frames
