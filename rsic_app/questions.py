"""What a person can ask about a picture, and how the answer differs from the last one."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation, Observation
from rsic_core.imagery.picture import Box

MAX_COVERS = 50


@dataclass(frozen=True)
class Question:
    text: str | None = None
    prefix: str = ""
    covered: tuple[Box, ...] = ()
    hidden: tuple[int, ...] = ()
    beam_size: int | None = None
    max_steps: int | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        if len(self.covered) > MAX_COVERS:
            raise InputError(f"At most {MAX_COVERS} regions can be covered.")

    def put(self, captioner: Captioner, seen: Observation) -> Explanation:
        """`seen` already has the regions covered. A model with fewer steps than asked for takes its own most."""
        steps = self.max_steps and min(self.max_steps, captioner.config.max_steps)
        return captioner.explain(
            seen,
            self.text,
            prefix=self.prefix,
            hidden_objects=self.hidden,
            beam_size=self.beam_size,
            max_steps=steps,
            epsilon=self.epsilon,
        )


def mark_changes(data: dict[str, Any], before: Sequence[str]) -> None:
    """Flag the new words in a viewer's data, and add the old caption with its lost words flagged."""
    words = data["words"]
    blocks = SequenceMatcher(None, before, [word["text"] for word in words], autojunk=False).get_matching_blocks()
    kept = {old + offset: new + offset for old, new, size in blocks for offset in range(size)}
    for index, word in enumerate(words):
        word["changed"] = index not in kept.values()
    data["before"] = [(text, index not in kept) for index, text in enumerate(before)]
