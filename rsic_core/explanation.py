"""A caption with the record of how the model arrived at it."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rsic_core.imagery import Picture
from rsic_core.models.objects import DetectedObject
from rsic_core.models.search import SearchOptions
from rsic_core.storage import json_line
from rsic_core.viewer import notebook_frame, standalone_page


def _nested_lists(heatmap: np.ndarray) -> list[list[float]]:
    return heatmap.astype(float).round(7).tolist()


@dataclass(frozen=True, eq=False)
class Observation:
    """A picture after the encoder and the detector. Explaining it again runs only the decoder."""

    picture: Picture
    features: np.ndarray  # (cells, feature_size)
    objects: tuple[DetectedObject, ...]


@dataclass(frozen=True)
class Source:
    name: str
    hash: str  # SHA-256


@dataclass(frozen=True, eq=False)
class Step:
    """One look. Its heatmap and its weights on objects add up to 1."""

    heatmap: np.ndarray  # (rows, columns), spanning the whole picture
    object_weights: list[float]  # see Explanation.object_input
    confidence: float | None  # None for a model that always looks once
    weight: float  # its share in the word
    guess: str  # the likeliest word from this step alone
    probability: float  # that this step alone gives the word


@dataclass(frozen=True, eq=False)
class Word:
    """Its heatmap, its weights on objects and `unattended` add up to 1."""

    text: str
    probability: float
    heatmap: np.ndarray  # the weighted sum of its steps'
    object_weights: list[float]
    unattended: float  # the weight of the state that has not looked
    steps: list[Step]
    initial_confidence: float  # before any look; 0 for a model that has to look
    alternatives: list[tuple[str, float]]  # the likeliest words at this place
    known: bool  # False for a typed word outside the vocabulary, which the model reads as "unknown"


@dataclass(frozen=True, eq=False)
class Explanation:
    words: list[Word]
    objects: list[DetectedObject]  # most important first
    # "tokens": object_weights has an entry for each object. "row": one entry, for all objects together. "none": empty.
    object_input: str
    objects_read: list[int]  # the objects that the model was given
    sees_mean: bool  # the model also receives the mean of all cells, which no map shows
    cautions: list[str]
    model: Source
    detector: Source | None
    options: SearchOptions
    picture: Picture = field(repr=False)

    @property
    def caption(self) -> str:
        return " ".join(word.text for word in self.words)

    def to_dict(self, encode_map: Callable[[np.ndarray], Any] = _nested_lists) -> dict[str, Any]:
        def plain(part: Word | Step) -> dict[str, Any]:
            return vars(part) | {"heatmap": encode_map(part.heatmap)}

        return {
            "file": self.picture.name,
            "caption": self.caption,
            "cautions": self.cautions,
            "notes": list(self.picture.notes),
            "width": self.picture.width,
            "height": self.picture.height,
            "model": asdict(self.model),
            "detector": asdict(self.detector) if self.detector else None,
            "options": asdict(self.options),
            "object_input": self.object_input,
            "objects_read": self.objects_read,
            "sees_mean": self.sees_mean,
            "objects": [found.to_dict() for found in self.objects],
            "words": [plain(word) | {"steps": [plain(step) for step in word.steps]} for word in self.words],
        }

    def to_json(self) -> str:
        return json_line(self.to_dict())

    def to_html(self) -> str:
        """The viewer as one page that works offline."""
        return standalone_page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write .html, .gif, .png, .svg, .pdf or .json, by the path's ending."""
        from rsic_core.viewer.figures import export  # matplotlib is slow to import

        Path(path).write_bytes(export(self, Path(path).suffix[1:].lower()))

    def _repr_html_(self) -> str:
        return notebook_frame(self)
