"""Makes a box set of large ships at a quay, which the public box sets lack.

moored_ships.csv is model-labelled. A row is a hull: its two ends and its beam, as fractions of a square picture.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from rsic_core.errors import InputError
from rsic_core.files import read_text, write_file
from rsic_core.imagery import read_picture
from rsic_lab.output_folder import claimed

HULLS = Path(__file__).with_suffix(".csv")
_SIDE = 512
_COPIES = 12  # of a training picture, each at its own angle and hue
# A hull's outline, as shares of its length and of its beam.
_ALONG = np.array([0, 0.1, 0.9, 1, 1, 0.9, 0.1, 0])
_ACROSS = np.array([0.2, 0.5, 0.5, 0.2, -0.2, -0.5, -0.5, -0.2])


def write_moored_ships(data: Path, out: Path, hulls: Path = HULLS) -> None:
    pictures: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
    for split, name, *numbers in list(csv.reader(read_text(hulls).splitlines()))[1:]:
        pictures[split, name].append(outline(*map(float, numbers)))
    random, spec = np.random.default_rng(0), {"train": "images/train", "val": "images/val", "names": ["ship"]}
    with claimed(out):
        for (split, name), outlines in pictures.items():
            _write_copies(data / name, np.array(outlines), out, split, random)
        write_file(out / "data.yaml", yaml.safe_dump(spec))


def _write_copies(path: Path, outlines: np.ndarray, out: Path, split: str, random: np.random.Generator) -> None:
    image = Image.fromarray(read_picture(path).resized(_SIDE, _SIDE))
    copies = [(image, outlines)]
    if split == "train":
        angles = random.uniform(0, 360, _COPIES - 1)
        copies += [turned(_recoloured(image, random), outlines, angle) for angle in angles]
    for kind in ("images", "labels"):
        (out / kind / split).mkdir(parents=True, exist_ok=True)
    for number, (copy, shapes) in enumerate(copies):
        copy.save(out / "images" / split / f"{path.stem}_{number}.jpg", quality=92)
        rows = np.pad(shapes.reshape(len(shapes), -1), [(0, 0), (1, 0)])  # class 0, then the outline
        np.savetxt(out / "labels" / split / f"{path.stem}_{number}.txt", rows, "%.4g")


def outline(x0: float, y0: float, x1: float, y1: float, beam: float) -> np.ndarray:
    keel = np.array([x1 - x0, y1 - y0])
    across = np.array([-keel[1], keel[0]]) / np.hypot(*keel) * beam
    return ((x0, y0) + _ALONG[:, None] * keel + _ACROSS[:, None] * across).clip(0, 1)


def turned(image: Image.Image, outlines: np.ndarray, degrees: float) -> tuple[Image.Image, np.ndarray]:
    """On a canvas that holds it all. The corners get the picture's median colour, which is its water's."""
    water = tuple(np.median(np.asarray(image), (0, 1)).astype(int).tolist())
    canvas = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=water)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return canvas, (outlines - 0.5) @ np.array([[cos, -sin], [sin, cos]]) * image.width / canvas.width + 0.5


def _recoloured(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """The labelled hulls are mostly red, on dark water."""
    hue, saturation, value = np.asarray(image.convert("HSV")).transpose(2, 0, 1)
    lighter = 255 * (value / 255) ** random.uniform(0.6, 1.1)
    bands = np.stack([hue + np.uint8(random.integers(256)), saturation, lighter.astype(np.uint8)], -1)
    return Image.frombytes("HSV", image.size, bands.tobytes()).convert("RGB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds RSICD and airbus_tanks")
    parser.add_argument("out", type=Path)
    try:
        write_moored_ships(**vars(parser.parse_args()))
    except InputError as error:
        parser.error(str(error))
