"""The review store's features at a usual size and at ten times that, with every item judged by two annotators."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import row, seconds
from rsic_core.imagery import read_picture
from rsic_core.paths import EXAMPLES
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review.comparison import compare
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import add_items
from rsic_lab.review.labels import Answer, save_answer
from rsic_lab.review.queue import Filters, collections, queue
from rsic_lab.review.sampling import draw_sample
from rsic_lab.review.similarity import most_like, save_matches
from rsic_lab.review.store import Store
from rsic_lab.review.summary import summarize

_SIZES = 300, 3000


def measure(size: int, folder: Path) -> dict[str, float]:
    Image.fromarray(read_picture(next(iter(EXAMPLES.values()))).resized(256, 256)).save(picture := folder / "a.jpg")
    store, items, vector = Store.open(folder), range(1, size + 1), np.ones(768, np.float32)
    result = PictureResult.of(Sample("", "", picture, ("a reference",), "val"), "", None)

    def add() -> None:
        for key in ("ours", "theirs"):
            own = [replace(result, name=f"{n}", content=f"{n}", scene=f"{n % 30}", caption=f"{key} {n}") for n in items]
            add_items(store, key, key, own)

    def judge() -> None:
        for item in items:
            for name in ("one", "two"):
                save_answer(store, item, name, Answer("wrong", [(1, "count")]))

    features: dict[str, Callable[[], object]] = {
        "add two systems' captions": add,
        "share out all": lambda: draw_sample(store, 1, ["one", "two"], size, 1, 0),
        "save all answers": judge,
        "list the collections": lambda: collections(store, "one"),
        "filter and sort": lambda: queue(store, 1, "one", Filters("errors", order="scene", word="ours")),
        "keep the pictures' embeddings": lambda: save_matches(store, "model", dict.fromkeys(items, vector), {}),
        "order by likeness": lambda: most_like(store, "model", 1, items, vector),
        "summary": lambda: summarize(store, 1),
        "export": lambda: export_reviews(store, 1, folder / "reviews.zip"),
        "pair two collections": lambda: compare(store, 1, 2),
    }
    return {name: seconds(work) for name, work in features.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        small, large = measure(_SIZES[0], Path(one)), measure(_SIZES[1], Path(other))
    row("Review", *(f"{size:,} items" for size in _SIZES), "ratio")
    for name, usual in small.items():
        row(name, f"{1000 * usual:,.0f} ms", f"{1000 * large[name]:,.0f} ms", f"{large[name] / usual:.1f}")


if __name__ == "__main__":
    main()
