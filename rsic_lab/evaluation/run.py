"""Scores a model or a file of predictions, and writes the metrics, the per-picture results and the report."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.models.checkpoint import HASH_LENGTH, Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import in_parallel
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.runtime import default_device
from rsic_core.storage import atomic, file_hash, write_json
from rsic_lab.datasets import Sample, load_captions
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.datasets.captions import name_some
from rsic_lab.evaluation import attention, baselines, mistakes
from rsic_lab.evaluation.detection import detection_scores
from rsic_lab.evaluation.intervals import Scored, interval
from rsic_lab.evaluation.java_scores import java_score
from rsic_lab.evaluation.predictions import read_predictions
from rsic_lab.evaluation.report import write_report
from rsic_lab.evaluation.results import RESULTS_FILE, PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.steps import StepStatistics
from rsic_lab.evaluation.suspicion import Suspicion

_DELETION_PICTURES = 300  # evenly spread; each object word costs two more runs of everything
_SKIPPED = "It was skipped on request."


@dataclass(frozen=True)
class Evaluation:
    data: str
    out: Path
    split: str = "val"
    model: str = "default"  # or a .json file of predictions
    detector: str | None = "bundled"
    against: str | None = None  # another model or file of predictions
    boxes: str | None = None
    skip: Collection[str] = ()  # of "java", "retrieval", "deletion" and "references"
    device: str | None = None  # of the model that is scored

    def run(self) -> dict[str, Any]:
        if (self.out / "metrics.json").exists():
            raise InputError(f"{self.out} already holds an evaluation: choose another folder, or remove it.")
        data, boxes = load_captions(self.data), load_boxes(self.boxes) if self.boxes else None
        print(data.summary())
        if not (everything := data.split(self.split)):
            raise InputError(f"{data.name} has no pictures in its {self.split} split.")
        samples, left_out = self._unseen(everything)
        references = [sample.captions for sample in samples]
        corpus = everything if len(everything) > 1 else data.samples
        cider = Cider([sample.captions for sample in corpus])
        theirs = self._captions(self.against, samples, left_out) if self.against else None
        metrics: dict[str, Any] = {
            "data": data.name,
            "split": self.split,
            "pictures": len(samples),
            "cider_corpus": f"the references of {'this split' if corpus is everything else 'the whole set'}",
            "left_out_as_trained_on": [sample.name for sample in left_out],
        }

        captioner = None if _is_file(self.model) else Captioner.load(self.model, self.detector, self.device)
        if captioner:
            made = self._explain(captioner, samples, cider, metrics)
        else:
            metrics["model"] = {"name": Path(self.model).name}
            pairs = zip(samples, self._captions(self.model, samples, left_out), strict=True)
            made = (PictureResult.of(sample, caption, cider) for sample, caption in pairs)
        results = _write_results(made, self.out / RESULTS_FILE)
        captions = [result.caption for result in results]
        write_json(
            self.out / "predictions.json",
            [{"image_id": s.id, "caption": c} for s, c in zip(samples, captions, strict=True)],
        )

        scored = Scored(captions, references, cider)
        metrics = (
            scored.scores() | {"METEOR": None, "SPICE": None, "missing": {}, "intervals": scored.intervals()} | metrics
        )
        self._add_java_scores(metrics, captions, references)
        metrics |= {"by_scene": _by_scene(samples, scored), "mistakes": _mistakes(results)}
        metrics["baselines"] = self._baselines(samples, data.split("train"), captions, cider)
        if theirs:
            metrics["against"] = {
                "name": Path(self.against or "").name,
                **scored.minus(Scored(theirs, references, cider)),
            }
        if boxes and captioner:
            metrics["pointing"] = attention.pointing(captioner, boxes)
            metrics["detection"] = captioner.detector and detection_scores(captioner.detector, boxes)
        write_report(metrics, results, self.out / "report.html")
        write_json(self.out / "metrics.json", metrics)
        return metrics

    def _unseen(self, samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
        """Leave out pictures that either model was trained on, unless the train split was asked for."""
        models = [name for name in (self.model, self.against) if name and not _is_file(name)]
        seen = set().union(*(Checkpoint.open(name).trained_on() for name in models)) if self.split != "train" else set()
        left_out = [sample for sample in samples if file_hash(sample.path)[:HASH_LENGTH] in seen]
        if left_out:
            print(
                f"Left out because a model was trained on them ({len(left_out)}): {name_some(s.name for s in left_out)}"
            )
        if len(left_out) == len(samples):
            raise InputError(f"The model was trained on every picture of the {self.split} split.")
        dropped = set(left_out)
        return [sample for sample in samples if sample not in dropped], left_out

    def _captions(self, source: str, samples: list[Sample], left_out: list[Sample]) -> list[str]:
        if _is_file(source):
            return read_predictions(Path(source), samples, left_out)
        results = Captioner.load(source, self.detector).explain_many(sample.path for sample in samples)
        return [result.caption for result in tqdm(results, source, len(samples), disable=None)]

    def _explain(
        self, captioner: Captioner, samples: list[Sample], cider: Cider, metrics: dict[str, Any]
    ) -> Iterator[PictureResult]:
        """Yields the results, and then adds the measures of attention to `metrics`."""

        def examine(number: int) -> tuple[Explanation, list[Explanation], list[list[float]]]:
            seen, random = captioner.observe(samples[number].path), np.random.default_rng(number)
            result = captioner.explain(seen)
            tested = "deletion" not in self.skip and number % -(-len(samples) // _DELETION_PICTURES) == 0
            nouns = attention.object_words(result) if tested else []
            covered = [attention.deletion_falls(captioner, result, index, random) for index in nouns]
            references = () if "references" in self.skip else samples[number].captions
            return result, read_references(captioner, seen, references), covered

        steps, falls, suspicion = StepStatistics(), [], Suspicion([sample.captions for sample in samples])
        examined = tqdm(in_parallel(examine, range(len(samples))), "captions", len(samples), disable=None)
        for sample, (result, readings, covered) in zip(samples, examined, strict=True):
            steps.add_caption(result)
            for reading in readings:
                steps.add_reference(reading)
            falls += covered
            yield PictureResult.explained(sample, result, suspicion(readings), cider)
        detector = captioner.detector_source
        metrics |= {"model": asdict(captioner.model_source), "detector": detector and asdict(detector)}
        metrics |= {"steps": steps.summary(), "deletion": attention.deletion_summary(falls)}

    def _add_java_scores(
        self, metrics: dict[str, Any], captions: list[str], references: Sequence[Sequence[str]]
    ) -> None:
        for name in ("METEOR", "SPICE"):
            try:
                if "java" in self.skip:
                    raise InputError(_SKIPPED)
                metrics[name], each = java_score(name, captions, references)
                # A set's METEOR is not the mean of its pictures', so their spread is centred on it.
                metrics["intervals"][name] = [bound + metrics[name] - float(np.mean(each)) for bound in interval(each)]
            except InputError as error:
                metrics["missing"][name] = str(error)

    def _baselines(
        self, samples: list[Sample], train: list[Sample], captions: list[str], cider: Cider
    ) -> dict[str, Any]:
        found: dict[str, Any] = {"one_reference": baselines.one_reference(samples, cider)}
        if train and self.split != "train":
            found["copied_from_training"] = baselines.copied_share(captions, train)
            if "retrieval" not in self.skip:  # with the default encoder, so that all models meet the same baseline
                encoder = FeatureExtractor(ModelConfig(), None, default_device())
                found["nearest_training"] = baselines.nearest_training(samples, train, encoder, cider)
        return found


def _is_file(source: str) -> bool:
    return source.lower().endswith(".json")


def _write_results(results: Iterator[PictureResult], path: Path) -> list[PictureResult]:
    """Write each result as it comes, and keep it without its maps."""
    kept = []
    with atomic(path) as partial, partial.open("w", encoding="utf-8") as file:
        for result in results:
            file.write(json.dumps(vars(result), separators=(",", ":")) + "\n")
            kept.append(replace(result, explanation=None))
    return kept


def _by_scene(samples: list[Sample], scored: Scored) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[sample.scene].append(index)
    return {
        scene: {"pictures": len(chosen), **scored.scores(chosen)} for scene, chosen in sorted(groups.items()) if scene
    }


def _mistakes(results: list[PictureResult]) -> dict[str, Any]:
    invented = {r.name: found for r in results if (found := mistakes.unsupported_objects(r.caption, r.references))}
    counts = [
        (r.name, label, agrees)
        for r in results
        for label, agrees in mistakes.checked_counts(r.caption, r.references).items()
    ]
    wrong = [{"picture": name, "object": label} for name, label, agrees in counts if not agrees]
    return {"unsupported_objects": invented, "counts_checked": len(counts), "wrong_counts": wrong}
