"""Users' own caption files: CSV, TSV, JSON or JSON lines with a file and its captions in each row."""

import ast
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import parse_json, read_json, read_text
from rsic_lab.datasets.records import Record

FILE = ("file", "filename", "filepath", "path", "image", "imagename", "imagefile", "imagepath", "picture")
# Only the first kind that a table has is read, so that a comment beside a caption stays a comment.
_CAPTIONS = [
    re.compile(kind) for kind in (r"(caption|reference|sentence)s?\d*", "text", r"descriptions?\d*", "comment")
]
_SCENE = ("scene", "class")
_NEEDS = "a column named 'file' and one named 'caption'"
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


@dataclass(frozen=True)
class Row:
    cells: list[tuple[str, object]]  # under their headers as written
    where: str  # for messages

    def first(self, names: Iterable[str]) -> object:
        """The cell under the first of these headers that the row has, or None."""
        named = {_plain(header): value for header, value in self.cells}
        return next((named[name] for name in names if name in named), None)

    def text(self, names: Iterable[str]) -> str:
        return "" if (value := self.first(names)) is None else str(value).strip()


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def caption_columns(headers: Iterable[str]) -> list[str]:
    headers = list(headers)
    return next(filter(None, ([name for name in headers if kind.fullmatch(_plain(name))] for kind in _CAPTIONS)), [])


def header_test(files: Iterable[str] = FILE) -> Callable[[list[str]], bool]:
    return lambda names: not set(files).isdisjoint(map(_plain, names)) and bool(caption_columns(names))


def record_of(row: Row) -> Record:
    if not header_test()(headers := [header for header, _ in row.cells]):
        raise InputError(f"{row.where} needs {_NEEDS}.")
    columns = caption_columns(headers)
    captions = [caption for header, value in row.cells if header in columns for caption in _listed(value, row.where)]
    if not row.text(FILE):
        raise InputError(f"{row.where} has a caption but names no file.")
    return Record(row.text(FILE), captions, row.text(["split"]), row.text(_SCENE), columns=tuple(columns))


def _listed(cell: object, where: str) -> list[str]:
    """A cell's captions. JSON, pandas and NumPy each write a list into a text cell in their own way."""
    if isinstance(cell, str) and (inside := re.fullmatch(r"\s*\[(.*)\]\s*", cell, re.DOTALL)):
        with suppress(ValueError):
            return _listed(json.loads(cell), where)
        if not _QUOTED.sub("", inside[1]).strip(", \r\n"):
            with suppress(SyntaxError):
                return [ast.literal_eval(quoted) for quoted in _QUOTED.findall(inside[1])]
        if re.match(r"""\s*['"]|[^][]*,[^][]*$""", inside[1]):
            raise InputError(f"{where} has a list whose captions cannot be told apart: put quotes around each.")
    captions = ["" if one is None else one for one in (cell if isinstance(cell, list) else [cell])]
    if not all(isinstance(caption, str) for caption in captions):
        raise InputError(f"{where} has a caption that is not text.")
    return list(map(str, captions))


def table_rows(path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Row]:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".jsonl"):
        return _csv_rows(path, is_header)
    return json_rows(read_json(path) if suffix == ".json" else read_json_lines(path), path.name)


def read_json_lines(path: Path) -> list[object]:
    """Or one JSON list, as some programs write under the same ending."""
    if (text := read_text(path)).lstrip().startswith("["):
        return parse_json(text, path.name)
    lines = enumerate(text.split("\n"), 1)
    return [parse_json(line, path.name, number) for number, line in lines if line.strip()]


def json_rows(rows: object, name: str) -> Iterator[Row]:
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        yield Row(list(row.items()) if isinstance(row, dict) else [], f"{name}, record {number},")


def _csv_rows(path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Row]:
    """The header, which may follow title rows, tells the separator."""
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (start, separator)
        for start, line in enumerate(lines[:50])
        for separator in ",;\t|"
        if is_header(line.split(separator))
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
            unnamed = (
                cell for index, cell in enumerate(row) if index and not "".join(header[index : index + 1]).strip()
            )
            if any(cell.strip() for cell in unnamed):
                raise InputError(
                    f"{where} has more cells than the header: put quotes around text that holds {separator!r}."
                )
            yield Row(list(zip(header, row + [""] * len(header), strict=False)), where)
    except csv.Error as error:
        raise InputError(f"{path.name}, line {start + reader.line_num}, has a misplaced quote ({error}).") from error
