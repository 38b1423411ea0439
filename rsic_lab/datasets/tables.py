"""Users' own caption files: CSV, TSV, JSON or JSON lines with a file and its captions in each row."""

import ast
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import parse_json, read_text
from rsic_lab.datasets.records import Record

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")
NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")
FILE = (
    *("file", "filename", "filepath", "path", "imagename", "imagefile", "imagefilename", "imagepath", "imgpath"),
    *("image", "img", "picture"),
)
IDS = ("imageid", "imgid", "id")  # which name the file in a table that has no other column for it
# Only the first kind that a table has is read, so that a comment beside a caption stays a comment.
_CAPTIONS = (r"(caption|reference|sentence)s?\d*", "raw|sentencesraw", r"texts?\d*", r"descriptions?\d*", "comment")
_SCENE = ("scene", "class", "sceneclass", "category")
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


def caption_columns(headers: Iterable[str], kinds: Sequence[str] = _CAPTIONS) -> list[str]:
    """Those of the first kind that there is. A kind is a pattern for a header's letters and digits in lower case."""
    plain = [(name, _plain(name)) for name in headers]
    return next(filter(None, ([name for name, key in plain if re.fullmatch(kind, key)] for kind in kinds)), [])


def _is_header(names: Sequence[str], kinds: Sequence[str]) -> bool:
    return not {*FILE, *IDS}.isdisjoint(map(_plain, names)) and bool(caption_columns(names, kinds))


def record_of(row: Row) -> Record:
    if not _is_header(headers := [header for header, _ in row.cells], _CAPTIONS):
        raise InputError(f"{row.where} needs {_NEEDS}.")
    columns = caption_columns(headers)
    captions = [caption for header, value in row.cells if header in columns for caption in _listed(value, row.where)]
    if not (file := row.text([*FILE, *IDS])):
        raise InputError(f"{row.where} has a caption but names no file.")
    own_id = row.text(IDS[:2]) if row.text(FILE) else ""  # a bare `id` may number the rows
    return Record(file, captions, row.text(["split", "subset", "set"]), row.text(_SCENE), own_id, tuple(columns))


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
    return [_caption(one, where) for one in (cell if isinstance(cell, list) else [cell])]


def _caption(value: object, where: str) -> str:
    if isinstance(value, dict):  # a sentence of Karpathy's or COCO's
        value = value.get("raw", value.get("caption", value))
    if not isinstance(value, str | None):
        raise InputError(f"{where} has a caption that is not text.")
    return value or ""


def table_rows(path: Path, kinds: Sequence[str] = _CAPTIONS) -> Iterator[Row]:
    """`kinds` are those of `caption_columns`."""
    if path.suffix.lower() in NOT_TEXT:
        raise InputError(f"{path.name} is not a text table: save it as CSV.")
    if path.suffix.lower() in JSON_SUFFIXES:
        return json_rows(read_json_or_lines(path), path.name, kinds)
    return _csv_rows(path, kinds)


def read_json_or_lines(path: Path) -> object:
    """One value, or a list of each line's. Programs write either under either ending."""
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) != 1 and all(re.fullmatch(r"\s*\{.*\}\s*", line) for _, line in lines[:1]):
        return [parse_json(line, path.name, number) for number, line in lines]
    return parse_json(text, path.name)


def json_rows(data: object, name: str, kinds: Sequence[str] = _CAPTIONS) -> Iterator[Row]:
    for number, row in enumerate(_as_rows(data, kinds), 1):
        yield Row(list(row.items()) if isinstance(row, dict) else [], f"{name}, record {number},")


def _as_rows(data: object, kinds: Sequence[str]) -> list[object]:
    if not isinstance(data, dict):
        return data if isinstance(data, list) else [data]
    if _is_header(list(data), kinds):
        if not all(isinstance(column, dict) for column in data.values()):
            return [data]
        labels = next(iter(data.values()))  # pandas writes a table column by column
        return [{header: column.get(label) for header, column in data.items()} for label in labels]
    for wrapper in ("annotations", "data", "results", "predictions"):
        if isinstance(data.get(wrapper), list):
            return data[wrapper]
    return [{"file": file} | (said if isinstance(said, dict) else {"caption": said}) for file, said in data.items()]


def _csv_rows(path: Path, kinds: Sequence[str]) -> Iterator[Row]:
    """The header, which may follow title rows, tells the separator."""
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (start, separator)
        for start, line in enumerate(lines[:50])
        for separator in ",;\t|"
        if _is_header(line.split(separator), kinds)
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
