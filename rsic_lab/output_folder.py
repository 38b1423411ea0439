"""The one rule for an output folder: no command overwrites what it did not write."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rsic_core.errors import InputError
from rsic_core.files import read_json, write_json
from rsic_lab.listing import is_hidden

RECORD = "run.json"


@contextmanager
def claimed(
    folder: Path, writes: Sequence[str] = ("*",), run: Mapping[str, object] | None = None, rank: int = 0
) -> Iterator[None]:
    """Hold the folder for one job. It may hold no file that matches `writes`, unless the same `run` left it there.

    A job that can be continued gives as `run` all that shapes its results. Each process of a job that has several
    gives its `rank`.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: choose a folder.")
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file := folder / (f".lock-{rank}" if rank else ".lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another command is writing to {folder}: choose another folder.") from error
    try:
        if run is not None and (folder / RECORD).exists():
            _require_same(folder, run)
        else:
            _require_free(folder, writes)
            if run is not None:
                write_json(folder / RECORD, run)
        yield
    finally:
        lock.release()
        with suppress(OSError):
            lock_file.unlink(missing_ok=True)
            if made:
                folder.rmdir()  # only if nothing was written


def _require_free(folder: Path, writes: Sequence[str]) -> None:
    taken = sorted(path.name for pattern in writes for path in folder.glob(pattern) if not is_hidden(path.name))
    if taken:
        fault = "is not an empty folder" if "*" in writes else f"already holds {', '.join(taken)}"
        raise InputError(f"{folder} {fault}: choose another.")


def _require_same(folder: Path, run: Mapping[str, object]) -> None:
    before = read_json(folder / RECORD)
    now = json.loads(json.dumps(run))
    if changed := [name for name in now if not isinstance(before, dict) or before.get(name) != now[name]]:
        raise InputError(f"{folder} holds a run with other settings ({', '.join(changed)}): choose another folder.")
