"""A result as a figure of every word and step, or as an animation."""

import io
from collections.abc import Iterator
from textwrap import fill

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from rsic_core.records import CaptionRecord
from rsic_core.words import Word

HOTTEST = 32  # times even attention; the scale of heat.js
_SCALE = ScalarMappable(FuncNorm((np.log1p, np.expm1), 0, HOTTEST, clip=True), colormaps["inferno"])
_OPACITY = 0.5


def drawn(result: CaptionRecord, kind: str) -> bytes:
    buffer = io.BytesIO()
    if kind == "gif":
        frames, durations = zip(*_frames(result), strict=True)
        frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    else:
        with rc_context({"pdf.fonttype": 42}):  # TrueType, which publishers ask for
            step_figure(result).savefig(buffer, format=kind, dpi=110, bbox_inches="tight")
    return buffer.getvalue()


def step_figure(result: CaptionRecord) -> Figure:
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
    axes.set_title(_heading(result), size=9, loc="left", parse_math=False)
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


def _reduced(result: CaptionRecord, side: int) -> Image.Image:
    scale = side / max(result.picture.size)
    size = (max(side // 8, round(length * scale)) for length in result.picture.size)
    return Image.fromarray(result.picture.resized(*size))


def _overlay(base: Image.Image, heatmap: np.ndarray) -> Image.Image:
    cells = Image.fromarray(np.asarray(_SCALE.norm(heatmap * heatmap.size), np.float32))
    levels = cells.resize(base.size, Image.Resampling.BILINEAR)
    return Image.blend(base, Image.fromarray(_SCALE.cmap(np.asarray(levels), bytes=True)[..., :3]), _OPACITY)


def _heading(result: CaptionRecord) -> str:
    given = " ".join(word.text for word in result.words if word.given)
    whose = "a typed sentence" if result.typed else f"continuing “{given}”" if given else "its own caption"
    return "\n".join(fill(line, 56) for line in (f"Model {result.model.name}, {whose}", *result.cautions))


def _frames(result: CaptionRecord) -> Iterator[tuple[Image.Image, int]]:
    font, small = (ImageFont.truetype(findfont("DejaVu Sans"), size) for size in (16, 12))
    base, heading = _reduced(result, 384), _heading(result)
    width, places, x, y = max(base.width, 384), [], 8.0, base.height + 32
    for word in result.words:
        if x + font.getlength(word.text) > width - 8:
            x, y = 8, y + 22
        places.append((x, y))
        x += font.getlength(word.text + " ")
    for word in result.words:
        count = len(word.steps)
        moments = [(heat, f"step {n} of {count}", 380) for n, heat in enumerate(_step_maps(word), 1) if count > 1]
        for heatmap, label, duration in [*moments, (word.heatmap, f"{count} step{'s' * (count != 1)}", 800)]:
            frame = Image.new("RGB", (width, y + 46 + 16 * heading.count("\n")), "#0e1117")
            frame.paste(_overlay(base, heatmap), ((width - base.width) // 2, 0))
            draw, on_boxes = ImageDraw.Draw(frame), max(0, 1 - heatmap.sum() - word.unattended)
            split = f"grid {heatmap.sum():.0%}, boxes {on_boxes:.0%}, no look {word.unattended:.0%}"
            draw.text((8, base.height + 8), f"{label}  |  {split}", "#9aa4b5", small)
            draw.text((8, y + 26), heading, "#9aa4b5", small)
            for other, place in zip(result.words, places, strict=True):
                draw.text(place, other.text, "#fb923c" if other is word else "#e9ecf2", font)
            yield frame.quantize(method=Image.Quantize.FASTOCTREE), duration
