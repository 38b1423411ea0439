"""What an evaluation finds. metrics.json holds these fields, with the scores at its top level."""

from dataclasses import asdict, dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import read_json, write_json
from rsic_core.models.search import SearchOptions
from rsic_core.validation import validated
from rsic_lab.evaluation.attention import Deletion, Pointing
from rsic_lab.evaluation.baselines import Baselines
from rsic_lab.evaluation.comparison import Comparison
from rsic_lab.evaluation.counting import Counting
from rsic_lab.evaluation.detection import Detection
from rsic_lab.evaluation.findings import Finding
from rsic_lab.evaluation.intervals import FIT, NAMES, Interval, Rate
from rsic_lab.evaluation.java_scores import JAVA_NAMES
from rsic_lab.evaluation.loss import LossSplit
from rsic_lab.evaluation.mistakes import Mistakes
from rsic_lab.evaluation.steps import StepSummary
from rsic_lab.evaluation.systems import Named

METRICS_FILE = "metrics.json"
SCORE_NAMES = (*NAMES, *JAVA_NAMES, FIT)


@dataclass(frozen=True, kw_only=True)
class Metrics:
    scores: dict[str, float | None]
    missing: dict[str, str]  # why a score is None
    intervals: dict[str, Interval]
    data: str
    split: str
    pictures: int
    cider_corpus: str | None  # None for pictures with no references
    systems: list[str]  # as the tables call the one or two
    left_out_as_trained_on: list[str]
    scored_though_trained_on: list[str] | None = None  # where there are no references to give away
    unreadable: dict[str, str] | None = None  # pictures that are not scored, and why
    without_prediction: list[str] | None = None  # nor are these
    blank_captions: list[str] | None = None  # these are, and score 0
    predictions_elsewhere: int = 0  # for pictures of other splits
    matcher: str | None = None  # which gave the fit
    poor_fits: Rate | None = None
    model: Named
    detector: Named | None = None
    wording: str | None = None
    without_wording: dict[str, float] | None = None  # the scores when none is asked for
    scene_named: Rate | None = None  # by the captions with no wording
    boxes_in_wild_scenes: Rate | None = None
    slice: str = ""  # what was asked for, if not the whole split
    search: SearchOptions | None = None
    findings: list[Finding] | None = None
    loss: LossSplit | None = None
    by_scene: dict[str, dict[str, float]]
    mistakes: Mistakes | None = None
    baselines: Baselines | None = None
    against: Comparison | None = None
    steps: StepSummary | None = None
    deletion: Deletion | None = None
    pointing: Pointing | None = None
    counting: Counting | None = None
    detection: Detection | None = None

    @property
    def main_score(self) -> str:
        """By which pictures and classes are ranked."""
        return "CIDEr" if self.cider_corpus else FIT

    def caveats(self) -> dict[str, list[str]]:
        """The pictures that are not scored like the rest, under what is said of them."""
        groups = {
            "Left out because a model was trained on them": self.left_out_as_trained_on,
            "Left out because they cannot be described": list(self.unreadable or ()),
            "Left out because they have no prediction, so this is a subset": self.without_prediction,
            "Scored with a blank caption": self.blank_captions,
            "Scored although a model was trained on them": self.scored_though_trained_on,
        }
        return {caveat: names for caveat, names in groups.items() if names}

    def save(self, path: Path) -> None:
        stored = asdict(self)
        if against := stored.pop("against"):
            stored["against"] = against.pop("differences") | against
        write_json(path, stored.pop("scores") | stored)

    @classmethod
    def load(cls, path: Path) -> Metrics:
        if not isinstance(stored := read_json(path), dict):
            raise InputError(f"{path} is not an evaluation's metrics.")
        stored["scores"] = {name: stored.pop(name, None) for name in SCORE_NAMES}
        if against := stored.get("against"):
            against["differences"] = {name: against.pop(name) for name in SCORE_NAMES if name in against}
        stored.setdefault("systems", [side["name"] for side in (stored.get("model"), against) if side])
        return validated(cls, stored, str(path))
