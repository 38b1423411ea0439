"""Two systems on the same pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rsic_core.models.search import SearchOptions
from rsic_lab.evaluation.intervals import Difference
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.evaluation.systems import Named

_EXTREMES = 6  # wins, and losses


@dataclass(frozen=True)
class Pair:
    picture: str
    caption: str
    other_caption: str
    difference: float  # in CIDEr, or in fit where there are no references


@dataclass(frozen=True)
class Comparison:
    """The other system with its settings, and the first one's scores minus its."""

    name: str
    differences: dict[str, Difference]
    hash: str | None = None
    detector: Named | None = None
    wording: str | None = None
    search: SearchOptions | None = None
    by_scene: dict[str, dict[str, Difference]] = field(default_factory=dict)
    wins: list[Pair] = field(default_factory=list)  # the largest
    losses: list[Pair] = field(default_factory=list)


def wins_and_losses(results: Sequence[PictureResult]) -> tuple[list[Pair], list[Pair]]:
    pairs = []
    for one in results:
        mine, theirs = (one.score, one.other_score) if one.references else (one.fit, one.other_fit)
        if mine is not None and theirs is not None:
            pairs.append(Pair(one.name, one.caption, one.other_caption or "", mine - theirs))
    pairs.sort(key=lambda pair: -abs(pair.difference))
    wins, losses = ([pair for pair in pairs if pair.difference * sign > 0][:_EXTREMES] for sign in (1, -1))
    return wins, losses
