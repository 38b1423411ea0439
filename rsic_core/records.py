"""What is known of a picture or a tile, and its JSON."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic_core import to_jsonable_python

from rsic_core.files import JSON, json_line
from rsic_core.imagery.picture import Picture, Window
from rsic_core.models.objects import DetectedObject
from rsic_core.models.search import SearchOptions
from rsic_core.words import Word


@dataclass(frozen=True, eq=False)
class Observation:
    """A picture after the encoder and the detector. Explaining it again runs only the decoder."""

    picture: Picture
    features: np.ndarray  # (cells, feature_size)
    objects: tuple[DetectedObject, ...]
    encoder: object  # the identity of the one that made the features
    detector: Source | None = None  # the one that found the objects


@dataclass(frozen=True)
class Source:
    name: str
    hash: str  # SHA-256


@dataclass(frozen=True)
class LookRules:
    """What the model's design imposes on its looks, which a reader might otherwise take for its own choice."""

    glance: bool  # the first look reads the encoder's early features, and no boxes
    no_return: bool  # a later full look is pushed away from where the earlier ones went


@dataclass(frozen=True)
class Tile:
    box: Window
    caption: str | None  # None where the tile is empty
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class CaptionRecord:
    words: list[Word]
    objects: list[DetectedObject]  # most important first
    # "tokens": object_weights has an entry for each object. "row": one entry, for all objects together. "none": empty.
    object_input: Literal["none", "row", "tokens"]
    objects_read: list[int]  # the objects that the model was given
    count_above: float | None  # the confidence from which a box is in the number that the model is told
    sees_mean: bool  # the model also receives the mean of all cells, which no map shows
    look_rules: LookRules
    cautions: list[str]
    model: Source
    detector: Source | None
    options: SearchOptions
    picture: Picture = field(repr=False)
    hidden_objects: list[int] = field(default_factory=list)  # the objects that were withheld on request
    typed: bool = False  # the whole sentence is the user's, and no caption of the model's

    @property
    def caption(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def tiles(self) -> list[Tile]:
        return [Tile((0, 0, *self.picture.size), self.caption, (*self.cautions, *self.interventions()))]

    def interventions(self) -> Iterator[str]:
        """Why this is not simply the model's caption of the picture."""
        if self.typed:
            yield "The sentence was typed, and is not the model's."
        elif given := " ".join(word.text for word in self.words if word.given):
            yield f"The model was made to begin with “{given}”."
        if self.picture.covers:
            yield f"Regions covered with grey: {len(self.picture.covers)}."
        if self.hidden_objects:
            yield f"Boxes withheld, by rank: {', '.join(str(index + 1) for index in self.hidden_objects)}."

    def to_dict(self, encode_map: Callable[[np.ndarray], object] | None = None) -> JSON:
        picture, encode_map = self.picture, encode_map or (lambda heatmap: heatmap.astype(float).round(7).tolist())
        about = {"file": picture.name, "caption": self.caption, "notes": picture.notes, "covered": picture.covers}
        fields = about | {"width": picture.width, "height": picture.height} | vars(self)
        fields["objects"] = [found.to_dict() for found in self.objects]
        return to_jsonable_python(fields, exclude={"picture"}, fallback=encode_map)

    def to_json(self) -> str:
        return json_line(self.to_dict())
