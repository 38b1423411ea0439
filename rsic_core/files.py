"""Reads text and JSON with errors that name the file, and writes files whole or not at all."""

import errno
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from rsic_core.errors import InputError

type JSON = Mapping[str, object]  # on its way out, to be written and not read again
StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It replaces `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
            raise
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def json_line(value: object) -> str:
    """Compact and in ASCII. A result holds ten thousand numbers, which the json module writes five times as slowly."""
    return to_json(value, ensure_ascii=True).decode()


def write_json(path: Path, value: object) -> None:
    write_file(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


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
