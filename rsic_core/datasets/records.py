"""What every layout is reduced to, and the reading of its text files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsic_core.errors import InputError


@dataclass(frozen=True)
class Record:
    """Captions for a picture that has not been looked for yet. Several records may name one picture."""

    file: str
    captions: list[str]
    split: str = ""
    scene: str = ""
    id: str = ""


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
