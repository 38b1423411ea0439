"""Turns uploaded pictures, zips and references into a collection, a few pictures at a time."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rsic_app.limits import Limits
from rsic_app.workbench import Workbench
from rsic_core.errors import InputError
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import SUFFIXES
from rsic_core.models.cores import in_parallel
from rsic_lab.datasets import Sample, load_captions
from rsic_lab.datasets.layouts import sidecars_of
from rsic_lab.evaluation.results import PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.listing import is_hidden, pictures_in, visible_files
from rsic_lab.review.items import add_item
from rsic_lab.review.store import Store

_TABLES = (".csv", ".tsv", ".jsonl", ".json")
_REFERENCES = (*_TABLES, ".txt")


@dataclass
class Upload:
    """Uploading the same files for the same model again continues the same collection."""

    scratch: tempfile.TemporaryDirectory[str]  # removed with this object
    bench: Workbench
    name: str
    key: str
    samples: list[Sample]
    cider: Cider | None
    suspicion: Suspicion
    problems: list[str]
    collection: int | None = None
    done: int = 0

    @classmethod
    def of(cls, files: Sequence[Path], name: str, bench: Workbench, parent: Path | None = None) -> Upload:
        scratch, captioner = tempfile.TemporaryDirectory(dir=parent), bench.registry.captioner()
        _gather(files, folder := Path(scratch.name, "upload").resolve(), bench.limits)
        samples, problems = _samples(folder, bench.limits)
        contents = [(sample.name, file_hash(sample.path), sample.captions, sample.split) for sample in samples]
        key = key_of(contents, captioner.model_source, captioner.detector_source)
        corpus = [sample.captions for sample in samples if sample.captions]
        cider = Cider.of(corpus) if len(corpus) > 1 else None
        return cls(scratch, bench, name, key, samples, cider, Suspicion.of(corpus), problems)

    def advance(self, store: Store, count: int = 4) -> None:
        samples = self.samples[self.done : self.done + count]
        for result in self.bench.scheduler.run(lambda: list(in_parallel(self._explain, samples)), wait=True):
            if isinstance(result, InputError):
                self.problems.append(str(result))
            else:
                self.collection = add_item(store, self.key, self.name, result)
            self.done += 1

    def _explain(self, sample: Sample) -> PictureResult | InputError:
        captioner = self.bench.registry.captioner()
        try:
            with self.bench.limits.open(sample.path) as raster:
                seen = captioner.observe(raster.read())
        except InputError as error:
            return error
        suspicion = self.suspicion(read_references(captioner, seen, sample.captions))
        return PictureResult.explained(sample, captioner.explain(seen), suspicion, self.cider)


def _samples(folder: Path, limits: Limits) -> tuple[list[Sample], list[str]]:
    """The pictures with their references, and a sentence for each reference that has no picture."""
    pictures = pictures_in(folder)
    if not 1 <= len(pictures) <= limits.files:
        raise InputError(f"Upload from 1 to {limits.files:,} pictures, not {len(pictures):,}.")
    described, problems, files = {}, [], set(visible_files(folder))
    tables = [path for path in files if path.suffix.lower() in _TABLES]
    if tables or any(not files.isdisjoint(sidecars_of(picture)) for picture in pictures):
        root = Path(os.path.commonpath([path.parent for path in tables] or [folder]))
        captions = load_captions(root, hold_out=False)
        problems = [f"{name} has references but no picture." for name in captions.missing]
        described = {sample.path: sample for sample in (*captions.samples, *captions.uncaptioned)}
    names = {path: path.relative_to(folder).as_posix() for path in pictures}
    samples = [replace(described.get(path) or Sample(n, n, path, (), "train"), name=n) for path, n in names.items()]
    return samples, problems


def _gather(files: Sequence[Path], folder: Path, limits: Limits) -> None:
    """Copy the files and unpack the zips, within the limits taken together."""
    folder.mkdir()
    count = size = 0

    def place(name: str, length: int) -> Path:
        nonlocal count, size
        count, size = count + 1, size + length
        if count > 2 * limits.files + 10 or size > limits.upload_bytes:  # each picture may have its text file
            raise InputError(
                f"An upload may unpack to at most {limits.files:,} pictures and {limits.upload_bytes // 10**6:,} MB."
            )
        return folder.joinpath(
            *(part for part in name.replace("\\", "/").split("/") if part.strip(".") and ":" not in part)
        )

    def create(target: Path) -> Path:
        if target.exists():
            raise InputError(f"Two of the uploaded files are both named {target.name}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    for file in files:
        if file.suffix.lower() != ".zip":
            if file.suffix.lower() not in SUFFIXES + _REFERENCES:
                raise InputError(f"{file.name} is not a picture, a zip or a file of references.")
            shutil.copyfile(file, create(place(file.name, file.stat().st_size)))
            continue
        try:
            with zipfile.ZipFile(file) as archive:
                wanted = [entry for entry in archive.infolist() if _is_wanted(entry.filename)]
                targets = [place(entry.filename, entry.file_size) for entry in wanted]  # refuses before it unpacks
                for entry, target in zip(wanted, targets, strict=True):
                    with archive.open(entry) as source, create(target).open("wb") as output:
                        shutil.copyfileobj(source, output)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(
                f"{file.name} cannot be unpacked: it is damaged, has a password, or there is no room."
            ) from error


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(SUFFIXES + _REFERENCES) and not any(
        is_hidden(part) for part in name.split("/") if part.strip(".")
    )
