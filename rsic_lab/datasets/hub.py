"""A data set on the Hugging Face Hub."""

import hashlib
from dataclasses import replace
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import write_file
from rsic_core.hub import hub_errors
from rsic_lab.datasets.records import Record
from rsic_lab.datasets.tables import Row, record_of


def hub_records(repository: str, folder: Path) -> list[Record]:
    """Read a Hub data set, and keep its pictures in `folder` under their content's hash."""
    try:
        import datasets
    except ImportError as error:
        raise InputError(f"There is no folder {repository}, and Hub data sets need `pip install datasets`.") from error
    with hub_errors(f"{repository} is neither a folder nor a data set that the Hub will give"):
        splits = datasets.load_dataset(repository)
    records = []
    for split, rows in splits.items():
        column = next((name for name, kind in rows.features.items() if isinstance(kind, datasets.Image)), None)
        if column is None:
            raise InputError(f"{repository} has no column of pictures.")
        for row in rows.cast_column(column, datasets.Image(decode=False)):
            image = row.pop(column)
            content = image["bytes"] or Path(image["path"]).read_bytes()
            record = record_of(Row([("picture", Path(image["path"] or "picture").name), *row.items()], repository))
            name = f"{hashlib.sha256(content).hexdigest()[:16]}_{Path(record.file).name}"
            if not (folder / name).exists():
                write_file(folder / name, content)
            records.append(replace(record, file=name, split=record.split or split))
    return records
