"""Caption scores with 95% bootstrap intervals over pictures, and paired differences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rsic_lab.evaluation.scores import Cider, References, bleu, bleu_counts, rouge

NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")
_RESAMPLES = 2000


def resampled_means(rows: np.ndarray) -> np.ndarray:
    """(pictures, ...) -> (resamples, ...). The draws depend only on the count, so two calls are paired."""
    random = np.random.default_rng(0)
    return np.stack([rows[random.integers(len(rows), size=len(rows))].mean(0) for _ in range(_RESAMPLES)])


def interval(rows: Sequence[Any] | np.ndarray, statistic: Callable[[np.ndarray], np.ndarray] = np.asarray) -> list[Any]:
    return np.percentile(statistic(resampled_means(np.asarray(rows, float))), [2.5, 97.5], axis=0).T.tolist()


def _from_means(means: np.ndarray) -> np.ndarray:
    return np.concatenate([bleu(means[..., :-2]), means[..., -2:]], -1)


class Scored:
    """One system's captions, scored picture by picture."""

    def __init__(self, captions: Sequence[str], references: References, cider: Cider) -> None:
        self.cider = cider(captions, references)
        self._rows = np.column_stack([bleu_counts(captions, references), rouge(captions, references), self.cider])

    def scores(self, chosen: Sequence[int] | None = None) -> dict[str, float]:
        rows = self._rows if chosen is None else self._rows[list(chosen)]
        return dict(zip(NAMES, _from_means(rows.mean(0)).tolist(), strict=True))

    def intervals(self) -> dict[str, list[float]]:
        return dict(zip(NAMES, interval(self._rows, _from_means), strict=True))

    def minus(self, other: Scored) -> dict[str, dict[str, Any]]:
        """A paired bootstrap on the same pictures, with a two-sided p-value."""
        differences = _from_means(resampled_means(self._rows)) - _from_means(resampled_means(other._rows))
        mine, theirs = self.scores(), other.scores()
        return {
            name: {
                "other": theirs[name],
                "difference": mine[name] - theirs[name],
                "interval": np.percentile(column, [2.5, 97.5]).tolist(),
                "p": min(1.0, 2 * (min((column <= 0).sum(), (column >= 0).sum()) + 1) / (_RESAMPLES + 1)),
            }
            for name, column in zip(NAMES, differences.T, strict=True)
        }
