"""Anyone's captions: COCO's result format, or a table with a picture and a caption in each row."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rsic_core.errors import InputError
from rsic_lab.datasets import Sample
from rsic_lab.datasets.captions import by_stem, name_some, one_line, stem_key
from rsic_lab.datasets.tables import FILE, IDS, SUFFIXES, Row, caption_columns, table_rows
from rsic_lab.listing import PathIndex

# A table may hold the references too, so the first of these kinds of column that it has is the one that is read.
_SAID = (
    "(pred|predicted|generated|model)(caption|text)s?|preds?|predictions?|predicted|generated|hypothesis|candidate",
    "caption",
    r"captions|caption\d+",
    "sentence|text|description|output",
)
_CONFIDENCE = ("confidence", "conf", "probability", "prob")
_DECIMAL_COMMA = re.compile(r"(?<=\b0),|,(?!\d{3}$)")  # 1,234 could be either
_ABSENT = ("", "NA", "N/A", "#N/A", "NULL", "NONE", "-")


@dataclass(frozen=True)
class Prediction:
    caption: str
    confidence: float | None = None
    column: str = ""  # that the caption came from


def is_predictions(source: str | Path) -> bool:
    return Path(source).suffix.lower() in SUFFIXES


def read_predictions(
    path: Path, samples: Sequence[Sample], on_other_files: Callable[[list[str]], None] | None = None
) -> dict[Sample, Prediction]:
    """A picture is named by its file, or by the set's own id.

    With `on_other_files`, the table may also name files that are not here. A number that is not here is always
    refused: the others may then be numbered in another way too.
    """
    pictures, found, strangers = _Pictures.of(samples), [], []
    for row in table_rows(path, _SAID):
        if row.first(["caption"]) is None and row.first(["error", "tiles"]):
            continue  # `rsic caption` could not read this file, or gave each of its tiles a caption
        file, own_id = row.text(FILE), row.text(IDS)
        if not file and not own_id:
            raise InputError(f"{row.where} needs an 'image_id' or a 'file', and a 'caption'.")
        if sample := pictures.find(file, own_id):
            found.append((sample, _prediction(row, file or own_id)))
        else:
            strangers.append(file or own_id)
    if on_other_files and found and strangers and not any(map(str.isdigit, strangers)):
        on_other_files(strangers)
        strangers = []
    repeated = [sample.id for sample, count in Counter(sample for sample, _ in found).items() if count > 1]
    problems = {"not in this set": strangers, "repeated": repeated}
    if listed := [f"{len(keys)} {kind} ({name_some(keys)})" for kind, keys in problems.items() if keys]:
        raise InputError(f"The ids in {path.name} do not match the pictures: {'; '.join(listed)}.")
    if not found:
        raise InputError(f"{path.name} holds no caption of a whole picture.")
    return dict(found)


@dataclass(frozen=True)
class _Pictures:
    by_id: Mapping[str, Sample]
    by_name: Mapping[str, Sample]
    index: PathIndex
    stems: Mapping[str, str]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> _Pictures:
        by_name = {sample.name: sample for sample in samples}
        return cls({s.id: s for s in samples if s.id}, by_name, PathIndex.of(by_name), by_stem(by_name))

    def find(self, file: str, own_id: str) -> Sample | None:
        if file:
            name = self.index.find(file) or self.stems.get(stem_key(file))
            return self.by_name[name] if name else self._with_id(own_id or file)
        if sample := self._with_id(own_id) or self.by_name.get(self.index.find(own_id) or ""):
            return sample
        sample = self.by_name.get(self.stems.get(stem_key(own_id), ""))
        # Where pictures have ids of their own, a number that is none of them is a mistake: UCM's 1.tif has the id 0.
        return sample if sample and (sample.id == sample.name or not stem_key(own_id).isdigit()) else None

    def _with_id(self, own_id: str) -> Sample | None:
        return self.by_id.get(own_id) or self.by_id.get(stem_key(own_id))


def _prediction(row: Row, key: str) -> Prediction:
    columns = caption_columns((header for header, _ in row.cells), _SAID)
    match [value for header, value in row.cells if header in columns]:
        case [str(caption)] | [[str(caption)]] | [[{"generated_text": str(caption)}]]:
            return Prediction(one_line(caption), _confidence(row), columns[0])
    raise InputError(f"{row.where} needs one caption, as text, for the picture {key}.")


def _confidence(row: Row) -> float | None:
    stated = unicodedata.normalize("NFKC", row.text(_CONFIDENCE))
    try:
        if isinstance(words := row.first(["words"]), list) and words and isinstance(words[0], dict):
            return mean_probability([word["probability"] for word in words])  # as `rsic caption --json` has it
        if stated.upper() in _ABSENT:
            return None
        number = _DECIMAL_COMMA.sub(".", stated.removesuffix("%").strip())
        value = float(number) / (100 if stated.endswith("%") else 1)
        return value if math.isfinite(value) else None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{row.where} has a confidence {stated!r} that is not a number such as 0.8.") from error


def mean_probability(probabilities: Sequence[float]) -> float:
    """The geometric mean."""
    return math.exp(sum(math.log(max(probability, 1e-30)) for probability in probabilities) / len(probabilities))
