"""How many steps words take, whether their confidence is true, and whether more steps help."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from rsic_core.explanation import Explanation
from rsic_lab.evaluation.intervals import Interval, interval
from rsic_lab.evaluation.maps import map_distance, map_entropy

_BINS = 10
_WORDS_LISTED = 40


@dataclass(frozen=True)
class Calibration:
    error: float
    bins: list[tuple[float, float, int]]  # mean confidence, mean truth, steps


@dataclass(frozen=True)
class Rethought:
    """Reference words with several steps: how often the last guess is not the first."""

    words: int
    changed: int
    better: int
    worse: int


@dataclass(frozen=True)
class WordSteps:
    count: int
    mean_steps: float


@dataclass(frozen=True)
class StepSummary:
    histogram: list[float]
    by_word: dict[str, WordSteps]
    unattended: float | None
    map_entropy: float | None
    map_distance: float | None  # total variation from the caption's mean map
    calibration: Calibration | None
    rethought: Rethought
    look_moves: float | None = None  # median total variation from one look to the next
    first_look_entropy: float | None = None
    gain: float | None = None  # in the true word's log probability, last look minus first
    gain_interval: Interval | None = None


@dataclass
class StepStatistics:
    by_word: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    unattended: list[float] = field(default_factory=list)
    entropies: list[float] = field(default_factory=list)
    distances: list[float] = field(default_factory=list)
    moves: list[float] = field(default_factory=list)
    first_entropies: list[float] = field(default_factory=list)
    said_and_true: list[tuple[float, float]] = field(default_factory=list)
    guesses: list[tuple[str, str, str]] = field(default_factory=list)  # first, last and true
    gains: list[tuple[float, int]] = field(default_factory=list)  # each picture's sum, and its words

    def add_caption(self, result: Explanation) -> None:
        """The model's own caption."""
        for word in result.words:
            self.by_word[word.text].append(len(word.steps))
            self.unattended.append(word.unattended)
        maps = [word.heatmap / word.heatmap.sum() for word in result.words if word.heatmap.sum() > 0]
        self.entropies += map(map_entropy, maps)
        self.distances += [map_distance(own, np.mean(maps, 0)) for own in maps]

    def add_references(self, readings: Sequence[Explanation]) -> None:
        """One picture's references, which the model was made to read, so that the true words are known."""
        gains = []
        for word in (word for reading in readings for word in reading.words if word.known and word.steps):
            first, last = word.steps[0], word.steps[-1]
            self.said_and_true += [(s.confidence, s.probability) for s in word.steps if s.confidence is not None]
            self.first_entropies.append(map_entropy(first.heatmap))
            self.moves += [map_distance(one.heatmap, other.heatmap) for one, other in pairwise(word.steps)]
            if last is not first:
                self.guesses.append((first.guess, last.guess, word.text))
                gains.append(math.log(max(last.probability, 1e-30) / max(first.probability, 1e-30)))
        if gains:
            self.gains.append((sum(gains), len(gains)))

    def summary(self) -> StepSummary:
        counts = np.bincount([count for counts in self.by_word.values() for count in counts])
        commonest = sorted(self.by_word.items(), key=lambda pair: -len(pair[1]))[:_WORDS_LISTED]
        changed = [(first, last, true) for first, last, true in self.guesses if first != last]
        better, worse = (sum(guesses[side] == guesses[2] for guesses in changed) for side in (1, 0))
        return StepSummary(
            histogram=(counts / counts.sum()).tolist(),
            by_word={word: WordSteps(len(steps), float(np.mean(steps))) for word, steps in commonest},
            unattended=_mean(self.unattended),
            map_entropy=_mean(self.entropies),
            map_distance=_mean(self.distances),
            calibration=calibration(*np.transpose(self.said_and_true)) if self.said_and_true else None,
            rethought=Rethought(len(self.guesses), len(changed), better, worse),
            look_moves=float(np.median(self.moves)) if self.moves else None,
            first_look_entropy=_mean(self.first_entropies),
            gain=float(_per_word(np.sum(self.gains, 0))) if self.gains else None,
            gain_interval=interval(self.gains, _per_word) if self.gains else None,
        )


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _per_word(totals: np.ndarray) -> np.ndarray:
    return totals[..., 0] / totals[..., 1]


def calibration(confidence: np.ndarray, truth: np.ndarray) -> Calibration:
    """Expected calibration error over equal-width bins."""
    masks = [
        (confidence > low) & (confidence <= high) for low, high in pairwise([-1, *np.linspace(0, 1, _BINS + 1)[1:]])
    ]
    bins = [
        (float(confidence[mask].mean()), float(truth[mask].mean()), int(mask.sum())) for mask in masks if mask.any()
    ]
    return Calibration(sum(abs(said - true) * count for said, true, count in bins) / len(truth), bins)
