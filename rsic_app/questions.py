"""What a person can ask about a picture, and how the answer differs from the last one."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.imagery.picture import Box
from rsic_core.models.objects import DetectedObject
from rsic_core.records import Observation

MAX_COVERS = 50
_MAX_HIDDEN = 500
_SAME = 0.5  # intersection over union


@dataclass(frozen=True)
class Question:
    text: str | None = None
    prefix: str = ""
    covered: tuple[Box, ...] = ()
    hidden: tuple[Box, ...] = ()  # objects by their boxes, since a cover or another detector renumbers them
    beam_size: int | None = None
    max_steps: int | None = None
    epsilon: float | None = None
    wording: str | None = None
    effects: bool = False

    def put(self, captioner: Captioner, seen: Observation) -> Explanation:
        """`seen` already has the regions covered. Of two models, one may lack the steps or the wording asked for."""
        if len(self.covered) > MAX_COVERS or len(self.hidden) > _MAX_HIDDEN:
            raise InputError(f"At most {MAX_COVERS} regions can be covered, and {_MAX_HIDDEN} objects withheld.")
        return captioner.explain(
            seen,
            self.text,
            prefix=self.prefix,
            hidden_objects=[index for index in self.hidden_among(seen.objects) if index is not None],
            beam_size=self.beam_size,
            max_steps=self.max_steps and min(self.max_steps, captioner.config.max_steps),
            epsilon=self.epsilon,
            wording=self.wording_for(captioner),
            effects=self.effects,
        )

    def wording_for(self, captioner: Captioner) -> str | None:
        return self.wording if self.wording in captioner.config.wordings else None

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
