"""Finds objects with any Ultralytics weights and ranks them by importance."""

import math
import os
import re
import urllib.request
import zipfile
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from pathlib import Path

import cv2
import numpy as np

from rsic_core.errors import InputError
from rsic_core.files import atomic, read_json, write_json
from rsic_core.hashing import file_hash
from rsic_core.imagery import Picture
from rsic_core.models.objects import DetectedObject, ranked
from rsic_core.models.runtime import ExportSpec, Graph, GraphSource, load_graph
from rsic_core.paths import ASSETS, cache_folder
from rsic_core.progress import Progress

BUNDLED = "bundled"
DOTA = "yolo26n-obb.pt"
THRESHOLD = 0.25  # the objects paper's
_MAX_SIDE = 768  # chosen on val: more splits large objects, less loses small ones
_OVERLAP = 0.5
_CORNERS = np.array([[-1, 1], [-1, -1], [1, -1], [1, 1]]) / 2
_RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"


@dataclass(frozen=True)
class Detector:
    name: str
    path: Path
    hash: str
    labels: list[str]
    oriented: bool
    stride: int
    graph: Graph

    @property
    def identity(self) -> tuple[object, ...]:
        return self.hash, THRESHOLD, _MAX_SIDE, _OVERLAP

    def __call__(self, picture: Picture, threshold: float = THRESHOLD) -> tuple[DetectedObject, ...]:
        """The picture's objects, most important first. It is searched at its own size, up to a limit."""
        size = np.array(picture.size)
        width, height = np.ceil(size * min(1, _MAX_SIDE / size.max())).astype(int).clip(max=_MAX_SIDE).tolist()
        padding = [(0, max(-side % self.stride, 128 - side)) for side in (height, width)]
        pixels = np.pad(picture.resized(width, height), [*padding, (0, 0)], constant_values=114)
        rows = self.graph(pixels[None])[0]
        rows = rows[rows[:, 5] >= threshold].astype(float)
        rows[:, :4] *= np.tile(size / (width, height), 2)
        rows = rows[self._survivors(rows)]
        cos, sin = np.cos(rows[:, 4]), np.sin(rows[:, 4])
        turns = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)  # (boxes, 2, 2)
        corners = rows[:, None, :2] + (_CORNERS * rows[:, None, 2:4]) @ turns
        low, high = corners.min(1).clip(0, size), corners.max(1).clip(0, size)
        sides = (rows[:, 2:4] if self.oriented else high - low) / size
        columns = (x[(high > low).all(1)].tolist() for x in (rows[:, 5:], np.hstack([low, high]), sides, corners))
        found = []
        for (confidence, label), box, (across, down), outline in zip(*columns, strict=True):
            polygon = tuple(map(tuple, outline)) if self.oriented else None
            found.append(DetectedObject(self.labels[int(label)], confidence, tuple(box), across, down, polygon))
        return ranked(found)

    def _survivors(self, rows: np.ndarray) -> list[int]:
        """Non-maximum suppression within each class."""
        kept = []
        for label in np.unique(rows[:, 6]):
            group = rows[members := np.flatnonzero(rows[:, 6] == label)].tolist()
            scores = [row[5] for row in group]
            if self.oriented:
                shapes = [((x, y), (w, h), math.degrees(angle)) for x, y, w, h, angle, *_ in group]
                chosen = cv2.dnn.NMSBoxesRotated(shapes, scores, 0, _OVERLAP)
            else:  # far quicker in a full car park
                upright = [(x - w / 2, y - h / 2, w, h) for x, y, w, h, *_ in group]
                chosen = cv2.dnn.NMSBoxes(upright, scores, 0, _OVERLAP)
            kept += members[list(chosen)].tolist()
        return kept


def load_detector(weights: str | os.PathLike[str], device: str) -> Detector:
    source = detector_source(path := locate_weights(weights))
    try:  # this file spares a warm start the import of Ultralytics
        facts = read_json(source.path.with_suffix(".json"))
    except InputError:
        write_json(source.path.with_suffix(".json"), facts := source.build().module.facts)
    name = BUNDLED if weights == BUNDLED else path.name
    return Detector(name, path, file_hash(path), **facts, graph=load_graph(source, device))


def detector_source(path: Path) -> GraphSource:
    def build() -> ExportSpec:
        from rsic_core.models.yolo import load_candidates

        return ExportSpec(load_candidates(path), [np.zeros((1, 256, 320, 3), np.uint8)], [(1, 2)])

    return GraphSource((file_hash(path),), cache(build))


def locate_weights(weights: str | os.PathLike[str]) -> Path:
    path = Path(weights)
    if weights == BUNDLED:
        return ASSETS / "detector.pt"
    if path.is_file():
        if path.suffix != ".pt":
            raise InputError(f"{path.name} is not a .pt file of Ultralytics weights.")
        return path
    if not re.fullmatch(r"(yolo|rtdetr)[\w-]+(\.pt)?", str(weights)):
        raise InputError(f"There is no detector {weights}: give a .pt file, a name such as {DOTA}, or '{BUNDLED}'.")
    path = cache_folder("detectors") / path.with_suffix(".pt").name
    if not path.exists():
        _download(f"{os.environ.get('RSIC_DETECTOR_URL', _RELEASE)}/{path.name}", path)
    return path


def _download(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=20) as response, atomic(path) as partial:
            with partial.open("wb") as file, Progress(f"Downloading {path.name}", response.length) as bar:
                while block := response.read(1 << 16):
                    bar.update(file.write(block))
            if not zipfile.is_zipfile(partial):  # cut short, or a login page
                raise OSError("what came was not a weights file")
    except (OSError, HTTPException) as error:
        advice = "check the name and the connection, or choose another detector"
        raise InputError(f"{path.name} could not be downloaded: {advice}.") from error
