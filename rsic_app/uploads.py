"""Turns uploaded pictures, zips and references into a collection for each system whose captions are to be judged."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

from rsic_app.limits import Limits
from rsic_app.unpacking import TABLES, NamedFile, unpack
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.hashing import file_hash, key_of
from rsic_core.models.cores import in_parallel
from rsic_core.text import tokenize
from rsic_lab.datasets import Sample, load_captions
from rsic_lab.datasets.captions import name_some
from rsic_lab.datasets.layouts import sidecars_of
from rsic_lab.evaluation.predictions import Prediction, is_predictions, read_predictions
from rsic_lab.evaluation.results import PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.listing import pictures_in, visible_files
from rsic_lab.review.comparison import compare
from rsic_lab.review.items import add_items, names_in
from rsic_lab.review.store import Store

_BATCH = 8  # pictures, after which other visitors get the models
MOST_SYSTEMS = 2


@dataclass(frozen=True)
class Upload:
    name: str
    files: Sequence[NamedFile]  # pictures, zips and references
    predictions: Sequence[NamedFile] = ()
    with_model: bool = True  # the app's own model captions the pictures


@dataclass
class Receipt:
    collection: int | None = None  # the one to open: the comparison, if there are two systems
    read: list[str] = field(default_factory=list)  # sentences, as are the problems
    problems: list[str] = field(default_factory=list)

    def note_absent(self, names: list[str]) -> None:
        self.problems.append(f"Not uploaded, so their captions were left out: {name_some(names, 5)}.")


@dataclass(frozen=True)
class _System:
    name: str
    identity: tuple[object, ...]
    samples: list[Sample]
    results: Callable[[Sequence[Sample]], list[PictureResult | InputError]]


def add_upload(
    store: Store, upload: Upload, bench: Workbench, parent: Path, report: Callable[[int, int], object]
) -> Receipt:
    """The same upload again continues the same collections. `report` is told how many of how many pictures are done."""
    if not 1 <= len(upload.predictions) + upload.with_model <= MOST_SYSTEMS:
        raise InputError("Choose one system's captions to review, or two to compare: files, or this app's model.")
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        unpack(upload.files, folder := Path(scratch, "upload").resolve(), bench.limits)
        samples, receipt = _samples(folder)
        corpus = [sample.captions for sample in samples if sample.captions]
        cider = Cider.of(corpus) if len(corpus) > 1 else None
        systems = [_from_file(file.path, samples, bench.limits, cider, receipt) for file in upload.predictions]
        if upload.with_model:
            systems.append(_from_model(bench, samples, cider, Suspicion.of(corpus)))
        contents = [(sample.name, file_hash(sample.path), sample.captions, sample.split) for sample in samples]
        added, done, total = [], 0, sum(len(system.samples) for system in systems)
        for system in systems:
            key = key_of(contents, *system.identity)
            name = f"{system.name} on {upload.name}" if upload.predictions else upload.name
            collection, present = names_in(store, key)
            done += len(present)
            for batch in batched((one for one in system.samples if one.name not in present), _BATCH, strict=False):
                report(done, total)
                results = system.results(batch)
                receipt.problems += [str(result) for result in results if isinstance(result, InputError)]
                if usable := [result for result in results if isinstance(result, PictureResult)]:
                    collection = add_items(store, key, name, usable)
                done += len(batch)
            added += [collection] if collection else []
    receipt.collection = added[0] if added else None
    if len(added) == 2:
        try:
            receipt.collection = compare(store, added[0], added[1])
        except InputError as error:
            receipt.problems.append(str(error))
    receipt.problems = list(dict.fromkeys(receipt.problems))
    return receipt


def _from_model(bench: Workbench, samples: list[Sample], cider: Cider | None, suspicion: Suspicion) -> _System:
    captioner = bench.registry.captioner()

    def explain(sample: Sample) -> PictureResult | InputError:
        try:
            with bench.limits.open(sample.path) as raster:
                seen = captioner.observe(raster.read())
        except InputError as error:
            return error
        readings = read_references(captioner, seen, sample.captions)
        return PictureResult.explained(sample, captioner.explain(seen), suspicion(readings), cider)

    def results(batch: Sequence[Sample]) -> list[PictureResult | InputError]:
        return bench.scheduler.run(lambda: list(in_parallel(explain, batch)), wait=True)

    return _System(captioner.model_source.name, (captioner.model_source, captioner.detector_source), samples, results)


def _from_file(path: Path, samples: list[Sample], limits: Limits, cider: Cider | None, receipt: Receipt) -> _System:
    if not is_predictions(path.name):
        raise InputError(f"{path.name} is not a file of captions: give COCO JSON, JSONL, CSV or TSV.")
    said = read_predictions(path, samples, on_other_files=receipt.note_absent)
    confident = sum(one.confidence is not None for one in said.values())
    receipt.read.append(f"{path.name} has captions for {len(said):,} of them, {confident:,} with a confidence.")
    left_out = [sample.name for sample in samples if sample not in said]
    blank = [sample.name for sample, one in said.items() if not tokenize(one.caption)]
    for names, fault in ((left_out, "has no caption for"), (blank, "has a blank caption for")):
        if names:
            receipt.problems.append(f"{path.name} {fault} {name_some(names, 5)}.")

    def result(sample: Sample, prediction: Prediction) -> PictureResult | InputError:
        try:
            with limits.open(sample.path) as raster:
                raster.read()
        except InputError as error:
            return error
        return replace(PictureResult.of(sample, prediction.caption, cider), confidence=prediction.confidence)

    covered = [sample for sample in samples if sample in said]
    return _System(path.name, (file_hash(path),), covered, lambda batch: [result(one, said[one]) for one in batch])


def _samples(folder: Path) -> tuple[list[Sample], Receipt]:
    """The pictures with their references, and what was found."""
    pictures = pictures_in(folder)
    if not pictures:
        raise InputError("The upload holds no picture.")
    described, problems, files, source = {}, [], set(visible_files(folder)), "no references"
    tables = [path for path in files if path.suffix.lower() in TABLES]
    if tables or any(not files.isdisjoint(sidecars_of(picture)) for picture in pictures):
        root = Path(os.path.commonpath([path.parent for path in tables] or [folder]))
        captions = load_captions(root, hold_out=False)
        problems = [f"{name} has references but no picture." for name in captions.missing]
        source = f"references for {len(captions.samples):,} from {captions.read_from}"
        described = {sample.path: sample for sample in (*captions.samples, *captions.uncaptioned)}
    names = {path: path.relative_to(folder).as_posix() for path in pictures}
    samples = [replace(described.get(path) or Sample(n, n, path, (), "train"), name=n) for path, n in names.items()]
    return samples, Receipt(read=[f"Pictures: {len(samples):,}, with {source}."], problems=problems)
