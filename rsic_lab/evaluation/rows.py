"""An evaluation as lists of flat rows, which pandas and the CSV tables take as they are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields

from rsic_lab.evaluation.metrics import SCORE_NAMES, Metrics
from rsic_lab.evaluation.results import PictureResult


@dataclass(frozen=True)
class ScoreRow:
    system: str
    scene: str  # empty for all the pictures
    pictures: int
    Bleu_1: float | None
    Bleu_2: float | None
    Bleu_3: float | None
    Bleu_4: float | None
    ROUGE_L: float | None
    CIDEr: float | None
    METEOR: float | None
    SPICE: float | None
    fit: float | None


@dataclass(frozen=True)
class DifferenceRow:
    scene: str  # empty for all the pictures
    pictures: int
    metric: str
    score: float
    other_score: float
    difference: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class FindingRow:
    kind: str
    title: str
    count: int
    among: int
    share: float
    low: float
    high: float
    writers: float | None
    part_of: str | None
    pictures: list[str]


@dataclass(frozen=True)
class PictureRow:
    name: str
    split: str
    scene: str
    caption: str
    score: float | None
    fit: float | None
    confidence: float | None
    steps: float | None
    disagreement: int | None
    suspicion: float | None
    other_caption: str | None
    other_score: float | None
    other_fit: float | None
    references: Sequence[str]


@dataclass(frozen=True)
class Results:
    metrics: Metrics
    scores: list[ScoreRow]
    differences: list[DifferenceRow]
    findings: list[FindingRow]
    pictures: list[PictureRow]

    @classmethod
    def of(cls, metrics: Metrics, results: Sequence[PictureResult]) -> Results:
        pictures = [PictureRow(*(getattr(one, column.name) for column in fields(PictureRow))) for one in results]
        return cls(metrics, list(_scores(metrics)), list(_differences(metrics)), list(_findings(metrics)), pictures)


def _parts(metrics: Metrics) -> Iterator[tuple[str, int, Mapping[str, float | None]]]:
    """All the pictures, then each scene class."""
    yield "", metrics.pictures, metrics.scores
    for scene, scores in metrics.by_scene.items():
        yield scene, int(scores["pictures"]), scores


def _scores(metrics: Metrics) -> Iterator[ScoreRow]:
    for scene, pictures, scores in _parts(metrics):
        yield ScoreRow(metrics.systems[0], scene, pictures, *map(scores.get, SCORE_NAMES))
        if against := metrics.against:
            theirs = {name: pair.other for name, pair in against.by_scene.get(scene, against.differences).items()}
            yield ScoreRow(metrics.systems[1], scene, pictures, *map(theirs.get, SCORE_NAMES))


def _differences(metrics: Metrics) -> Iterator[DifferenceRow]:
    if against := metrics.against:
        for scene, pictures, scores in _parts(metrics):
            for name, pair in against.by_scene.get(scene, against.differences).items():
                own = scores[name] or 0.0
                yield DifferenceRow(scene, pictures, name, own, pair.other, pair.difference, *pair.interval, pair.p)


def _findings(metrics: Metrics) -> Iterator[FindingRow]:
    for one in metrics.findings or ():
        rate = one.rate.count, one.rate.among, one.rate.share, *one.rate.interval
        yield FindingRow(one.kind, one.title, *rate, one.writers, one.part_of, one.pictures)
