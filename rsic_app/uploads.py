"""Turns uploaded pictures, zips and references into a collection, a few pictures at a time."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rsic_app.workbench import Limits, Workbench
from rsic_core.errors import InputError
from rsic_core.imagery import SUFFIXES
from rsic_core.models.cores import in_parallel
from rsic_core.storage import file_hash, key_of
from rsic_lab.datasets import Sample, load_captions
from rsic_lab.evaluation.results import PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.review.items import add_item
from rsic_lab.review.store import Store

_REFERENCES = (".csv", ".tsv", ".jsonl", ".json")


class Upload:
    """Uploading the same files for the same model again continues the same collection."""

    def __init__(self, files: Sequence[Path], name: str, bench: Workbench, scratch: Path | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(dir=scratch)  # removed with this object
        self._bench, self._name = bench, name
        self.problems: list[str] = []
        self.collection: int | None = None
        self.done = 0
        folder = Path(self._scratch.name, "upload").resolve()
        _gather(files, folder, bench.limits)
        self.samples = self._samples(folder)
        corpus = [sample.captions for sample in self.samples if sample.captions]
        self._cider = Cider(corpus) if len(corpus) > 1 else None
        self._suspicion = Suspicion(corpus)
        captioner = bench.captioner()
        contents = [(sample.name, file_hash(sample.path), sample.captions, sample.split) for sample in self.samples]
        self._key = key_of(contents, captioner.model_source, captioner.detector_source)

    def advance(self, store: Store, count: int = 4) -> None:
        samples = self.samples[self.done : self.done + count]
        for result in self._bench.run(lambda: list(in_parallel(self._explain, samples)), wait=True):
            if isinstance(result, InputError):
                self.problems.append(str(result))
            else:
                self.collection = add_item(store, self._key, self._name, result)
            self.done += 1

    def _explain(self, sample: Sample) -> PictureResult | InputError:
        captioner = self._bench.captioner()
        try:
            with self._bench.open(sample.path) as raster:
                seen = captioner.observe(raster.read())
        except InputError as error:
            return error
        suspicion = self._suspicion(read_references(captioner, seen, sample.captions))
        return PictureResult.explained(sample, captioner.explain(seen), suspicion, self._cider)

    def _samples(self, folder: Path) -> list[Sample]:
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
        tables = [path for path in files if path.suffix.lower() in _REFERENCES]
        if not 1 <= len(pictures) <= self._bench.limits.files:
            raise InputError(f"Upload from 1 to {self._bench.limits.files:,} pictures, not {len(pictures):,}.")
        described = {}
        if tables:
            captions = load_captions(min(tables, key=lambda path: len(path.parts)).parent, hold_out=False)
            self.problems += [f"{name} has references but no picture." for name in captions.missing]
            described = {sample.path: sample for sample in captions.samples}
        names = [path.relative_to(folder).as_posix() for path in pictures]
        return [
            replace(described.get(path) or Sample(name, name, path, (), "train"), name=name)
            for path, name in zip(pictures, names, strict=True)
        ]


def _gather(files: Sequence[Path], folder: Path, limits: Limits) -> None:
    """Copy the files and unpack the zips, within the limits taken together."""
    folder.mkdir()
    count = size = 0

    def place(name: str, length: int) -> Path:
        nonlocal count, size
        count, size = count + 1, size + length
        if count > limits.files + 10 or size > limits.upload_bytes:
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
    return name.lower().endswith(SUFFIXES + _REFERENCES) and not Path(name).name.startswith(".")
