"""Users' own caption files: CSV, TSV or JSON lines with a file and its captions in each row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rsic_core.errors import InputError
from rsic_core.storage import read_text
from rsic_lab.datasets.records import Record

_FILE = ("file", "filename", "filepath", "path", "image", "imagename", "imagefile", "imagepath", "picture")
_CAPTION = re.compile(r"(caption|reference|sentence|description)s?\d*|text|comment")
_SCENE = ("scene", "class")
_NEEDS = "a column named 'file' and one named 'caption'"


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _is_header(names: Iterable[str]) -> bool:
    plain = [_plain(name) for name in names]
    return any(name in _FILE for name in plain) and any(_CAPTION.fullmatch(name) for name in plain)


def record_of(row: Iterable[tuple[str, Any]], where: str) -> Record:
    cells = [(_plain(name), "" if value is None else value) for name, value in row]
    if not _is_header(name for name, _ in cells):
        raise InputError(f"{where} needs {_NEEDS}.")
    captions = [
        caption
        for name, value in cells
        if _CAPTION.fullmatch(name)
        for caption in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(caption, str) for caption in captions):
        raise InputError(f"{where} has a caption that is not text.")
    named = dict(cells)

    def first(names: Iterable[str]) -> str:
        return next((str(named[name]).strip() for name in names if name in named), "")

    if not first(_FILE):
        raise InputError(f"{where} has a caption but names no file.")
    return Record(first(_FILE), captions, first(["split"]), first(_SCENE))


def row_records(rows: list[Any], name: str) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        yield record_of(row.items() if isinstance(row, dict) else [], f"{name}, record {number},")


def csv_records(path: Path) -> Iterator[Record]:
    """The header, which may follow title rows, tells the separator."""
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (start, separator)
        for start, line in enumerate(lines[:50])
        for separator in ",;\t|"
        if _is_header(line.split(separator))
    )
    start, separator = next(headers, (0, ""))
    if not separator:
        raise InputError(f"{path.name} needs a header row with {_NEEDS}.")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        for row in reader:
            where = f"{path.name}, line {start + reader.line_num},"
            if not "".join(row).strip() or row == header:
                continue
            if any(
                cell.strip()
                for index, cell in enumerate(row)
                if not "".join(header[index : index + 1]).strip() and index
            ):
                raise InputError(
                    f"{where} has more cells than the header: put quotes around text that holds {separator!r}."
                )
            yield record_of(zip(header, row + [""] * len(header), strict=False), where)
    except csv.Error as error:
        raise InputError(f"{path.name}, line {start + reader.line_num}, has a misplaced quote ({error}).") from error
