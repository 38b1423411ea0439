"""Puts uploaded files, and what their zips hold, into one folder."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rsic_app.limits import Limits
from rsic_core.errors import InputError
from rsic_core.imagery import SUFFIXES
from rsic_lab.listing import is_hidden

TABLES = (".csv", ".tsv", ".jsonl", ".json")
_REFERENCES = (*TABLES, ".txt")


@dataclass(frozen=True)
class NamedFile:
    name: str  # as it was on the visitor's disk
    path: Path


def unpack(files: Sequence[NamedFile], folder: Path, limits: Limits) -> None:
    """Copy the files and unpack the zips, if together they are within the limits."""
    entries = [entry for file in files for entry in _entries(file)]
    limits.check_upload(sum(name.lower().endswith(SUFFIXES) for name, _ in entries), [size for _, size in entries])
    folder.mkdir()
    for file in files:
        try:
            if not _is_zip(file):
                shutil.copyfile(file.path, _new_file(folder, file.name))
                continue
            with _opened_zip(file) as archive:
                for name in filter(_is_wanted, archive.namelist()):
                    with archive.open(name) as source, _new_file(folder, name).open("wb") as output:
                        shutil.copyfileobj(source, output)
        except OSError as error:
            raise InputError(f"{file.name} cannot be unpacked: {error.strerror or error}.") from error


def _entries(file: NamedFile) -> list[tuple[str, int]]:
    """The name and size of each file that this one becomes."""
    if _is_zip(file):
        with _opened_zip(file) as archive:
            return [(entry.filename, entry.file_size) for entry in archive.infolist() if _is_wanted(entry.filename)]
    if not file.name.lower().endswith(SUFFIXES + _REFERENCES):
        raise InputError(f"{file.name} is not a picture, a zip or a file of references.")
    return [(file.name, file.path.stat().st_size)]


def _is_zip(file: NamedFile) -> bool:
    return file.name.lower().endswith(".zip")


@contextmanager
def _opened_zip(file: NamedFile) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file.name} cannot be unpacked: it is damaged, or has a password.") from error


def _new_file(folder: Path, name: str) -> Path:
    """Inside the folder, whatever the name says."""
    parts = (part for part in name.replace("\\", "/").split("/") if part.strip(".") and ":" not in part)
    if (target := folder.joinpath(*parts)).exists():
        raise InputError(f"Two of the uploaded files are both named {target.name}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(SUFFIXES + _REFERENCES) and not any(
        is_hidden(part) for part in name.split("/") if part.strip(".")
    )
