"""Finds a folder's caption files and reads the published layouts."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rsic_core.errors import InputError
from rsic_core.files import read_text
from rsic_lab.datasets.records import Record
from rsic_lab.datasets.tables import (
    JSON_SUFFIXES,
    NOT_TEXT,
    SUFFIXES,
    json_rows,
    read_json_or_lines,
    record_of,
    table_rows,
)
from rsic_lab.listing import pictures_in, visible_files

_UCM_CLASSES = (  # UC Merced's folders by name, 100 pictures each
    "agricultural airplane baseballdiamond beach buildings chaparral denseresidential forest freeway golfcourse "
    "harbor intersection mediumresidential mobilehomepark overpass parkinglot river runway sparseresidential "
    "storagetanks tenniscourt"
)
# The first pattern that matches names the set's caption files.
_PATTERNS = (
    "dataset*.json",
    "**/captions_*20??.json",
    "**/Flickr8k.token.txt",
    "**/results_*.token",
    "captions.[cjtn]*",
    "metadata.[cj]s[vo]*",
    "*/**/metadata.[cj]s[vo]*",  # .csv, .json or .jsonl in each split's folder
)
_SPLIT_WORDS = ("train", "training", "val", "valid", "validation", "test")


class NoCaptionsError(InputError):
    """A folder holds pictures, and nothing that could be their captions."""


def caption_files(folder: Path, others: Collection[Path] = ()) -> list[Path]:
    """Empty for a set that has a text file beside each picture. `others` are known to be something else."""
    texts = (path for path in visible_files(folder) if path.suffix.lower() in (*SUFFIXES, *NOT_TEXT, ".txt", ".token"))
    excluded = {path.resolve() for path in others}
    everything = [path.relative_to(folder) for path in texts if path.resolve() not in excluded]
    candidates = [[path for path in everything if path.full_match(p, case_sensitive=False)] for p in _PATTERNS]
    candidates += [
        [path for path in everything if len(path.parts) == 1 and path.suffix.lower() in SUFFIXES],
        [path for path in everything if _is_per_folder(path) and path.suffix.lower() in SUFFIXES],
        [path for path in everything if path.stem.lower() in ("captions", "metadata") and path.suffix in NOT_TEXT],
    ]
    found = next(filter(None, candidates), [])
    if len(found) > 1 and not all(_is_per_folder(path) or _split_of(path, folder) for path in found):
        names = ", ".join(path.as_posix() for path in found)
        raise InputError(f"{folder} has several caption files ({names}): give the path of the one to use.")
    return [folder / path for path in found]


def _is_per_folder(table: Path) -> bool:
    """Whether a table, by its path in the set, names its pictures from its own folder, as Hugging Face's does."""
    return table.stem.lower() == "metadata" or (
        table.stem.lower() == "captions" and bool(split_in([table.parent.name]))
    )


def read_records(path: Path, root: Path) -> list[Record]:
    try:
        if path.suffix.lower() in JSON_SUFFIXES:
            records = _json_records(read_json_or_lines(path), path)
        elif ".token" in path.suffixes:
            records = _flickr_records(path)
        else:
            records = map(record_of, table_rows(path))
        table = path.relative_to(root)
        inside, split = table.parent if _is_per_folder(table) else Path(), _split_of(table, root)
        return [replace(one, file=(inside / one.file).as_posix(), split=one.split or split) for one in records]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path.name} is not in Karpathy's, COCO's or NWPU's layout ({error!r}).") from error


def sidecars_of(picture: Path) -> tuple[Path, ...]:
    return picture.with_suffix(".txt"), Path(f"{picture}.txt"), picture.with_suffix(".caption")


def sidecar_records(folder: Path) -> list[Record]:
    """NAME.txt, NAME.jpg.txt or NAME.caption beside a picture, with a caption on each line."""
    records = []
    for picture in pictures_in(folder):
        name = picture.relative_to(folder)
        texts = [path for path in sidecars_of(picture) if os.path.isfile(path)]
        lines = [line for path in texts for line in read_text(path).split("\n") if any(map(str.isalpha, line))]
        records.append(Record(name.as_posix(), lines, split_in(name.parent.parts)))
    if not any(record.captions for record in records):
        raise NoCaptionsError(f"{folder} has no caption file: add captions.csv with the columns 'file' and 'caption'.")
    return records


def _split_of(table: Path, root: Path) -> str:
    if not _is_per_folder(table):
        return split_in(re.split("[-_.]", table.stem))
    return split_in(reversed(table.parent.parts or [root.resolve().name]))


def split_in(words: Iterable[str]) -> str:
    plain = (word.lower().rstrip("0123456789") for word in words)
    return next((word for word in plain if word in _SPLIT_WORDS), "")


def _json_records(data: Any, path: Path) -> Iterator[Record]:
    if not isinstance(data, dict) or not ("images" in data or _is_nwpu(data)):
        yield from map(record_of, json_rows(data, path.name))
    elif "annotations" in data:  # COCO
        captions: dict[object, list[str]] = {}
        for annotation in data["annotations"]:
            captions.setdefault(annotation["image_id"], []).append(annotation["caption"])
        for image in data["images"]:
            yield Record(image["file_name"], captions.get(image["id"], []), image.get("split", ""), id=str(image["id"]))
    elif "images" in data:  # Karpathy, whose `tokens` have typing errors that `raw` does not
        scenes = _scenes(data, path)
        for image in data["images"]:
            name = image["filename"]
            yield Record(
                Path(image.get("filepath", ""), name).as_posix(),
                [sentence["raw"] for sentence in image["sentences"]],
                image.get("split", ""),
                scenes.get(name, ""),
                str(image.get("cocoid", image.get("imgid", ""))),
            )
    else:  # NWPU
        for scene, images in data.items():
            for image in images:
                sentences = [text for key, text in image.items() if key.startswith("raw")]
                yield Record(f"{scene}/{image['filename']}", sentences, image["split"], scene, str(image["imgid"]))


def _is_nwpu(data: Any) -> bool:
    match next(iter(data.values()), None):
        case [{"raw": _, "imgid": _}, *_]:
            return True
    return False


def _scenes(data: Any, path: Path) -> dict[str, str]:
    if (table := path.with_name("classes.csv")).exists():
        return {row[0]: row[1] for row in csv.reader(read_text(table).splitlines()) if len(row) == 2}
    ucm = {f"{index + 1}.tif": _UCM_CLASSES.split()[index // 100] for index in range(2100)}
    return ucm if {image["filename"] for image in data["images"]} == set(ucm) else {}


def _flickr_records(path: Path) -> Iterator[Record]:
    splits = {
        name: split
        for split in ("train", "dev", "test")
        for listing in path.parent.glob(f"*.{split}Images.txt")
        for name in read_text(listing).split()
    }
    for line in read_text(path).split("\n"):
        key, _, caption = line.partition("\t")
        if name := key.rpartition("#")[0]:
            yield Record(name, [caption], splits.get(name, "train" if splits else ""))
