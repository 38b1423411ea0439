"""Where files live, how they are identified, and how they are read and safely written."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from rsic_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the assets inside the package; a checkout or a Space holds them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"
EXAMPLES = {path.name: path for path in sorted((ASSETS / "examples").glob("*.jpg"))}


def cache_folder(*parts: str) -> Path:
    """A folder for things that can be made again. RSIC_CACHE moves it."""
    folder = Path(os.environ.get("RSIC_CACHE") or user_cache_path("rsic")).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_hash(*paths: Path) -> str:
    """SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def key_of(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It replaces `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def json_line(value: object) -> str:
    """Compact and in ASCII. A result holds ten thousand numbers, which the json module writes five times as slowly."""
    from pydantic_core import to_json

    return to_json(value, ensure_ascii=True).decode()


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text (byte {error.start}): save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if "\0" in text:
        raise InputError(f"{path.name} is not UTF-8 text (it holds NUL bytes): save it as UTF-8.")
    return text


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {first_line + error.lineno - 1}, is not valid JSON: {error.msg}.") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path.name)


def read_json_lines(path: Path) -> list[Any]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return [parse_json(line, path.name, number) for number, line in lines if line.strip()]


def joined_files(folder: Path, *names: str) -> str:
    return "\n".join(read_text(folder / name) for name in names)


def require_empty(folder: Path) -> None:
    """Refuse to write among someone's files. Hidden ones, such as an unfinished write, do not count."""
    if folder.exists() and (folder.is_file() or any(path.name[0] != "." for path in folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: choose another.")
