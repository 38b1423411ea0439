"""All that a person asks about a picture, and how the answer differs from the last one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.imagery.picture import Box
from rsic_core.models.objects import DetectedObject
from rsic_core.models.search import SearchOptions
from rsic_core.records import Observation
from rsic_core.tiles import MIN_TILE

FIRST_EXAMPLE = "storage_tanks.jpg"
MAX_BEAM, MAX_COVERS = 10, 50
_MAX_HIDDEN = 500
_SAME = 0.5  # intersection over union


@dataclass(frozen=True)
class Question:
    """The page's one record. A field holds what its control holds, and None leaves a setting to the model."""

    file: str = FIRST_EXAMPLE  # an example's name or an upload's path
    bands: str = ""
    tile_size: int | None = None
    whole: bool | None = None  # whether a large picture is described as one; None goes by its size
    tile: int | None = None
    model: str = ""
    other_model: str = ""
    detector: str = ""
    text: str = ""
    prefix: str = ""
    covered: tuple[Box, ...] = ()
    hidden: tuple[Box, ...] = ()  # objects by their boxes, since a cover or another detector renumbers them
    beam_size: int | None = None
    max_steps: int | None = None
    stop_at: float | None = None  # per cent
    wording: str = ""
    effects: bool = False

    def __post_init__(self) -> None:
        if len(self.covered) > MAX_COVERS or len(self.hidden) > _MAX_HIDDEN:
            raise InputError(f"At most {MAX_COVERS} regions can be covered, and {_MAX_HIDDEN} objects withheld.")
        if not re.fullmatch(r"[\s,;]*([0-9]{1,4}([\s,;]+|$))*", self.bands):
            raise InputError("Give the bands as numbers, such as 4 3 2.")
        if self.tile_size is not None and self.tile_size < MIN_TILE:
            raise InputError(f"A tile must be at least {MIN_TILE} pixels wide.")
        if self.beam_size is not None and not 1 <= self.beam_size <= MAX_BEAM:
            raise InputError(f"The beam must be from 1 to {MAX_BEAM}.")
        if self.max_steps is not None and self.max_steps < 1:
            raise InputError("A word takes at least 1 step.")
        if self.stop_at is not None and not 1 <= self.stop_at <= 100:
            raise InputError("The confidence to stop at must be from 1 to 100%.")

    @property
    def band_numbers(self) -> tuple[int, ...] | None:
        return tuple(map(int, re.findall("[0-9]+", self.bands))) or None

    def fitted(self, models: Sequence[Captioner]) -> Question:
        """Without the settings that none of these models has, so that the page never shows one as in force."""
        configs = [model.config for model in models]
        return replace(
            self,
            max_steps=self.max_steps if any((self.max_steps or 0) <= c.max_steps for c in configs) else None,
            stop_at=self.stop_at if any(config.rethinks for config in configs) else None,
            wording=self.wording if any(self.wording in config.wordings for config in configs) else "",
        )

    def search(self, captioner: Captioner) -> SearchOptions:
        """Of two models, one may lack the steps or the wording asked for."""
        return captioner.options(
            wording=self.wording if self.wording in captioner.config.wordings else None,
            beam_size=self.beam_size,
            max_steps=self.max_steps and min(self.max_steps, captioner.config.max_steps),
            epsilon=self.stop_at and round(1 - self.stop_at / 100, 12),
        )

    def put(self, captioner: Captioner, seen: Observation) -> Explanation:
        """`seen` already has the regions covered."""
        search = self.search(captioner)
        return captioner.explain(
            seen,
            self.text or None,
            prefix=self.prefix,
            hidden_objects=[index for index in self.hidden_among(seen.objects) if index is not None],
            beam_size=None if self.text else search.beam_size,
            max_steps=search.max_steps,
            epsilon=search.epsilon if captioner.config.rethinks else None,
            wording=search.wording,
            effects=self.effects,
        )

    def hidden_among(self, objects: Sequence[DetectedObject]) -> list[int | None]:
        """The object that each hidden box is, if it is still found."""
        boxes = np.reshape([found.box for found in objects], (-1, 2, 2))
        matches: list[int | None] = []
        for low, high in np.reshape(self.hidden, (-1, 2, 2)):
            shared = (np.minimum(boxes[:, 1], high) - np.maximum(boxes[:, 0], low)).clip(0).prod(1)
            overlap = shared / ((boxes[:, 1] - boxes[:, 0]).prod(1) + np.abs(high - low).prod() - shared)
            matches.append(int(overlap.argmax()) if overlap.max(initial=0) > _SAME else None)
        return matches


@dataclass(frozen=True)
class Comparison:
    changed: list[bool]  # for each new word
    before: list[tuple[str, bool]]  # the old words, and whether each is gone

    @classmethod
    def of(cls, before: Sequence[str], after: Sequence[str]) -> Comparison:
        blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        kept = {old + offset: new + offset for old, new, size in blocks for offset in range(size)}
        changed = [index not in kept.values() for index in range(len(after))]
        return cls(changed, [(text, index not in kept) for index, text in enumerate(before)])
