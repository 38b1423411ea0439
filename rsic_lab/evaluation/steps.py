"""How many steps words take, whether their confidence is true, and whether more steps help."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from rsic_core.explanation import Explanation
from rsic_lab.evaluation.maps import map_entropy

_BINS = 10


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values else None


class StepStatistics:
    def __init__(self) -> None:
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._unattended: list[float] = []
        self._entropy: list[float] = []
        self._distance: list[float] = []
        self._calibration: list[tuple[float, float]] = []
        self._rethought: Counter[str] = Counter()

    def add_caption(self, result: Explanation) -> None:
        """The model's own caption."""
        for word in result.words:
            self._by_word[word.text].append(len(word.steps))
            self._unattended.append(word.unattended)
        maps = [word.heatmap / word.heatmap.sum() for word in result.words if word.heatmap.sum() > 0]
        self._entropy += map(map_entropy, maps)
        if maps:
            self._distance += (np.abs(maps - np.mean(maps, 0)).sum((1, 2)) / 2).tolist()

    def add_reference(self, result: Explanation) -> None:
        """A reference that the model was made to read, so that the true word is known."""
        for word in (word for word in result.words if word.known):
            self._calibration += [
                (step.confidence, step.probability) for step in word.steps if step.confidence is not None
            ]
            if len(word.steps) > 1:
                first, last = word.steps[0].guess, word.steps[-1].guess
                changed = first != last
                self._rethought.update(
                    words=1, changed=changed, better=changed and last == word.text, worse=changed and first == word.text
                )

    def summary(self) -> dict[str, Any]:
        counts = np.bincount([count for counts in self._by_word.values() for count in counts])
        commonest = sorted(self._by_word.items(), key=lambda pair: -len(pair[1]))[:40]
        return {
            "histogram": (counts / counts.sum()).tolist(),
            "by_word": {word: {"count": len(steps), "mean_steps": _mean(steps)} for word, steps in commonest},
            "unattended": _mean(self._unattended),
            "map_entropy": _mean(self._entropy),
            "map_distance": _mean(self._distance),  # total variation from the caption's mean map
            "calibration": calibration(*np.transpose(self._calibration)) if self._calibration else None,
            "rethought": {key: int(self._rethought[key]) for key in ("words", "changed", "better", "worse")},
        }


def calibration(confidence: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """Expected calibration error over equal-width bins."""
    masks = [
        (confidence > low) & (confidence <= high) for low, high in pairwise([-1, *np.linspace(0, 1, _BINS + 1)[1:]])
    ]
    bins = [
        (float(confidence[mask].mean()), float(truth[mask].mean()), int(mask.sum())) for mask in masks if mask.any()
    ]
    return {"error": sum(abs(said - true) * count for said, true, count in bins) / len(truth), "bins": bins}
