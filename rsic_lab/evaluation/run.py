"""Scores a model or a file of predictions, and writes the metrics, the per-picture results and the report."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import atomic, write_file, write_json
from rsic_core.hashing import file_hash
from rsic_core.models.detector import BUNDLED, load_detector
from rsic_core.models.runtime import default_device
from rsic_core.text import tokenize
from rsic_lab.checkpoints import HASH_LENGTH, trained_on
from rsic_lab.datasets import CaptionSet, Sample, load_captions, spread
from rsic_lab.datasets.boxes import BoxSet, load_boxes
from rsic_lab.datasets.captions import name_some
from rsic_lab.evaluation.attention import deletion_summary, pointing
from rsic_lab.evaluation.baselines import baselines
from rsic_lab.evaluation.counting import counting
from rsic_lab.evaluation.detection import detection_scores
from rsic_lab.evaluation.examination import Examination, Examiner, Outcome
from rsic_lab.evaluation.findings import findings, loss_split
from rsic_lab.evaluation.intervals import Difference, Rate, Scored
from rsic_lab.evaluation.java_scores import JavaScores
from rsic_lab.evaluation.metrics import METRICS_FILE, Comparison, Metrics, Pair
from rsic_lab.evaluation.mistakes import Mistakes
from rsic_lab.evaluation.report import render_report
from rsic_lab.evaluation.results import RESULTS_FILE
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.evaluation.systems import OWN_WORDING, Model, Predictions, open_system
from rsic_lab.evaluation.tables import csv_table, latex_table
from rsic_lab.output_folder import claimed
from rsic_lab.scene_names import WILD, names_scene

REPORT_FILE, _PREDICTIONS_FILE = "report.html", "predictions.json"
_TABLES = {"scores.csv": csv_table, "scores.tex": latex_table}
_EXTREMES = 6  # wins, and losses


@dataclass(frozen=True)
class _Selection:
    data: CaptionSet
    samples: list[Sample]
    trained_on: list[str]
    without_prediction: list[str]
    cider: Cider
    cider_corpus: str


@dataclass(frozen=True)
class Evaluation:
    data: str
    out: Path
    split: str = "val"
    model: str = "default"  # or a file of predictions
    detector: str | None = BUNDLED
    wording: str | None = OWN_WORDING
    against: str | None = None  # another model or file of predictions
    against_detector: str | None = BUNDLED
    against_wording: str | None = OWN_WORDING
    boxes: str | None = None
    skip: Collection[str] = ()  # of "java", "retrieval", "deletion" and "references"
    device: str | None = None  # of the model that is scored, as are the search's settings
    beam_size: int | None = None
    max_steps: int | None = None
    epsilon: float | None = None
    scenes: Sequence[str] = ()
    ids: Sequence[str] = ()
    limit: int | None = None

    def run(self) -> Metrics:
        """No file appears until all is measured, so a run that was stopped can be started again."""
        data, boxes = load_captions(self.data), load_boxes(self.boxes) if self.boxes else None
        print(data.summary(), *([boxes.summary(str(self.boxes))] if boxes else []), sep="\n")
        if self.out.resolve() == data.root:
            raise InputError(f"{self.out} is the data set's own folder, where results would pass for captions.")
        search = {"beam_size": self.beam_size, "max_steps": self.max_steps, "epsilon": self.epsilon}
        with claimed(self.out, [METRICS_FILE, RESULTS_FILE, REPORT_FILE, _PREDICTIONS_FILE, *_TABLES]):
            system = open_system(self.model, data, self.detector, self.wording, self.device, **search)
            other = (
                open_system(self.against, data, self.against_detector, self.against_wording) if self.against else None
            )
            chosen = self._select(data, [system, *([other] if other else [])])
            suspicion = Suspicion.of([sample.captions for sample in chosen.samples])
            with atomic(self.out / RESULTS_FILE) as partial, partial.open("w", encoding="utf-8") as file:
                found = Examiner(system, other, chosen.samples, chosen.cider, suspicion, self.skip).run(file)
                if not found.outcomes:
                    raise InputError(f"No picture can be scored. {next(iter(found.unreadable.values()))}")
                metrics = self._measure(system, other, chosen, found, boxes)
                file.flush()
                report = render_report(metrics, [outcome.result for outcome in found.outcomes], file_hash(partial))
            said = [{"image_id": one.sample.id, "caption": one.result.caption} for one in found.outcomes]
            write_json(self.out / _PREDICTIONS_FILE, said)
            write_file(self.out / REPORT_FILE, report)
            for name, table in _TABLES.items():
                write_file(self.out / name, table(metrics))
            metrics.save(self.out / METRICS_FILE)
        return metrics

    def _select(self, data: CaptionSet, systems: Sequence[Model | Predictions]) -> _Selection:
        """The pictures that every system has a caption for and, unless the split is train, was not trained on."""
        if not (everything := data.split(self.split)):
            raise InputError(f"{data.name} has no pictures in its {self.split} split.")
        asked = self._slice(everything)
        models = [system for system in systems if isinstance(system, Model) and self.split != "train"]
        seen = set().union(*(trained_on(model.captioner.checkpoint) for model in models))
        learnt = {sample for sample in asked if seen and file_hash(sample.path)[:HASH_LENGTH] in seen}
        files = [system.by_sample for system in systems if isinstance(system, Predictions)]
        unsaid = {sample for sample in asked for said in files if sample not in said} - learnt
        if not (samples := [sample for sample in asked if sample not in learnt and sample not in unsaid]):
            cause = "has no prediction" if unsaid else "is one that a model was trained on"
            raise InputError(f"Every picture of the {self.split} split {cause}.")
        corpus, described = (everything, "this split") if len(everything) > 1 else (data.samples, "the whole set")
        names = ([sample.name for sample in everything if sample in group] for group in (learnt, unsaid))
        cider = Cider.of([sample.captions for sample in corpus])
        samples = spread(samples, self.limit or len(samples))
        return _Selection(data, samples, next(names), next(names), cider, f"the references of {described}")

    def _slice(self, samples: list[Sample]) -> list[Sample]:
        if self.limit is not None and self.limit < 1:
            raise InputError("The limit must be at least 1.")
        ids, known = set(self.ids), {key for sample in samples for key in (sample.id, sample.name, sample.path.name)}
        if unknown := (set(self.scenes) - {sample.scene for sample in samples}) | (ids - known):
            raise InputError(f"The {self.split} split has no {name_some(sorted(unknown))}.")
        named = [sample for sample in samples if not ids or ids & {sample.id, sample.name, sample.path.name}]
        if not (chosen := [sample for sample in named if not self.scenes or sample.scene in self.scenes]):
            raise InputError("None of those pictures is of those scene classes.")
        return chosen

    def _measure(
        self,
        system: Model | Predictions,
        other: Model | Predictions | None,
        chosen: _Selection,
        found: Examination,
        boxes: BoxSet | None,
    ) -> Metrics:
        outcomes, cider = found.outcomes, chosen.cider
        samples, captions = [one.sample for one in outcomes], [one.result.caption for one in outcomes]
        references = [sample.captions for sample in samples]
        scored, java = Scored.of(captions, references, cider), JavaScores.of(captions, references, "java" in self.skip)
        against = None
        if other:
            theirs = [one.other_caption or "" for one in outcomes]
            their_java = JavaScores.of(theirs, references, "java" in self.skip)
            against = _comparison(other, outcomes, scored, Scored.of(theirs, references, cider), java.minus(their_java))
        captioner = system.captioner if isinstance(system, Model) else None
        detector = load_detector(self.detector, self.device or default_device()) if boxes and self.detector else None
        plain = [one.plain_caption for one in outcomes]
        named = [names_scene(one.plain_caption, one.sample.scene) for one in outcomes if one.sample.scene]
        boxed = [one.has_boxes for one in outcomes if system.detector and one.sample.scene.lower() in WILD]
        train = chosen.data.split("train") if self.split != "train" else []
        return Metrics(
            scores=scored.scores() | java.totals(),
            missing=java.missing,
            intervals=scored.intervals() | java.intervals(),
            data=chosen.data.name,
            split=self.split,
            pictures=len(outcomes),
            cider_corpus=chosen.cider_corpus,
            left_out_as_trained_on=chosen.trained_on,
            unreadable=found.unreadable,
            without_prediction=chosen.without_prediction,
            blank_captions=[one.sample.name for one in outcomes if _has_blank(one)],
            model=system.named,
            detector=system.detector,
            wording=system.wording,
            without_wording=Scored.of(plain, references, cider).scores() if system.wording else None,
            scene_named=Rate.of(named) if named else None,
            boxes_in_wild_scenes=Rate.of(boxed) if boxed else None,
            slice=", ".join(f"{name} {value}" for name in ("scenes", "ids", "limit") if (value := getattr(self, name))),
            search=system.captioner.options(system.wording, **system.search) if isinstance(system, Model) else None,
            findings=findings(samples, captions),
            loss=loss_split(samples, captions, cider),
            by_scene={scene: {"pictures": len(own), **scored.scores(own)} for scene, own in _scenes(outcomes).items()},
            mistakes=Mistakes.of(samples, captions),
            baselines=baselines(samples, captions, train, cider, "retrieval" not in self.skip),
            against=against,
            steps=found.steps.summary() if captioner else None,
            deletion=deletion_summary(found.falls),
            pointing=pointing(captioner, boxes) if captioner and boxes else None,
            counting=counting(captioner, boxes) if captioner and boxes else None,
            detection=detection_scores(detector, boxes) if detector and boxes else None,
        )


def _has_blank(outcome: Outcome) -> bool:
    return any(said is not None and not tokenize(said) for said in (outcome.result.caption, outcome.other_caption))


def _scenes(outcomes: Sequence[Outcome]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, outcome in enumerate(outcomes):
        groups[outcome.sample.scene].append(index)
    return {scene: groups[scene] for scene in sorted(groups) if scene}


def _comparison(
    other: Model | Predictions, outcomes: Sequence[Outcome], mine: Scored, theirs: Scored, java: dict[str, Difference]
) -> Comparison:
    gaps = (mine.rows[:, -1] - theirs.rows[:, -1]).tolist()
    pairs = [
        Pair(o.sample.name, o.result.caption, o.other_caption or "", g) for o, g in zip(outcomes, gaps, strict=True)
    ]
    pairs.sort(key=lambda pair: -abs(pair.difference))
    return Comparison(
        other.named.name,
        mine.minus(theirs) | java,
        other.detector,
        other.wording,
        {s: Scored(mine.rows[own]).minus(Scored(theirs.rows[own]))["CIDEr"] for s, own in _scenes(outcomes).items()},
        [pair for pair in pairs if pair.difference > 0][:_EXTREMES],
        [pair for pair in pairs if pair.difference < 0][:_EXTREMES],
    )
