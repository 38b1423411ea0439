"""rsic beside the plain pipeline of `plain.py`. Both are warm, take turns on the same pictures, and cache no result."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from benchmarks.plain import PlainDecoder, PlainEncoder, sheet
from benchmarks.timing import milliseconds, row, seconds
from rsic_core import Captioner
from rsic_core.batch import find_pictures
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.ultralytics_setup import YOLO, process_unchanged
from rsic_core.viewer import viewer_data

_ROUNDS, _PICTURES_A_ROUND = 5, 12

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

    def parts(self, files: Sequence[Path]) -> Parts:
        images = list(map(_open, files))
        return {
            "reading": (_open, files),
            "encoder": (self.encoder, images),
            "decoder": (self.decoder.search, list(map(self.encoder, images))),
            "detector": (self.detect, files),
            "drawing": (lambda made: sheet(*made), list(map(self.caption, files))),
            "caption": (self.caption, files),
            "everything": (self.everything, files),
        }


def _open(file: Path) -> Image.Image:
    return Image.open(file).convert("RGB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="at least 1,000 small pictures")
    parser.add_argument("weights", type=Path, help="a local yolo26n-obb.pt, for the plain pipeline")
    options = parser.parse_args()
    files = find_pictures([options.folder])
    files = files[:: max(1, len(files) // 1000)][:1000]
    few = files[:: len(files) // (_ROUNDS * _PICTURES_A_ROUND)]
    sides: list[Callable[[Sequence[Path]], Parts]] = [
        Plain(options.weights).parts,
        partial(rsic_parts, Captioner.load(), Captioner.load(detector=None)),
    ]
    times: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for turn in range(_ROUNDS):
        for side, parts in enumerate(sides):
            for name, (work, inputs) in parts(few[turn::_ROUNDS]).items():
                times[name][side].append(milliseconds(work, inputs))
    medians = {name: (median(plain), median(ours)) for name, (plain, ours) in times.items()}

    command = [sys.executable, "-m", "rsic_cli", "caption", "--json", *map(str, files)]
    ours = 1000 * seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)) / len(files)
    medians[f"a picture of {len(files):,}"] = medians["caption"][0] + medians["detector"][0], ours
    for name, (plain, ours) in medians.items():
        row(name, f"{plain:.1f} ms", f"{ours:.1f} ms", f"{plain / ours:.1f}x")


if __name__ == "__main__":
    main()
