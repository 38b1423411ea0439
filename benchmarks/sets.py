"""Small data sets that the benchmarks cut from a real one."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from rsic_lab.datasets import Sample


def write_set(samples: Sequence[Sample], folder: Path) -> Path:
    folder.mkdir()
    for sample in samples:
        shutil.copy(sample.path, folder)
    rows = [{"file": sample.path.name, "captions": sample.captions, "split": sample.split} for sample in samples]
    (folder / "captions.json").write_text(json.dumps(rows))
    return folder
