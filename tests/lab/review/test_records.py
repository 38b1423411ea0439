import errno
import os
import random
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from fixtures import EXAMPLES
from hub_stand_in import listing, stand_in

from rsic_core import InputError
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review.bucket import Bucket
from rsic_lab.review.items import add_items
from rsic_lab.review.labels import Answer, own_answer, save_answer, undo
from rsic_lab.review.sampling import draw_sample, withdraw_sample
from rsic_lab.review.store import Store

WRONG = Answer("wrong", note="naïve \ud800")


@pytest.fixture
def start(tmp_path):
    """Each call is a server that starts with a wiped disk."""
    disks = count()
    return lambda: Store.open(tmp_path / f"disk{next(disks)}", tmp_path / "bucket")


@pytest.fixture
def store(start):
    store = start()
    for name in ("forest", "intersection"):
        sample = Sample(name, name, EXAMPLES / f"{name}.jpg", ("a reference",), "train")
        add_items(store, "key", "two pictures", [PictureResult.of(sample, "a caption", None)])
    return store


def content(store):
    with store.reading() as database:
        return list(database.iterdump())


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_any_work_by_several_people_is_restored_row_for_row_and_no_record_is_rewritten(start, store, tmp_path):
    def work(seed):
        chance, name = random.Random(seed), f"person {seed}"
        for _ in range(8):
            save_answer(store, chance.choice([1, 2]), name, chance.choice([WRONG, Answer("correct")]))
            if chance.random() < 0.4:
                undo(store, 1, name)
        withdraw_sample(store, draw_sample(store, 1, [name, "other"], 2, 0.5, seed))

    before = files(tmp_path / "bucket")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert content(start()) == content(store)
    assert before.items() < files(tmp_path / "bucket").items()


def test_a_failed_write_is_not_saved_and_the_next_one_is(start, store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"Nothing was saved.*No space"):
        patch.setattr(os, "fsync", full)
        save_answer(store, 1, "ana", WRONG)
    save_answer(store, 2, "ana", WRONG)
    for each in (store, start()):
        assert [own_answer(each, item, "ana") for item in (1, 2)] == [Answer(), WRONG]


def test_labels_given_to_the_old_server_while_a_new_one_starts_are_kept(start, store):
    new = start()
    save_answer(store, 1, "ana", WRONG)
    save_answer(new, 2, "ana", WRONG)
    assert [own_answer(start(), item, "ana") for item in (1, 2)] == [WRONG, WRONG]


def test_the_empty_file_of_a_write_that_was_cut_off_is_passed_over(start, store, tmp_path):
    (tmp_path / "bucket" / "000000003.json.gz").touch()
    save_answer(start(), 1, "ana", WRONG)
    assert own_answer(start(), 1, "ana") == WRONG


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 99)])
def test_a_lost_or_damaged_record_stops_the_restore_and_nothing_is_written(start, store, tmp_path, damage):
    save_answer(store, 1, "ana", WRONG)
    damage(tmp_path / "bucket" / "000000002.json.gz")
    before = files(tmp_path / "bucket")
    with pytest.raises(InputError, match=r"000000002\.json\.gz is missing or damaged"):
        start()
    assert files(tmp_path / "bucket") == before


class TestOnABucket:
    """The mounted folder takes a file at once, and the Hub has it only when `upload` has run."""

    @pytest.fixture
    def hub(self, store, tmp_path):
        mounted, remote = tmp_path / "bucket", shutil.copytree(tmp_path / "bucket", tmp_path / "hub")
        hub = SimpleNamespace(
            answer=listing(remote), upload=lambda: shutil.copytree(mounted, remote, dirs_exist_ok=True)
        )
        with stand_in(lambda *request: hub.answer(*request)) as address:
            hub.store = Store.open(tmp_path / "space", mounted, Bucket("a/b/reviews", "token", address, patience=1))
            hub.after_restart = lambda: Store.open(Path(tempfile.mkdtemp(dir=tmp_path)), remote)
            yield hub

    def test_a_change_is_acknowledged_only_once_a_slow_hub_has_it(self, hub):
        threading.Timer(0.3, hub.upload).start()
        save_answer(hub.store, 1, "ana", WRONG)
        assert own_answer(hub.after_restart(), 1, "ana") == WRONG

    @pytest.mark.parametrize(
        ("reply", "message"),
        [
            ((200, []), "has not reached the Hub"),
            ((403, {"error": "no"}), "answered 403"),
            ((502, b"<html>"), "answered 502"),
            (None, "could not be reached"),
        ],
    )
    def test_a_hub_that_loses_refuses_or_drops_it_gives_an_error_and_nothing_is_written_after_it(
        self, hub, tmp_path, reply, message
    ):
        working, hub.answer = hub.answer, lambda *_: reply
        for item in (1, 2):
            with pytest.raises(InputError, match=f"Not saved yet.*{message}"):
                save_answer(hub.store, item, "ana", WRONG)
        assert len(files(tmp_path / "bucket")) == 3
        assert own_answer(hub.store, 1, "ana") == Answer()  # a reload must not show it as done
        hub.answer = lambda *request: (hub.upload(), working(*request))[1]
        save_answer(hub.store, 1, "ana", WRONG, replaces=Answer())
        assert [own_answer(hub.after_restart(), item, "ana") for item in (1, 2)] == [WRONG, Answer()]
