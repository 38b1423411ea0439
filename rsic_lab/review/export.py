"""A collection's reviews as a zip. Unpacked, it is a data set that train.py reads."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.text import tokenize
from rsic_lab.review.labels import WRONG_REFERENCE, Answer, judged_items
from rsic_lab.review.store import Store
from rsic_lab.spreadsheets import as_text

_LONGEST_STEM = 50  # characters, so that the name fits a file system in any script


@dataclass(frozen=True)
class _Review:
    """A line of reviews.jsonl."""

    id: int
    file: str
    name: str
    split: str
    scene: str
    state: str
    model: JSON | None
    detector: JSON | None
    model_caption: str
    original_references: list[str]
    settled: Answer | None
    answers: dict[str, Answer]
    captions: list[str]  # to train on


def export_reviews(store: Store, collection: int, target: Path) -> None:
    if not (judged := judged_items(store, collection)):
        raise InputError("Nothing in this collection has a verdict yet.")
    reviews = []
    with store.reading() as database, zipfile.ZipFile(target, "w") as archive:
        for item, entry in sorted(judged.items()):
            row = database.execute("SELECT * FROM items JOIN copies ON item = id WHERE id = ?", [item]).fetchone()
            file = f"pictures/{item}_{PurePosixPath(row['name']).stem[:_LONGEST_STEM]}{row['suffix']}"
            archive.writestr(file, row["file"])
            references, shown, answer = json.loads(row["refs"]), json.loads(row["shown"]), entry.settled
            captions = training_captions(answer, row["caption"], references) if answer else []
            facts = item, file, row["name"], row["split"], row["scene"], entry.state
            made_by = shown.get("model"), shown.get("detector")
            reviews.append(_Review(*facts, *made_by, row["caption"], references, answer, entry.answers, captions))
        usable = [review for review in reviews if review.captions]
        rows = ({"file": one.file, "split": one.split, "scene": one.scene, "captions": one.captions} for one in usable)
        archive.writestr("reviews.jsonl", _lines(map(asdict, reviews)))
        archive.writestr("reviews.csv", _spreadsheet(reviews))
        archive.writestr("captions.jsonl", _lines(rows))
        archive.writestr("coco.json", json.dumps(_coco(usable)))


def training_captions(answer: Answer, caption: str, references: list[str]) -> list[str]:
    """The correction. Without one: the caption if judged correct, and the references unless flagged."""
    if tokenize(answer.correction) not in ([], tokenize(caption)):
        return [answer.correction.strip()]
    kept = [] if WRONG_REFERENCE in answer.item_tags else references
    return [caption, *kept] if answer.verdict == "correct" else kept


def _lines(records: Iterable[JSON]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _coco(reviews: list[_Review]) -> JSON:
    captions = [(review.id, caption) for review in reviews for caption in review.captions]
    return {
        "info": {"description": "Captions reviewed with rsic"},
        "images": [{"id": review.id, "file_name": review.file, "split": review.split} for review in reviews],
        "annotations": [
            {"id": number, "image_id": item, "caption": text} for number, (item, text) in enumerate(captions, 1)
        ],
    }


def _spreadsheet(reviews: list[_Review]) -> bytes:
    rows = list(map(_cells, reviews))
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(rows[0])
    writer.writerows(map(as_text, row.values()) for row in rows)
    return buffer.getvalue().encode("utf-8-sig", "replace")


def _cells(review: _Review) -> dict[str, str]:
    answer, words = review.settled or Answer(), review.model_caption.split()
    return {
        **{name: getattr(review, name) for name in ("file", "name", "split", "scene", "state", "model_caption")},
        "verdict": answer.verdict or "",
        "correction": answer.correction,
        "word_tags": "; ".join(f"{words[index]} (word {index + 1}): {tag}" for index, tag in answer.word_tags),
        "item_tags": "; ".join(answer.item_tags),
        "notes": "\n".join(dict.fromkeys(own.note for own in (answer, *review.answers.values()) if own.note)),
        "annotators": "; ".join(review.answers),
    }
