"""rsic beside the plain pipeline of `plain.py`. Both are warm, take turns on the same pictures, and cache no result."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from benchmarks.plain import PlainDecoder, PlainEncoder, sheet
from benchmarks.running import rsic
from benchmarks.timing import milliseconds, row, seconds
from rsic_core import Captioner
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.ultralytics_setup import YOLO, process_unchanged
from rsic_core.viewer.pages import viewer_data
from rsic_lab.batch import find_pictures
from rsic_lab.datasets import spread

_ROUNDS, _PICTURES_A_ROUND = 5, 12
_PLAIN_SHARE = 40  # of the folder's pictures in a round, since the plain side takes as long for each

Parts = dict[str, tuple[Callable[[Any], object], Sequence[Any]]]


def rsic_parts(full: Captioner, bare: Captioner, files: Sequence[Path]) -> Parts:
    assert full.detector
    pictures = list(map(read_picture, files))
    seen = list(map(full.observe, pictures))
    return {
        "reading": (read_picture, files),
        "encoder": (full.encoder, pictures),
        "decoder": (full.explain, seen),
        "detector": (full.detector, pictures),
        "drawing": (lambda result: json.dumps(viewer_data(result)), list(map(full.explain, seen))),
        "caption": (bare.explain, files),
        "with boxes": (full.explain, files),
        "everything": (lambda file: json.dumps(viewer_data(full.explain(file))), files),
    }


class Plain:
    def __init__(self, weights: Path) -> None:
        self.checkpoint = checkpoint = Checkpoint.open("rethinking-paper")
        self.encoder, self.decoder = PlainEncoder(checkpoint.config.encoder), PlainDecoder(checkpoint.network())
        self.yolo = YOLO(weights)

    def caption(self, file: Path) -> tuple[Image.Image, list[str], list[Any]]:
        words, heatmaps = self.decoder.search(self.encoder(image := _open(file)))
        return image, [self.checkpoint.vocabulary.words[word] for word in words], heatmaps

    def detect(self, file: Path) -> None:
        with process_unchanged():  # Ultralytics would leave everything else with fewer threads
            self.yolo.predict(_open(file))

    def everything(self, file: Path) -> None:
        sheet(*self.caption(file))
        self.detect(file)

    def folder(self, files: Sequence[Path]) -> None:
        for file in files:
            self.caption(file)
            self.detect(file)

    def parts(self, files: Sequence[Path]) -> Parts:
        images = list(map(_open, files))
        return {
            "reading": (_open, files),
            "encoder": (self.encoder, images),
            "decoder": (self.decoder.search, list(map(self.encoder, images))),
            "detector": (self.detect, files),
            "drawing": (lambda made: sheet(*made), list(map(self.caption, files))),
            "caption": (self.caption, files),
            "with boxes": (lambda file: self.folder([file]), files),
            "everything": (self.everything, files),
        }


def _open(file: Path) -> Image.Image:
    return Image.open(file).convert("RGB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="small pictures")
    parser.add_argument("--pictures", type=int, default=1000, help="in the folder row")
    parser.add_argument("weights", type=Path, help="a local yolo26n-obb.pt, for the plain pipeline")
    options = parser.parse_args()
    files = spread(find_pictures([options.folder]), options.pictures)
    few, baseline = spread(files, _ROUNDS * _PICTURES_A_ROUND), Plain(options.weights)
    sides: list[Callable[[Sequence[Path]], Parts]] = [
        baseline.parts,
        partial(rsic_parts, Captioner.load(), Captioner.load(detector=None)),
    ]
    times: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for turn in range(_ROUNDS):
        for side, parts in enumerate(sides):
            for name, (work, inputs) in parts(few[turn::_ROUNDS]).items():
                times[name][side].append(milliseconds(work, inputs))
        share, folder = spread(files[turn::_ROUNDS], _PLAIN_SHARE), times[f"a picture of {len(files):,}"]
        folder[0].append(1000 * seconds(partial(baseline.folder, share)) / len(share))
        folder[1].append(1000 * seconds(partial(rsic, "caption", "--json", *files)) / len(files))
    for name, (plain, ours) in times.items():
        ratios = sorted(theirs / own for theirs, own in zip(plain, ours, strict=True))
        span = f"{ratios[0]:.1f} to {ratios[-1]:.1f}"
        row(name, f"{median(plain):.1f} ms", f"{median(ours):.1f} ms", f"{median(ratios):.1f}x", span)


if __name__ == "__main__":
    main()
