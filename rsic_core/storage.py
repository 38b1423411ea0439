"""Where files live, how they are identified, and how they are written safely."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the assets inside the package; a checkout or a Space holds them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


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


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")
