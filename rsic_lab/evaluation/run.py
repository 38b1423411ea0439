"""Scores a model or a file of predictions, and writes the metrics, the per-picture results, tables and a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from rsic_core.errors import InputError
from rsic_core.files import atomic, write_file, write_json
from rsic_core.hashing import file_hash
from rsic_core.models.detector import BUNDLED, load_detector
from rsic_core.models.runtime import default_device
from rsic_core.validation import validated
from rsic_lab.datasets import CaptionSet, load_captions
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.datasets.captions import load_pictures
from rsic_lab.datasets.layouts import NoCaptionsError
from rsic_lab.evaluation.examination import Examiner
from rsic_lab.evaluation.measurement import Measurement
from rsic_lab.evaluation.metrics import METRICS_FILE
from rsic_lab.evaluation.predictions import is_predictions
from rsic_lab.evaluation.report import render_report
from rsic_lab.evaluation.results import RESULTS_FILE
from rsic_lab.evaluation.rows import Results
from rsic_lab.evaluation.selection import Slice, Split, select
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.evaluation.systems import OWN_WORDING, Model, Predictions, Settings, System, distinct_names
from rsic_lab.evaluation.tables import TABLES
from rsic_lab.matching import Matcher
from rsic_lab.output_folder import claimed

REPORT_FILE, _PREDICTIONS_FILE = "report.html", "predictions.json"


@dataclass(frozen=True)
class Evaluation:
    """The fields are the options of `rsic evaluate`."""

    data: str | Path
    out: str | Path
    split: Split | None = None
    model: str | Path = "default"  # or a file of predictions
    detector: str | Path | None = BUNDLED
    wording: str | None = OWN_WORDING
    against: str | Path | None = None  # another model or file of predictions
    against_detector: str | Path | None = BUNDLED
    against_wording: str | None = OWN_WORDING
    boxes: str | Path | None = None
    skip: Sequence[Literal["java", "retrieval", "deletion", "references"]] = ()
    device: str | None = None  # of `model`
    beam_size: int | None = None
    max_steps: int | None = None
    epsilon: float | None = None
    against_beam_size: int | None = None
    against_max_steps: int | None = None
    against_epsilon: float | None = None
    scenes: Sequence[str] = ()
    ids: Sequence[str | int] = ()
    limit: PositiveInt | None = None
    fit: bool = False
    no_references: bool = False
    names: Sequence[str] = ()

    def run(self) -> Results:
        """No file appears until all is measured, so a run that was stopped can be started again."""
        validated(Evaluation, vars(self))
        if self.names and len(set(self.names)) != (count := 1 + bool(self.against)):
            raise InputError("Give two different names, one for each system." if count > 1 else "Give one name.")
        out, data, boxes = Path(self.out), self._read_data(), load_boxes(self.boxes) if self.boxes else None
        print(data.summary(), *([boxes.summary(str(self.boxes))] if boxes else []), sep="\n")
        if out.resolve() == data.root:
            raise InputError(f"{out} is the data set's own folder, where results would pass for captions.")
        with claimed(out, [METRICS_FILE, RESULTS_FILE, REPORT_FILE, _PREDICTIONS_FILE, *TABLES]):
            systems = self._open_systems(data)
            system, other = systems[0], systems[1] if self.against else None
            wanted = Slice(self.scenes, list(map(str, self.ids)), self.limit)
            chosen = select(data, systems, self.split, wanted)
            matcher, device = Matcher.load() if self.fit else None, self.device or default_device()
            detector = load_detector(self.detector, device) if boxes and self.detector else None
            names = list(self.names) or distinct_names(systems)
            suspicion = Suspicion.of([sample.captions for sample in chosen.samples])
            examiner = Examiner(system, other, chosen.samples, chosen.cider, suspicion, matcher, self.skip)
            measurement = Measurement(
                system, other, names, chosen, wanted, self.skip, matcher.name if matcher else None, boxes, detector
            )
            return _write(out, examiner, measurement)

    def _read_data(self) -> CaptionSet:
        if self.no_references:
            return load_pictures(Path(self.data))
        predictions = [Path(source) for source in (self.model, self.against) if source and is_predictions(source)]
        try:
            return load_captions(self.data, others=predictions)
        except NoCaptionsError:
            return load_pictures(Path(self.data))
        except InputError as error:
            if not Path(self.data).is_dir():
                raise
            raise InputError(f"{error} If the pictures have no references, add --no-references.") from error

    def _open_systems(self, data: CaptionSet) -> list[System]:
        mine = Settings(self.detector, self.wording, self.beam_size, self.max_steps, self.epsilon, self.device)
        theirs = Settings(
            self.against_detector,
            self.against_wording,
            self.against_beam_size,
            self.against_max_steps,
            self.against_epsilon,
        )
        systems: list[System] = []
        for source, settings in ((self.model, mine), (self.against, theirs)):
            if source and is_predictions(source):
                systems.append(predictions := Predictions.open(Path(source), data))
                print(predictions.summary())
            elif source:
                systems.append(Model.open(source, settings, data))
        return systems


def _write(out: Path, examiner: Examiner, measurement: Measurement) -> Results:
    with atomic(out / RESULTS_FILE) as partial:
        with partial.open("w", encoding="utf-8") as file:
            found = examiner.run(file)
        if not found.outcomes:
            raise InputError(f"No picture can be scored. {next(iter(found.unreadable.values()))}")
        metrics, pictures = measurement.of(found), [outcome.result for outcome in found.outcomes]
        report, results = render_report(metrics, pictures, file_hash(partial)), Results.of(metrics, pictures)
    said = [{"image_id": one.sample.id, "caption": one.result.caption} for one in found.outcomes]
    write_json(out / _PREDICTIONS_FILE, said)
    write_file(out / REPORT_FILE, report)
    for name, table in TABLES.items():
        if text := table(results):
            write_file(out / name, text)
    metrics.save(out / METRICS_FILE)
    return results
