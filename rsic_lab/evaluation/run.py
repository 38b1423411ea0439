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
from rsic_lab.datasets import CaptionSet, Sample, load_captions
from rsic_lab.datasets.boxes import BoxSet, load_boxes
from rsic_lab.evaluation.attention import deletion_summary, pointing
from rsic_lab.evaluation.baselines import baselines
from rsic_lab.evaluation.counting import counting
from rsic_lab.evaluation.detection import detection_scores
from rsic_lab.evaluation.examination import Examination, Examiner, Outcome
from rsic_lab.evaluation.intervals import Rate, Scored
from rsic_lab.evaluation.java_scores import JavaScores
from rsic_lab.evaluation.metrics import METRICS_FILE, Comparison, Metrics
from rsic_lab.evaluation.mistakes import Mistakes
from rsic_lab.evaluation.report import render_report
from rsic_lab.evaluation.results import RESULTS_FILE
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.evaluation.systems import OWN_WORDING, Model, Predictions, open_system
from rsic_lab.output_folder import claimed
from rsic_lab.scene_names import WILD, names_scene

REPORT_FILE, _PREDICTIONS_FILE = "report.html", "predictions.json"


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
    device: str | None = None  # of the model that is scored

    def run(self) -> Metrics:
        """No file appears until all is measured, so a run that was stopped can be started again."""
        data, boxes = load_captions(self.data), load_boxes(self.boxes) if self.boxes else None
        print(data.summary(), *([boxes.summary(str(self.boxes))] if boxes else []), sep="\n")
        if self.out.resolve() == data.root:
            raise InputError(f"{self.out} is the data set's own folder, where results would pass for captions.")
        with claimed(self.out, [METRICS_FILE, RESULTS_FILE, REPORT_FILE, _PREDICTIONS_FILE]):
            system = open_system(self.model, data, self.detector, self.wording, self.device)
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
                report = render_report(metrics, [outcome.result for outcome in found.outcomes])
            said = [{"image_id": one.sample.id, "caption": one.result.caption} for one in found.outcomes]
            write_json(self.out / _PREDICTIONS_FILE, said)
            write_file(self.out / REPORT_FILE, report)
            metrics.save(self.out / METRICS_FILE)
        return metrics

    def _select(self, data: CaptionSet, systems: Sequence[Model | Predictions]) -> _Selection:
        """The pictures that every system has a caption for and, unless the split is train, was not trained on."""
        if not (everything := data.split(self.split)):
            raise InputError(f"{data.name} has no pictures in its {self.split} split.")
        models = [system for system in systems if isinstance(system, Model) and self.split != "train"]
        seen = set().union(*(trained_on(model.captioner.checkpoint) for model in models))
        learnt = {sample for sample in everything if seen and file_hash(sample.path)[:HASH_LENGTH] in seen}
        files = [system.by_sample for system in systems if isinstance(system, Predictions)]
        unsaid = {sample for sample in everything for said in files if sample not in said} - learnt
        if not (samples := [sample for sample in everything if sample not in learnt and sample not in unsaid]):
            cause = "has no prediction" if unsaid else "is one that a model was trained on"
            raise InputError(f"Every picture of the {self.split} split {cause}.")
        corpus, described = (everything, "this split") if len(everything) > 1 else (data.samples, "the whole set")
        names = ([sample.name for sample in everything if sample in group] for group in (learnt, unsaid))
        cider = Cider([sample.captions for sample in corpus])
        return _Selection(data, samples, next(names), next(names), cider, f"the references of {described}")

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
            differences = scored.minus(Scored.of(theirs, references, cider))
            differences |= java.minus(JavaScores.of(theirs, references, "java" in self.skip))
            against = Comparison(other.named.name, differences, other.detector, other.wording)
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
            by_scene=_by_scene(samples, scored),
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


def _by_scene(samples: list[Sample], scored: Scored) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.scene].append(index)
    return {
        scene: {"pictures": len(chosen), **scored.scores(chosen)} for scene, chosen in sorted(groups.items()) if scene
    }
