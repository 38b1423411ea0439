"""What an evaluation finds. metrics.json holds these fields, with the scores at its top level."""

from dataclasses import asdict, dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import read_json, write_json
from rsic_core.models.search import SearchOptions
from rsic_core.validation import validated
from rsic_lab.evaluation.attention import Deletion, Pointing
from rsic_lab.evaluation.baselines import Baselines
from rsic_lab.evaluation.counting import Counting
from rsic_lab.evaluation.detection import Detection
from rsic_lab.evaluation.findings import Finding, LossSplit
from rsic_lab.evaluation.intervals import NAMES, Difference, Interval, Rate
from rsic_lab.evaluation.java_scores import JAVA_NAMES
from rsic_lab.evaluation.mistakes import Mistakes
from rsic_lab.evaluation.steps import StepSummary

METRICS_FILE = "metrics.json"
SCORE_NAMES = (*NAMES, *JAVA_NAMES)


@dataclass(frozen=True)
class Named:
    name: str
    hash: str | None = None  # a file of predictions has none


@dataclass(frozen=True)
class Pair:
    picture: str
    caption: str
    other_caption: str
    difference: float  # in CIDEr


@dataclass(frozen=True)
class Comparison:
    """With the other system, on the same pictures."""

    name: str
    differences: dict[str, Difference]
    detector: Named | None = None
    wording: str | None = None
    by_scene: dict[str, Difference] | None = None  # in CIDEr
    wins: list[Pair] | None = None  # the largest
    losses: list[Pair] | None = None


@dataclass(frozen=True, kw_only=True)
class Metrics:
    scores: dict[str, float | None]
    missing: dict[str, str]  # why a score is None
    intervals: dict[str, Interval]
    data: str
    split: str
    pictures: int
    cider_corpus: str
    left_out_as_trained_on: list[str]
    unreadable: dict[str, str] | None = None  # pictures that are not scored, and why
    without_prediction: list[str] | None = None  # nor are these
    blank_captions: list[str] | None = None  # these are, and score 0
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
    mistakes: Mistakes
    baselines: Baselines
    against: Comparison | None = None
    steps: StepSummary | None = None
    deletion: Deletion | None = None
    pointing: Pointing | None = None
    counting: Counting | None = None
    detection: Detection | None = None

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
        return validated(cls, stored, str(path))
