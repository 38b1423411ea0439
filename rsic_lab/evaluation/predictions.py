"""Anyone's captions: COCO's result format, or a table with a picture and a caption in each row."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_lab.datasets import Sample
from rsic_lab.datasets.captions import name_some
from rsic_lab.datasets.tables import FILE, Row, caption_columns, header_test, table_rows
from rsic_lab.listing import PathIndex

SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")
_ABSENT = ("", "NA", "N/A", "#N/A", "NULL", "NONE")
_PICTURE = ("imageid", *FILE, "id")


@dataclass(frozen=True)
class Prediction:
    caption: str
    confidence: float | None = None


def is_predictions(source: str) -> bool:
    return source.lower().endswith(SUFFIXES)


def read_predictions(path: Path, samples: Sequence[Sample]) -> dict[Sample, Prediction]:
    """A picture is named by the set's own id, or by its file."""
    by_id, by_name = {sample.id: sample for sample in samples}, {sample.name: sample for sample in samples}
    index, found, strangers = PathIndex.of(by_name), [], []
    for row in table_rows(path, header_test(_PICTURE)):
        if row.first(["error"]) and not row.first(["caption"]):  # a file that `rsic caption` could not read
            continue
        key = _key(row)
        # A spreadsheet or pandas writes the id 7 as 7.0.
        if sample := by_id.get(key) or by_id.get(key.removesuffix(".0")) or by_name.get(index.find(key) or ""):
            found.append((sample, _prediction(row, key)))
        else:
            strangers.append(key)
    repeated = [sample.id for sample, count in Counter(sample for sample, _ in found).items() if count > 1]
    problems = {"not in this set": strangers, "repeated": repeated}
    if listed := [f"{len(keys)} {kind} ({name_some(keys)})" for kind, keys in problems.items() if keys]:
        raise InputError(f"The ids in {path.name} do not match the pictures: {'; '.join(listed)}.")
    return dict(found)


def _key(row: Row) -> str:
    if not (key := row.text(_PICTURE)):
        raise InputError(f"{row.where} needs an 'image_id' or a 'file', and a 'caption'.")
    return key


def _prediction(row: Row, key: str) -> Prediction:
    columns = caption_columns(header for header, _ in row.cells)
    if len(columns) > 1:  # a table may hold the references beside the caption
        columns = [name for name in columns if name.strip().lower() == "caption"]
    if len(columns) != 1 or not isinstance(caption := dict(row.cells)[columns[0]], str):
        raise InputError(f"{row.where} needs one caption, as text, for the picture {key}.")
    return Prediction(" ".join(caption.split()), _confidence(row))


def _confidence(row: Row) -> float | None:
    try:
        if isinstance(words := row.first(["words"]), list) and words and isinstance(words[0], dict):
            return mean_probability([word["probability"] for word in words])  # as `rsic caption --json` has it
        stated = re.sub(r"^(-?0),", r"\1.", row.text(["confidence"]))  # 0,5 can only be a half
        return value if stated.upper() not in _ABSENT and math.isfinite(value := float(stated)) else None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{row.where} has a confidence that is not a number such as 0.8.") from error


def mean_probability(probabilities: Sequence[float]) -> float:
    """The geometric mean."""
    return math.exp(sum(math.log(max(probability, 1e-30)) for probability in probabilities) / len(probabilities))
