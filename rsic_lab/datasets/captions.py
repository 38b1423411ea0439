"""Joins caption records to their pictures, and accounts for what could not be joined."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rsic_core.errors import InputError
from rsic_core.storage import cache_folder, key_of
from rsic_core.text import tokenize
from rsic_lab.datasets.layouts import caption_files, hub_records, read_records
from rsic_lab.datasets.records import Record

SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {"restval": "train", "training": "train", "dev": "val", "valid": "val", "validation": "val"}


@dataclass(frozen=True)
class Sample:
    id: str  # the set's own id where it has one, else the name
    name: str  # the picture's path inside the set
    path: Path
    captions: tuple[str, ...]
    split: str
    scene: str = ""


@dataclass(frozen=True)
class CaptionSet:
    name: str
    samples: list[Sample]
    missing: list[str]  # named in the caption file, but not found
    empty: list[str]  # a picture's name for each of its captions that has no word
    reviewed: bool = False  # an export of the review page

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]

    def summary(self) -> str:
        lines = [f"{self.name}: " + ", ".join(f"{len(self.split(split))} {split}" for split in SPLITS)]
        for kind, names in (("Missing pictures", self.missing), ("Empty captions", self.empty)):
            if names:
                lines.append(f"  {kind}, left out ({len(names)}): {name_some(names)}")
        return "\n".join(lines)


def spread[T](samples: Sequence[T], count: int) -> list[T]:
    """At most `count` samples, evenly spaced, since sets are often sorted by class."""
    count = min(count, len(samples))
    return [samples[index * (len(samples) - 1) // max(1, count - 1)] for index in range(count)]


def name_some(names: Iterable[str], most: int = 20) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def load_captions(source: str | os.PathLike[str], hold_out: bool = True) -> CaptionSet:
    """Read a data set from its folder, its caption file or its Hub id.

    A set that names no splits gives a tenth of its pictures to val, unless `hold_out` is false.
    """
    path = Path(source)
    if path.is_dir():
        root, records = path, [record for file in caption_files(path) for record in read_records(file)]
    elif path.is_file():
        root, records = path.parent, read_records(path)
        root = root.resolve().parent if root.resolve().name in ("annotations", "Flickr8k_text") else root
    elif re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(source)) and not path.parent.is_dir():
        root = cache_folder("hub-data", path.parent.name, path.name)
        records = hub_records(str(source), root)
    else:
        raise InputError(f"There is no data set at {source}.")
    return replace(_join(root.resolve(), records, hold_out), reviewed=(root / "reviews.jsonl").is_file())


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts


class _Pictures:
    """Finds a file by the end of its path, so that paths written on another machine still work."""

    def __init__(self, root: Path) -> None:
        self._by_name: dict[str, list[tuple[tuple[str, ...], Path]]] = {}
        for folder, _, names in root.walk(follow_symlinks=True):
            inside = _parts(str(folder.relative_to(root)))
            for name in names:
                parts = inside + _parts(name)
                self._by_name.setdefault(parts[-1].casefold(), []).append((parts, folder / name))

    def find(self, name: str) -> Path | None:
        wanted = _parts(name) or ("",)
        matches: dict[tuple[bool, int], list[Path]] = {}
        for parts, path in self._by_name.get(wanted[-1].casefold(), []):
            shared = min(len(parts), len(wanted))
            # One path must end with the whole of the other: b/1.jpg is not a/1.jpg.
            if [part.casefold() for part in parts[-shared:]] == [part.casefold() for part in wanted[-shared:]]:
                matches.setdefault((parts == wanted, shared), []).append(path)
        best = matches[max(matches)] if matches else []
        if len(best) > 1:
            raise InputError(f"{name} could be {best[0]} or {best[1]}: give its folder too.")
        return best[0] if best else None


def _join(root: Path, records: list[Record], hold_out: bool) -> CaptionSet:
    pictures = _Pictures(root)
    samples: dict[Path, Sample] = {}
    missing, empty = [], []
    for record in records:
        split = _SPLIT_NAMES.get(record.split.lower(), record.split.lower())
        if split and split not in SPLITS:
            raise InputError(f"{record.file} is in the split {record.split!r}: use train, val or test.")
        if (path := pictures.find(record.file)) is None:
            missing.append(record.file)
            continue
        name = "/".join(_parts(str(path.relative_to(root))))
        captions = tuple(" ".join(caption.split()) for caption in record.captions if tokenize(caption))
        empty += [name] * (max(1, len(record.captions)) - len(captions))
        known = samples.get(path) or Sample(record.id or name, name, path, (), split, record.scene)
        if split and known.split and known.split != split:
            raise InputError(f"{name} is in both the {known.split} and the {split} split.")
        samples[path] = replace(known, captions=known.captions + captions, split=known.split or split)
    usable = [sample for sample in samples.values() if sample.captions]
    if not usable:
        cause = f"these pictures are missing: {name_some(missing, 5)}" if missing else "it holds no captions"
        raise InputError(f"Nothing in {root.name} can be used, because {cause}.")
    if hold_out and not any(sample.split for sample in usable):  # by a rule that ignores the rows' order
        held_out = set(sorted((sample.name for sample in usable), key=key_of)[: (len(usable) + 5) // 10])
        usable = [replace(sample, split="val" if sample.name in held_out else "train") for sample in usable]
    usable = [replace(sample, split=sample.split or "train") for sample in usable]
    return CaptionSet(root.name, usable, list(dict.fromkeys(missing)), empty)
