"""A collection's reviews as a zip. Unpacked, it is a data set that train.py reads, or a comparison's preferences."""

import csv
import io
import json
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from rsic_core.errors import InputError
from rsic_core.files import JSON
from rsic_core.text import tokenize
from rsic_lab.review.labels import WRONG_REFERENCE, Answer, Judged, judged_items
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
    confidence: float | None
    fit: float | None
    original_references: list[str]
    settled: Answer | None
    answers: dict[str, Answer]
    captions: list[str]  # to train on


def export_reviews(store: Store, collection: int, target: Path) -> None:
    if not (judged := judged_items(store, collection)):
        raise InputError("Nothing in this collection has a verdict yet.")
    with store.reading() as database, zipfile.ZipFile(target, "w") as archive:
        entries = _with_pictures(database, judged, archive)
        query = "SELECT first, second FROM comparisons WHERE collection = ?"
        if systems := database.execute(query, [collection]).fetchone():
            archive.writestr("preferences.csv", _spreadsheet([_preference(systems, *entry) for entry in entries]))
            return
        reviews = [_review(*entry) for entry in entries]
        usable = [review for review in reviews if review.captions]
        rows = ({"file": one.file, "split": one.split, "scene": one.scene, "captions": one.captions} for one in usable)
        archive.writestr("reviews.jsonl", _lines(map(asdict, reviews)))
        archive.writestr("reviews.csv", _spreadsheet(list(map(_cells, reviews))))
        archive.writestr("captions.jsonl", _lines(rows))
        archive.writestr("coco.json", json.dumps(_coco(usable)))


def _with_pictures(
    database: sqlite3.Connection, judged: dict[int, Judged], archive: zipfile.ZipFile
) -> Iterator[tuple[sqlite3.Row, str, Judged]]:
    """Each item's row, the name under which its picture has been put in the archive, and its answers."""
    query = """SELECT * FROM items JOIN copies ON copies.item = id
               LEFT JOIN pairs ON pairs.item = id LEFT JOIN fits ON fits.item = id WHERE id = ?"""
    for item, entry in sorted(judged.items()):
        row = database.execute(query, [item]).fetchone()
        file = f"pictures/{item}_{PurePosixPath(row['name']).stem[:_LONGEST_STEM]}{row['suffix']}"
        archive.writestr(file, row["file"])
        yield row, file, entry


def _review(row: sqlite3.Row, file: str, entry: Judged) -> _Review:
    references, shown, answer = json.loads(row["refs"]), json.loads(row["shown"]), entry.settled
    return _Review(
        id=row["id"],
        file=file,
        name=row["name"],
        split=row["split"],
        scene=row["scene"],
        state=entry.state,
        model=shown.get("model"),
        detector=shown.get("detector"),
        model_caption=row["caption"],
        confidence=row["confidence"],
        fit=row["fit"],
        original_references=references,
        settled=answer,
        answers=entry.answers,
        captions=training_captions(answer, row["caption"], references) if answer else [],
    )


def _preference(systems: sqlite3.Row, row: sqlite3.Row, file: str, entry: Judged) -> dict[str, str]:
    first, second = systems
    a, b = (second, first) if row["swapped"] else (first, second)
    chosen = {"a": a, "b": b, "tie": "tie", None: ""}
    captions = {a: row["caption"], b: row["rival"]}
    return {
        "file": file,
        "name": row["name"],
        "scene": row["scene"],
        "state": entry.state,
        "first": first,
        "first_caption": captions[first],
        "second": second,
        "second_caption": captions[second],
        "shown_as_a": a,
        "preferred": chosen[(entry.settled or Answer()).verdict],
        "answers": "; ".join(f"{name}: {chosen[answer.verdict]}" for name, answer in entry.answers.items()),
        "notes": _notes(entry.settled, entry.answers),
    }


def _notes(settled: Answer | None, answers: dict[str, Answer]) -> str:
    return "\n".join(dict.fromkeys(own.note for own in (settled, *answers.values()) if own and own.note))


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


def _spreadsheet(rows: list[dict[str, str]]) -> bytes:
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
        "notes": _notes(answer, review.answers),
        "annotators": "; ".join(review.answers),
    }
