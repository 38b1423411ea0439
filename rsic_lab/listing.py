"""The files in a folder as a person sees them, and finding one by the end of its path."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rsic_core.errors import InputError
from rsic_core.imagery import SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def visible_files(folder: Path) -> Iterator[Path]:
    """At any depth. Links to folders are followed, each folder once."""
    seen = set()
    for place, folders, names in folder.walk(follow_symlinks=True):
        if (real := place.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (place / name for name in sorted(names) if not is_hidden(name))


def pictures_in(folder: Path) -> list[Path]:
    return sorted(path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES)


def printable(name: str) -> str:
    """Bytes of a file's name that are not UTF-8 are spelt out."""
    return name.encode(errors="backslashreplace").decode()


def path_parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts


@dataclass(frozen=True)
class PathIndex:
    """Paths written on another machine still work, if one path ends with the whole of the other."""

    by_ending: dict[tuple[str, ...], list[str]]
    by_whole: dict[tuple[str, ...], list[str]]

    @classmethod
    def of(cls, names: Iterable[str]) -> PathIndex:
        by_ending, by_whole = defaultdict(list), defaultdict(list)
        for name in names:
            parts = path_parts(name.casefold())
            by_whole[parts].append(name)
            for start in range(len(parts)):
                by_ending[parts[start:]].append(name)
        return cls(dict(by_ending), dict(by_whole))

    def find(self, wanted: str) -> str | None:
        parts = path_parts(wanted.casefold())
        whole = self.by_whole.get(parts, [])
        matches = [name for name in whole if path_parts(name) == path_parts(wanted)] or self.by_ending.get(parts, [])
        for start in range(1, len(parts)):  # b/1.jpg is not a/1.jpg, but may be 1.jpg
            matches = matches or self.by_whole.get(parts[start:], [])
        if len(matches) > 1:
            raise InputError(f"{wanted} could be {matches[0]} or {matches[1]}: give its folder too.")
        return matches[0] if matches else None
