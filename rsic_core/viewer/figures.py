"""A result, or two that are compared, as a figure for a paper or as an animation. Lengths are inches as printed."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, zip_longest
from textwrap import fill
from typing import Annotated, Any, Literal

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from PIL import Image
from pydantic import Field

from rsic_core.errors import InputError
from rsic_core.records import CaptionRecord
from rsic_core.validation import validated
from rsic_core.words import Step, Word

HOTTEST = 32  # times even attention; the scale of heat.js
_WIDTHS, _GAP, _CYAN = {1: 3.3, 2: 6.9}, 0.05, "#22d3ee"

type _Panel = tuple[Word, Word | Step] | None  # a word and the part of it that is shown; None is the clean picture


@dataclass(frozen=True)
class FigureOptions:
    words: Annotated[tuple[int | str, ...], Field(min_length=1)] | None = None  # by position or by text; None is all
    steps: bool = True
    boxes: bool = True
    picture: bool = True  # a clean copy comes first
    columns: Literal[1, 2] = 2


def figure(results: Sequence[CaptionRecord], **given: Any) -> Figure:
    """Each word is followed by its steps. The panels are as large as they can be without another row."""
    options = validated(FigureOptions, given)
    clean = [None] if options.picture else []
    series = [[*clean, *chain(*groups)] for groups in _chosen(results, options)]
    most, width = max(map(len, series)), _WIDTHS[options.columns]
    places = max(math.ceil(most / math.ceil(most / (4 * options.columns))), options.columns + 1)
    sheet, y, pitch = Sheet((width, 1), dpi=300), 0.0, (width + _GAP) / places
    for result, panels in zip(results, series, strict=True):
        y = sheet.heading(result, 0, y, width)
        for row in batched(panels, places, strict=False):
            y = max(sheet.panel(result, one, options.boxes, n * pitch, y, pitch - _GAP) for n, one in enumerate(row))
    return sheet.finish(y)


def animation(results: Sequence[CaptionRecord], **given: Any) -> Iterator[Image.Image]:
    """Each word's steps, then the whole word. Two results play side by side, and wait for each other at each word."""
    options = validated(FigureOptions, given)
    reels = [[(*steps, whole) for whole, *steps in groups] for groups in _chosen(results, options)]
    shown: list[_Panel] = [None] * len(results)
    for moment in (one for word in zip_longest(*reels, fillvalue=()) for one in zip_longest(*word)):
        sheet, bottom = Sheet((3.5 * len(results), 1), dpi=130), 0.0
        for n, result in enumerate(results):
            panel = shown[n] = moment[n] or shown[n]
            y = sheet.heading(result, x := 0.1 + 3.5 * n, _GAP, 3.3, panel and panel[0])
            bottom = max(bottom, sheet.panel(result, panel, options.boxes, x, y, 3.3))
        sheet.finish(bottom).savefig(buffer := io.BytesIO(), format="tiff", dpi="figure")
        yield Image.open(buffer).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)


class Sheet(Figure):
    """Its one Axes is measured in inches from the top left corner. Each part returns where it ends."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # TrueType: publishers refuse the default, Type 3
            super().savefig(*arguments, **options)

    def heading(self, result: CaptionRecord, x: float, y: float, width: float, said: Word | None = None) -> float:
        """In an animation, the words after `said` are faint."""
        words = [word.marked for word in result.words]
        bottom = self._write(sentence := _wrapped(words, width, 8), x, y, 8, color="0.7" if said else "black")
        if said:
            self._write(sentence[: len(" ".join(words[: result.words.index(said) + 1]))], x, y, 8)
        search, detector = result.options, result.detector.name if result.detector else "none"
        asked = f"{result.picture.name}: model {result.model.name}, detector {detector}, beam {search.beam_size},"
        asked += f" step limit {search.max_steps}, ε {search.epsilon:g}, wording {search.wording or 'none'}."
        notes = _wrapped([asked, *result.interventions(), *result.picture.notes], width)
        bottom = self._write(notes, x, bottom, color="0.3")
        return self._write(_wrapped(result.cautions, width), x, bottom, color="darkred") + _GAP

    def panel(self, result: CaptionRecord, panel: _Panel, boxes: bool, x: float, y: float, width: float) -> float:
        picture, top = result.picture, y + 0.15
        sides = (np.multiply(picture.size, width) / max(picture.size)).clip(width / 8)
        image = Image.fromarray(picture.pixels).resize((sides * self.dpi).round().astype(int).tolist(), reducing_gap=2)
        title, facts = _labels(*panel, bool(result.objects_read)) if panel else ("picture", [])
        if panel:
            word, part = panel
            strength = 1 if part is word else 1 - word.unattended  # so that an ignored map does not glow
            cells = Image.fromarray(_level(strength * part.heatmap * part.heatmap.size).astype(np.float32))
            heat = colormaps["inferno"](np.asarray(cells.resize(image.size, Image.Resampling.BILINEAR)), bytes=True)
            image = Image.blend(image, Image.fromarray(heat[..., :3]), 0.5)
            if boxes and result.objects_read:
                self._boxes(result, part, np.array([x, top]), sides)
        self.gca().imshow(image, extent=(x, x + sides[0], top + sides[1], top), interpolation="none")
        weight = "normal" if panel and part is not word else "bold"
        self.gca().text(x, top - 0.035, title, size=min(7, 110 * width / len(title)), weight=weight)
        unbroken = [fact.replace(" ", "\N{NO-BREAK SPACE}") + "," for fact in facts]
        return self._write(_wrapped(unbroken, width).replace(",\n", "\n").rstrip(","), x, top + sides[1]) + _GAP

    def finish(self, y: float) -> Figure:
        """Adds the colour scale, and cuts the sheet to its height."""
        self.gca().imshow(np.linspace([0], [1], 256).T, "inferno", extent=(0.1, 1.9, y + 0.11, y + 0.04))
        self._write("times even attention", 2, y)
        for multiple in (0, 1, 4, 12, HOTTEST):
            bottom = self._write(str(multiple), 0.1 + 1.8 * _level(multiple), y + 0.1, ha="center") + _GAP
        self.gca().set(position=(0, 0, 1, 1), xlim=(0, self.get_figwidth()), ylim=(bottom, 0))
        self.gca().set_axis_off()
        self.set_figheight(bottom)
        return self

    def _boxes(self, result: CaptionRecord, part: Word | Step, corner: np.ndarray, sides: np.ndarray) -> None:
        """The heaviest have their weights printed, as many as the panel has room for."""
        read = result.objects_read
        weights = np.take(part.object_weights, read) if result.object_input == "tokens" else np.zeros(len(read))
        outlines = np.divide([result.objects[n].outline for n in read], result.picture.size).clip(0, 1) * sides + corner
        self.gca().add_collection(PolyCollection(outlines, fc="none", ec=_CYAN, lw=0.3 + (3 * weights).clip(max=0.9)))
        for n in np.argsort(-weights)[: min(round(5 * sides.max()), (weights >= 0.02).sum())]:
            x, y = np.clip(outlines[n].min(0) - (0, 0.11), corner - (0, 0.03), corner + sides - (0.2, 0))
            self._write(f"{weights[n]:.0%}", x, y, 5.5, bbox={"color": _CYAN, "pad": 0, "lw": 0})

    def _write(self, text: str, x: float, y: float, size: float = 6, **style: Any) -> float:
        for line in text.splitlines():
            self.gca().text(x, y := y + size / 60, line, size=size, parse_math=False, **style)
        return y


def _chosen(results: Sequence[CaptionRecord], options: FigureOptions) -> Iterator[list[list[_Panel]]]:
    """For each result and each of its chosen words: the whole word, then its steps if it took several."""
    names = {word: {index, word.text} for result in results for index, word in enumerate(result.words)}
    if missing := set(options.words or ()).difference(*names.values()):
        raise InputError(f"There is no word {missing.pop()!r} in “{'” or “'.join(r.caption for r in results)}”.")
    for result in results:
        words = [word for word in result.words if not options.words or names[word] & set(options.words)]
        yield [[(w, w), *((w, step) for step in w.steps if options.steps and len(w.steps) > 1)] for w in words]


def _labels(word: Word, part: Word | Step, has_boxes: bool) -> tuple[str, list[str]]:
    split = [f"grid {part.heatmap.sum():.0%}"] + ([f"boxes {sum(part.object_weights):.0%}"] if has_boxes else [])
    if isinstance(part, Step):
        title = f"step {word.steps.index(part) + 1}: {part.guess}"
        return title, [f"conf. {part.confidence:.2f}", f"weight {part.weight:.2f}", *split]
    split += [f"no look {word.unattended:.0%}"] if word.unattended > 0 else []
    return word.marked, [f"p {word.probability:.2f}" if word.known else "unknown", *split]


def _wrapped(parts: Sequence[str], width: float, size: float = 6) -> str:
    return fill(" ".join(parts), round(width * 125 / size), break_on_hyphens=False, break_long_words=width > 3)


def _level(multiple: Any) -> Any:
    return np.minimum(1, np.log1p(multiple) / np.log1p(HOTTEST))
