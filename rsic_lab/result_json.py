"""A result's JSON and GeoJSON, written and read in pieces, since a city has millions of cars."""

import mmap
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

from pydantic import TypeAdapter

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import JSON, atomic, json_line
from rsic_core.geojson import feature_collection, features
from rsic_core.models.objects import DetectedObject
from rsic_core.records import Tile
from rsic_core.scene import Scene

_OBJECTS, _END = ',"objects":[', "]}"  # objects come last


@dataclass(frozen=True)
class Stored:
    """What is read again of an earlier result's JSON."""

    key: str
    file: str
    width: int
    height: int
    caption: str | None = None
    cautions: tuple[str, ...] = ()
    tiles: list[Tile] | None = None


_STORED = TypeAdapter(Stored)


def json_pieces(result: Explanation | Scene, **replaced: str) -> Iterator[str]:
    fields = {**(result.to_dict(with_objects=False) if isinstance(result, Scene) else result.to_dict()), **replaced}
    del fields["objects"]
    return _pieces({**fields, "objects": []}, (found.to_dict() for found in _ranked(result)))


def geojson_pieces(result: Explanation | Scene, file: str) -> Iterator[str]:
    place = result.raster if isinstance(result, Scene) else result.picture
    head = {**feature_collection(place, result.model, result.detector, []), "file": file}
    return _pieces(head, features(place, result.model, result.tiles, _ranked(result)))


def write_pieces(path: Path, pieces: Iterable[str]) -> None:
    with atomic(path) as unfinished, unfinished.open("w", encoding="ascii") as file:
        file.writelines(pieces)


def read_pieces(path: Path) -> Iterator[str]:
    with path.open(encoding="ascii") as file:
        yield from iter(partial(file.read, 1 << 20), "")


def read_stored(path: Path) -> Stored | None:
    """None if the file is missing, cut short or something else."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            if (end := text.find(_OBJECTS.encode())) < 0 or text[-2:] != _END.encode():
                return None
            return _STORED.validate_json(text[:end].decode("ascii") + "}")
    except OSError, ValueError:
        return None


@contextmanager
def temporary_space() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise InputError(f"A scene's objects do not fit in the temporary folder ({error}): set TMPDIR.") from error


def _pieces(head: JSON, items: Iterable[JSON]) -> Iterator[str]:
    """`head` ends with an empty list, which gets the items."""
    yield json_line(head).removesuffix(_END)
    for number, some in enumerate(batched(items, 1000, strict=False)):
        yield ("," if number else "") + json_line(some)[1:-1]
    yield _END


def _ranked(result: Explanation | Scene) -> Iterator[DetectedObject]:
    """A scene's objects are sorted in a temporary file."""
    if not isinstance(result, Scene):
        yield from result.objects
        return
    with temporary_space(), closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE objects (importance, pickled)")
        rows = ((found.importance, pickle.dumps(found)) for found in result.each_object())
        database.executemany("INSERT INTO objects VALUES (?, ?)", rows)
        for (pickled,) in database.execute("SELECT pickled FROM objects ORDER BY importance DESC, rowid"):
            yield pickle.loads(pickled)
