"""Caption scores with 95% bootstrap intervals over pictures, and paired differences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rsic_lab.evaluation.scores import Cider, References, bleu, bleu_counts, rouge

NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")
_RESAMPLES = 2000

type Interval = tuple[float, float]


def resampled_means(rows: np.ndarray) -> np.ndarray:
    """(pictures, ...) -> (resamples, ...). The draws depend only on the count, so two calls are paired."""
    random = np.random.default_rng(0)
    return np.stack([rows[random.integers(len(rows), size=len(rows))].mean(0) for _ in range(_RESAMPLES)])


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
        """With Wilson's interval, which stays honest near 0 and 1."""
        count, among, z = int(sum(outcomes)), len(outcomes), 1.96
        half = z * (count * (among - count) / among + z**2 / 4) ** 0.5
        low, high = ((count + z**2 / 2 + side * half) / (among + z**2) for side in (-1, 1))
        return cls(count / among, count, among, (max(0, low), min(1, high)))


@dataclass(frozen=True)
class Difference:
    other: float
    difference: float
    interval: Interval
    p: float  # two-sided

    @classmethod
    def of(cls, mine: float, theirs: float, resampled: np.ndarray) -> Difference:
        beyond = int(min((resampled <= 0).sum(), (resampled >= 0).sum()))
        return cls(theirs, mine - theirs, _middle(resampled), min(1.0, 2 * (beyond + 1) / (_RESAMPLES + 1)))


def _from_means(means: np.ndarray) -> np.ndarray:
    return np.concatenate([bleu(means[..., :-2]), means[..., -2:]], -1)


@dataclass(frozen=True)
class Scored:
    """One system's captions, scored picture by picture."""

    rows: np.ndarray  # BLEU's counts, ROUGE-L and CIDEr

    @classmethod
    def of(cls, captions: Sequence[str], references: References, cider: Cider) -> Scored:
        columns = bleu_counts(captions, references), rouge(captions, references), cider(captions, references)
        return cls(np.column_stack(columns))

    def scores(self, chosen: Sequence[int] | None = None) -> dict[str, float]:
        rows = self.rows if chosen is None else self.rows[list(chosen)]
        return dict(zip(NAMES, _from_means(rows.mean(0)).tolist(), strict=True))

    def intervals(self) -> dict[str, Interval]:
        return dict(zip(NAMES, map(_middle, _from_means(resampled_means(self.rows)).T), strict=True))

    def minus(self, other: Scored) -> dict[str, Difference]:
        """A paired bootstrap on the same pictures."""
        resampled = _from_means(resampled_means(self.rows)) - _from_means(resampled_means(other.rows))
        mine, theirs = self.scores(), other.scores()
        return {n: Difference.of(mine[n], theirs[n], column) for n, column in zip(NAMES, resampled.T, strict=True)}
