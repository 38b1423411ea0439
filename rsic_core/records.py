"""What is known of a picture or a scene, and its JSON."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np

from rsic_core.files import JSON, json_line
from rsic_core.imagery import Picture
from rsic_core.imagery.tiles import Window
from rsic_core.models.objects import DetectedObject
from rsic_core.models.search import SearchOptions
from rsic_core.words import Step, Word


@dataclass(frozen=True, eq=False)
class Observation:
    """A picture after the encoder and the detector. Explaining it again runs only the decoder."""

    picture: Picture
    features: np.ndarray  # (cells, feature_size)
    objects: tuple[DetectedObject, ...]
    encoder: object  # the identity of the one that made the features


@dataclass(frozen=True)
class Source:
    name: str
    hash: str  # SHA-256


@dataclass(frozen=True)
class LookRules:
    """What the model's design imposes on its looks, which a reader might otherwise take for its own choice."""

    glance: bool  # the first look reads coarser features, and no boxes
    no_return: bool  # a later full look is pushed away from where the earlier ones went


@dataclass(frozen=True)
class Tile:
    box: Window
    caption: str | None  # None where the tile is empty
    cautions: tuple[str, ...] = ()


def _with_nested_lists(part: Word | Step) -> JSON:
    return {"heatmap": part.heatmap.astype(float).round(7).tolist()}


@dataclass(frozen=True, eq=False)
class CaptionRecord:
    words: list[Word]
    objects: list[DetectedObject]  # most important first
    # "tokens": object_weights has an entry for each object. "row": one entry, for all objects together. "none": empty.
    object_input: Literal["none", "row", "tokens"]
    objects_read: list[int]  # the objects that the model was given
    hidden_objects: list[int]  # and those that were withheld on request
    count_above: float | None  # the confidence from which a box is in the number that the model is told
    sees_mean: bool  # the model also receives the mean of all cells, which no map shows
    look_rules: LookRules
    typed: bool  # the whole sentence is the user's, and no caption of the model's
    cautions: list[str]
    model: Source
    detector: Source | None
    options: SearchOptions
    picture: Picture = field(repr=False)

    @property
    def caption(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def tiles(self) -> list[Tile]:
        return [Tile((0, 0, *self.picture.size), self.caption, tuple(self.cautions))]

    def to_dict(self, encode: Callable[[Word | Step], JSON] = _with_nested_lists) -> JSON:
        """`encode` gives the fields of a word or a step that JSON cannot hold as they are."""
        words = [
            {
                **vars(word),
                **encode(word),
                "effects": word.effects and asdict(word.effects),
                "steps": [{**vars(step), **encode(step)} for step in word.steps],
            }
            for word in self.words
        ]
        plain = ("object_input", "objects_read", "hidden_objects", "count_above", "sees_mean", "typed")
        return {
            "file": self.picture.name,
            "caption": self.caption,
            "cautions": self.cautions,
            "notes": list(self.picture.notes),
            "width": self.picture.width,
            "height": self.picture.height,
            "covered": self.picture.covers,
            "model": asdict(self.model),
            "detector": asdict(self.detector) if self.detector else None,
            "options": asdict(self.options),
            "look_rules": asdict(self.look_rules),
            **{name: getattr(self, name) for name in plain},
            "objects": [found.to_dict() for found in self.objects],
            "words": words,
        }

    def to_json(self) -> str:
        return json_line(self.to_dict())


@dataclass(frozen=True)
class SceneRecord:
    file: str
    width: int
    height: int
    notes: Sequence[str]
    model: Source
    detector: Source | None
    tile_size: int
    tiles: Sequence[Tile]
    objects: Sequence[DetectedObject]  # most important first

    def to_dict(self) -> JSON:
        return {
            **vars(self),
            "model": asdict(self.model),
            "detector": asdict(self.detector) if self.detector else None,
            "tiles": [asdict(tile) for tile in self.tiles],
            "objects": [found.to_dict() for found in self.objects],
        }
