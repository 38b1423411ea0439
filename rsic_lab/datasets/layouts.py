"""Finds a folder's caption files and reads the published layouts."""

import csv
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rsic_core.errors import InputError
from rsic_core.storage import atomic, read_json, read_json_lines, read_text
from rsic_lab.datasets.records import Record
from rsic_lab.datasets.tables import csv_records, record_of, row_records

_UCM_CLASSES = (  # UC Merced's folders by name, 100 pictures each
    "agricultural airplane baseballdiamond beach buildings chaparral denseresidential forest freeway golfcourse "
    "harbor intersection mediumresidential mobilehomepark overpass parkinglot river runway sparseresidential "
    "storagetanks tenniscourt"
)
# The first pattern that matches names the set's caption files.
_PATTERNS = ("dataset*.json", "**/captions_*20??.json", "**/Flickr8k.token.txt", "**/results_*.token", "captions.*")
_TABLES = (".csv", ".tsv", ".jsonl", ".json")


def caption_files(folder: Path) -> list[Path]:
    found = next((files for pattern in _PATTERNS if (files := sorted(folder.glob(pattern)))), None)
    found = found or sorted(path for path in folder.iterdir() if path.suffix.lower() in _TABLES and path.name[0] != ".")
    if not found:
        raise InputError(f"{folder} has no caption file: add captions.csv with the columns 'file' and 'caption'.")
    if len(found) > 1 and not all(_split_in_name(path) for path in found):
        names = ", ".join(path.name for path in found)
        raise InputError(f"{folder} has several caption files ({names}): give the path of the one to use.")
    return found


def read_records(path: Path) -> list[Record]:
    suffix = path.suffix.lower()
    try:
        if suffix == ".json":
            records = _json_records(read_json(path), path)
        elif suffix == ".jsonl":
            records = row_records(read_json_lines(path), path.name)
        else:
            records = _flickr_records(path) if ".token" in path.suffixes else csv_records(path)
        return [replace(record, split=record.split or _split_in_name(path)) for record in records]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path.name} is not in Karpathy's, COCO's or NWPU's layout ({error!r}).") from error


def _split_in_name(path: Path) -> str:
    words = [word.rstrip("0123456789") for word in path.stem.lower().replace("-", "_").split("_")]
    return next((word for word in words if word in ("train", "val", "valid", "validation", "test")), "")


def _json_records(data: Any, path: Path) -> Iterator[Record]:
    if isinstance(data, list):
        yield from row_records(data, path.name)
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


def hub_records(repository: str, folder: Path) -> list[Record]:
    """Read a Hub data set, and keep its pictures in `folder` under their content's hash."""
    try:
        import datasets
    except ImportError as error:
        raise InputError(f"There is no folder {repository}, and Hub data sets need `pip install datasets`.") from error
    try:
        splits = datasets.load_dataset(repository)
    except (OSError, ValueError) as error:
        raise InputError(f"{repository} is neither a folder nor a data set that the Hub will give.") from error
    records = []
    for split, rows in splits.items():
        column = next((name for name, kind in rows.features.items() if isinstance(kind, datasets.Image)), None)
        if column is None:
            raise InputError(f"{repository} has no column of pictures.")
        for row in rows.cast_column(column, datasets.Image(decode=False)):
            image = row.pop(column)
            content = image["bytes"] or Path(image["path"]).read_bytes()
            record = record_of([("picture", Path(image["path"] or "picture").name), *row.items()], repository)
            name = f"{hashlib.sha256(content).hexdigest()[:16]}_{Path(record.file).name}"
            if not (folder / name).exists():
                with atomic(folder / name) as partial:
                    partial.write_bytes(content)
            records.append(replace(record, file=name, split=record.split or split))
    return records
