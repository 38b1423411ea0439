"""Joins caption records to their pictures, and accounts for what could not be joined."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.hashing import key_of
from rsic_core.imagery import SUFFIXES as PICTURES
from rsic_core.paths import cache_folder
from rsic_core.text import tokenize
from rsic_lab.datasets.hub import hub_records
from rsic_lab.datasets.layouts import caption_files, read_records, sidecar_records, split_in
from rsic_lab.datasets.records import Record
from rsic_lab.datasets.tables import table_rows
from rsic_lab.listing import PathIndex, path_parts, pictures_in, printable, visible_files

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
    uncaptioned: Sequence[Sample] = ()  # listed, but with no caption that has a word
    root: Path = Path()
    read_from: str = ""  # the files and their columns
    reviewed: bool = False  # an export of the review page
    withdrawn: Sequence[Path] = ()  # pictures whose review left them no caption to train on
    absent: Sequence[Sample] = ()  # the `missing`, with what the caption file says of them
    held_out: bool = False  # the set names no splits, so its val split is our choice

    @property
    def has_references(self) -> bool:
        return any(sample.captions for sample in self.samples)

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]

    def summary(self) -> str:
        if self.samples and not self.has_references:
            return f"{self.name}: {len(self.samples):,} pictures with no references"
        lines = [f"{self.name}: " + ", ".join(f"{len(self.split(split))} {split}" for split in SPLITS)]
        if self.held_out:
            lines[0] += " (it names no splits, so training holds out a tenth)"
        if self.read_from:
            count = sum(len(sample.captions) for sample in self.samples)
            lines.append(f"  {len(self.samples):,} pictures and {count:,} captions from {self.read_from}")
        for kind, names in (("Missing pictures", self.missing), ("Empty captions", self.empty)):
            if names:
                lines.append(f"  {kind}, left out ({len(names)}): {name_some(names)}")
        return "\n".join(lines)


def spread[T](samples: Sequence[T], count: int) -> list[T]:
    """At most `count` samples, evenly spaced, since sets are often sorted by class."""
    count = min(count, len(samples))
    return [samples[index * (len(samples) - 1) // max(1, count - 1)] for index in range(count)]


def one_line(caption: str) -> str:
    """Half an emoji, which a JSON file can hold and no other, is dropped."""
    return " ".join(caption.encode(errors="ignore").decode().split())


def name_some(names: Iterable[str], most: int = 20) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def load_captions(source: str | os.PathLike[str], hold_out: bool = True, others: Collection[Path] = ()) -> CaptionSet:
    """Read a data set from its folder, its caption file or its Hub id.

    A set that names no splits gives a tenth of its pictures to val, unless `hold_out` is false.
    The files in `others` are not taken for a folder's captions.
    """
    path = Path(source)
    if path.is_file() and path.suffix.lower() in PICTURES:
        raise InputError(f"{path.name} is one picture: give the folder that holds it.")
    if path.exists():
        root, files = (path, caption_files(path, others)) if path.is_dir() else (path.parent, [path])
        records = [record for file in files for record in read_records(file, root)] if files else sidecar_records(root)
        read_from = name_some((file.relative_to(root).as_posix() for file in files), 5) or "a text file beside each"
        if path.is_file() and root.resolve().name in ("annotations", "Flickr8k_text"):
            root = root.resolve().parent
    elif re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(source)) and not path.parent.is_dir():
        root = cache_folder("hub-data", path.parent.name, path.name)
        records, read_from = hub_records(str(source), root), "the Hub"
    else:
        raise InputError(f"There is no data set at {source}.")
    if columns := name_some(repr(column) for record in records for column in record.columns):
        read_from += f", under {columns}"
    joined = _join(root.resolve(), records, hold_out)
    reviewed = (log := root / "reviews.jsonl").is_file()
    unused = (row for row in (table_rows(log) if reviewed else ()) if not row.first(["captions"]))
    withdrawn = [root / row.text(["file"]) for row in unused if row.first(["settled"])]
    return replace(joined, read_from=read_from, reviewed=reviewed, withdrawn=list(filter(Path.is_file, withdrawn)))


def load_pictures(folder: Path) -> CaptionSet:
    """A folder's pictures with no references. The folder that holds each is taken for its scene class."""
    root, samples = folder.resolve(), []
    for path in pictures_in(root):
        name = printable(path.relative_to(root).as_posix())
        folders = name.split("/")[:-1]
        split = split_in(folders)
        scene = folders[-1] if folders and not split_in(folders[-1:]) else ""
        samples.append(Sample(name, name, path, (), _SPLIT_NAMES.get(split, split) or "train", scene))
    if not samples:
        raise InputError(f"There are no pictures in {folder}.")
    if len({sample.scene for sample in samples}) == 1:  # such as images/
        samples = [replace(sample, scene="") for sample in samples]
    return CaptionSet(root.name, samples, [], [], root=root)


def _join(root: Path, records: list[Record], hold_out: bool) -> CaptionSet:
    files = {"/".join(path_parts(str(path.relative_to(root)))): path for path in visible_files(root)}
    index, stems = PathIndex.of(files), by_stem(name for name in files if Path(name).suffix.lower() in PICTURES)
    samples: dict[Path, Sample] = {}
    absent: dict[str, Sample] = {}
    empty = []
    for record in _with_one_spelling(records):
        split = _SPLIT_NAMES.get(word := " ".join(tokenize(record.split)), word)
        if split and split not in SPLITS:
            raise InputError(f"{record.file} is in the split {record.split!r}: use train, val or test.")
        if (name := index.find(record.file) or stems.get(stem_key(record.file))) is None:
            absent[record.file] = Sample(record.id, record.file, root / record.file, (), split, record.scene)
            continue
        path, name = files[name], printable(name)
        captions = tuple(one_line(caption) for caption in record.captions if tokenize(caption))
        empty += [name] * (max(1, len(record.captions)) - len(captions))
        known = samples.get(path) or Sample(record.id or name, name, path, (), split, record.scene)
        if split and known.split and known.split != split:
            raise InputError(f"{name} is in both the {known.split} and the {split} split.")
        known = replace(known, split=known.split or split, scene=known.scene or record.scene)
        samples[path] = replace(known, captions=known.captions + captions)
    usable = [sample for sample in samples.values() if sample.captions]
    if not usable and (records or not (root / "reviews.jsonl").is_file()):
        cause = f"these pictures are missing: {name_some(absent, 5)}" if absent else "it holds no captions"
        raise InputError(f"Nothing in {root.name} can be used, because {cause}.")
    if held_out := hold_out and not any(sample.split for sample in usable):  # by a rule that ignores the rows' order
        val = set(sorted((sample.name for sample in usable), key=key_of)[: (len(usable) + 5) // 10])
        usable = [replace(sample, split="val" if sample.name in val else "train") for sample in usable]
    uncaptioned = [sample for sample in samples.values() if not sample.captions]
    usable, uncaptioned, gone = (
        [replace(sample, split=sample.split or "train") for sample in group]
        for group in (usable, uncaptioned, absent.values())
    )
    return CaptionSet(root.name, usable, list(absent), empty, uncaptioned, root, absent=gone, held_out=held_out)


def _with_one_spelling(records: list[Record]) -> list[Record]:
    """A class that is written in several ways, as "Parking lot" and "parking_lot", gets its commonest."""
    spellings = Counter(record.scene for record in records)
    usual = {tuple(tokenize(scene)): scene for scene, _ in reversed(spellings.most_common())}
    same = {scene: usual[tuple(tokenize(scene))] for scene in spellings}
    return [replace(record, scene=same[record.scene]) for record in records]


def stem_key(name: str) -> str:
    """COCO's picture 42 is 000000000042.jpg, and a spreadsheet writes that id as 42.0."""
    number = re.fullmatch(r"0*(\d+)(\.0)?", name)
    return number[1] if number else name.casefold()


def by_stem(names: Iterable[str]) -> dict[str, str]:
    """For tables that leave out the files' endings: each name that no other shares its `stem_key` with."""
    groups = defaultdict(list)
    for name in names:
        groups[stem_key(Path(name).stem)].append(name)
    return {stem: own[0] for stem, own in groups.items() if len(own) == 1}
