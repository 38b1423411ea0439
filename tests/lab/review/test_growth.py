"""Ten times the reviews cost about ten times the work, which is counted in SQLite's steps and in Python's calls."""

import sqlite3
import sys
from dataclasses import replace

import numpy as np
import pytest
from fixtures import colour_set

from rsic_lab.datasets import load_captions
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review import similarity
from rsic_lab.review.comparison import compare
from rsic_lab.review.desk import Desk
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import add_items
from rsic_lab.review.labels import Answer, save_answer, undo
from rsic_lab.review.queue import Filters, collections, queue, waiting_shares
from rsic_lab.review.sampling import draw_sample
from rsic_lab.review.store import Store
from rsic_lab.review.summary import summarize


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """At ten times the size: items, words, scenes, labels, samples and collections."""
    folder = tmp_path_factory.mktemp("growth")
    result = PictureResult.of(load_captions(colour_set(folder / "data", 0, 1)).samples[0], "", None)

    def filled(size):
        store = Store.open(folder / str(size))
        for key in ("ours", "theirs"):
            own = [
                {"name": f"{n}", "content": f"{n}", "scene": f"{n // 2}", "caption": f"{key} w{n}"} for n in range(size)
            ]
            add_items(store, key, key, [replace(result, **fields) for fields in own])
        for item in range(1, size + 1):
            add_items(store, f"small {item}", "small", [result])
            draw_sample(store, 1, ["ana", "ben"], 1, 1, item)
            for name in ("ana", "ben"):
                save_answer(store, item, name, Answer("wrong", [(1, "count")]))
        similarity.save_matches(store, "model", dict.fromkeys(range(1, size + 1), np.ones(4)), {})
        return store

    return filled(12), filled(120)


def cost(work, monkeypatch):
    counts, connect = [0, 0], sqlite3.connect

    def count(kind):
        counts[kind] += 1

    def counting(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: count(0), 1)
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", counting)
        sys.setprofile(lambda *_: count(1))
        try:
            work()
        finally:
            sys.setprofile(None)
    return np.array(counts)


WITH_THE_STORE = {
    "collections": lambda store: collections(store, "ana"),
    "queue": lambda store: queue(store, 1, "ana", Filters("errors", True, "fit", word="ours")),
    "shares": lambda store: waiting_shares(store, "ana"),
    "summary": lambda store: summarize(store, 1),
    "export": lambda store: export_reviews(store, 1, store.path.with_name("reviews.zip")),
    "unread": lambda store: similarity.without_vector(store, 1, "model"),
    "likeness": lambda store: similarity.most_like(store, "model", 1, queue(store, 1, "x", Filters()), np.ones(4)),
    "compare": lambda store: compare(store, 1, 2),
}
WITH_ONE_ITEM = {
    "open": lambda store: Desk(store, "lead", True).item(1, settling=True),
    "save and undo": lambda store: (save_answer(store, 1, "ana", Answer("correct")), undo(store, 1, "ana")),
}


@pytest.mark.parametrize("name", [*WITH_THE_STORE, *WITH_ONE_ITEM])
def test_nothing_grows_faster_than_its_job(stores, monkeypatch, name):
    work = (WITH_THE_STORE | WITH_ONE_ITEM)[name]
    small, large = (cost(lambda store=store: work(store), monkeypatch) for store in stores)
    assert max(large / small) < (12 if name in WITH_THE_STORE else 2)
