"""A run's folder belongs to one set of settings."""

import json
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.storage import read_json, require_empty, write_json


def claim_folder(folder: Path, settings: dict[str, object]) -> None:
    """Start a run in an empty folder or continue the same run. Anything else is refused."""
    record = folder / "run.json"
    settings = json.loads(json.dumps(settings))
    if record.exists():
        before = read_json(record)
        if changed := [name for name in settings if before.get(name) != settings[name]]:
            raise InputError(f"{folder} holds a run with other settings ({', '.join(changed)}): choose another folder.")
    else:
        require_empty(folder)
        write_json(record, settings)
