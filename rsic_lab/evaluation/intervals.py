"""Caption scores with 95% bootstrap intervals over pictures, and paired differences."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
from numpy.typing import ArrayLike

from rsic_lab.evaluation.scores import Cider, References, bleu, bleu_counts, rouge

NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")
FIT = "fit"
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 50_000

type Interval = tuple[float, float]


def resampled_means(rows: np.ndarray) -> np.ndarray:
    """(pictures, ...) -> (resamples, ...). The draws depend only on the count, so two calls are paired."""
    random, count = np.random.default_rng(0), len(rows)
    groups = batched(range(_RESAMPLES), max(1, _DRAWS_AT_ONCE // count), strict=False)
    return np.concatenate([rows[random.integers(count, size=(len(group), count))].mean(1) for group in groups])


def interval(rows: ArrayLike, statistic: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Interval:
    return _middle(statistic(resampled_means(np.asarray(rows, float))))


def _middle(resampled: np.ndarray) -> Interval:
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return low, high


@dataclass(frozen=True)
class Rate:
    share: float
    count: int
    among: int
    interval: Interval

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> Rate:
        return cls.counted(int(sum(outcomes)), len(outcomes))

    @classmethod
    def counted(cls, count: int, among: int) -> Rate:
        return cls(count / among, count, among, wilson(count, among))


def wilson(count: int, among: int, z: float = 1.96) -> Interval:
    """A share's interval, which stays honest near 0 and 1."""
    half = z * (count * (among - count) / among + z**2 / 4) ** 0.5
    low, high = ((count + z**2 / 2 + side * half) / (among + z**2) for side in (-1, 1))
    return max(0, low), min(1, high)


@dataclass(frozen=True)
class Difference:
    other: float
    difference: float
    interval: Interval
    p: float  # two-sided

    @classmethod
    def of(cls, mine: float, theirs: float, resampled: np.ndarray, pictures: int) -> Difference:
        beyond = int(min((resampled <= 0).sum(), (resampled >= 0).sum()))
        least = 2 * 0.5**pictures  # the chance that so few pictures all fall on one side
        return cls(theirs, mine - theirs, _middle(resampled), min(1.0, max(least, 2 * (beyond + 1) / (_RESAMPLES + 1))))

    @property
    def significance(self) -> str:
        """The resamplings cannot show a p below 0.001."""
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"


@dataclass(frozen=True)
class Scored:
    """One system's captions, scored picture by picture."""

    each: Mapping[str, np.ndarray]  # of the scores that are a mean over pictures
    counts: np.ndarray | None = None  # BLEU's, which is not

    @classmethod
    def of(cls, captions: Sequence[str], references: References, cider: Cider) -> Scored:
        each = {"ROUGE_L": rouge(captions, references), "CIDEr": cider(captions, references)}
        return cls(each, bleu_counts(captions, references))

    def including(self, more: Mapping[str, np.ndarray]) -> Scored:
        return replace(self, each={**self.each, **more})

    def only(self, pictures: list[int]) -> Scored:
        each = {name: values[pictures] for name, values in self.each.items()}
        return Scored(each, None if self.counts is None else self.counts[pictures])

    def scores(self) -> dict[str, float]:
        return {name: float(value) for name, value in self._by(lambda rows: rows.mean(0)).items()}

    def intervals(self) -> dict[str, Interval]:
        return {name: _middle(values) for name, values in self._by(resampled_means).items()}

    def minus(self, other: Scored) -> dict[str, Difference]:
        """A paired bootstrap on the same pictures, for the scores that both have."""
        mine, theirs = self.scores(), other.scores()
        my_draws, their_draws = self._by(resampled_means), other._by(resampled_means)
        count = max(map(len, self.each.values()), default=0)
        return {n: Difference.of(mine[n], theirs[n], my_draws[n] - their_draws[n], count) for n in mine if n in theirs}

    def _by(self, mean: Callable[[np.ndarray], np.ndarray]) -> dict[str, np.ndarray]:
        bleus = {} if self.counts is None else dict(zip(NAMES, bleu(mean(self.counts)).T, strict=False))
        return bleus | {name: mean(values) for name, values in self.each.items()}
