"""A collection's reviews as a zip. Unpacked, it is a data set that train.py reads."""

import csv
import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

from rsic_core.errors import InputError
from rsic_core.text import tokenize
from rsic_lab.review.labels import WRONG_REFERENCE, Answer, judged_items
from rsic_lab.review.store import Store

_COLUMNS = (
    "file",
    "name",
    "split",
    "scene",
    "state",
    "model_caption",
    "verdict",
    "correction",
    "word_tags",
    "item_tags",
    "notes",
    "annotators",
)


def export_reviews(store: Store, collection: int, target: Path) -> None:
    if not (judged := judged_items(store, collection)):
        raise InputError("Nothing in this collection has a verdict yet.")
    records = []
    with store.reading() as database, zipfile.ZipFile(target, "w") as archive:
        for item, entry in sorted(judged.items()):
            row = database.execute("SELECT * FROM items JOIN copies ON item = id WHERE id = ?", [item]).fetchone()
            file = f"pictures/{item}_{PurePosixPath(row['name']).stem}{row['suffix']}"
            archive.writestr(file, row["file"])
            references, shown, answer = json.loads(row["refs"]), json.loads(row["shown"]), entry.settled
            records.append({
                "id": item, "file": file, "name": row["name"], "split": row["split"], "scene": row["scene"],
                "state": "disputed" if answer is None else "ruled" if entry.ruling else "agreed",
                "model": shown.get("model"), "detector": shown.get("detector"),
                "model_caption": row["caption"], "original_references": references,
                "settled": answer and asdict(answer),
                "answers": {name: asdict(own) for name, own in entry.answers.items()},
                "captions": training_captions(answer, row["caption"], references) if answer else [],
            })  # fmt: skip
        usable = [record for record in records if record["captions"]]
        archive.writestr("reviews.jsonl", _lines(records))
        archive.writestr("reviews.csv", _spreadsheet(records))
        archive.writestr(
            "captions.jsonl", _lines([{key: r[key] for key in ("file", "split", "scene", "captions")} for r in usable])
        )
        archive.writestr("coco.json", json.dumps(_coco(usable)))


def training_captions(answer: Answer, caption: str, references: list[str]) -> list[str]:
    """The correction. Without one: the caption if judged correct, and the references unless flagged."""
    if tokenize(answer.correction):
        return [answer.correction.strip()]
    return [caption] * (answer.verdict == "correct") + ([] if WRONG_REFERENCE in answer.item_tags else references)


def _lines(records: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _coco(records: list[dict[str, Any]]) -> dict[str, Any]:
    captions = [(record["id"], caption) for record in records for caption in record["captions"]]
    return {
        "info": {"description": "Captions reviewed with rsic"},
        "images": [{"id": record["id"], "file_name": record["file"], "split": record["split"]} for record in records],
        "annotations": [
            {"id": number, "image_id": item, "caption": text} for number, (item, text) in enumerate(captions, 1)
        ],
    }


def _spreadsheet(records: list[dict[str, Any]]) -> bytes:
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(_COLUMNS)
    for record in records:
        answer, words = record["settled"] or asdict(Answer()), record["model_caption"].split()
        notes = dict.fromkeys(own["note"] for own in (answer, *record["answers"].values()) if own["note"])
        cells = record | answer | {
            "word_tags": "; ".join(f"{words[index]} (word {index + 1}): {tag}" for index, tag in answer["word_tags"]),
            "item_tags": "; ".join(answer["item_tags"]),
            "notes": "\n".join(notes),
            "annotators": "; ".join(record["answers"]),
        }  # fmt: skip
        writer.writerow(_as_text(cells[column] or "") for column in _COLUMNS)
    return buffer.getvalue().encode("utf-8-sig", "replace")


def _as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
