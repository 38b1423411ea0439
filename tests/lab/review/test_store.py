import csv
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
from fixtures import EXAMPLES, ROOT, colour_set

from rsic_core import InputError
from rsic_core.models.checkpoint import Checkpoint
from rsic_lab.datasets import Sample, load_captions
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.evaluation.run import Evaluation
from rsic_lab.review.desk import Desk, parse_accounts
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import add_items, import_run, open_collection
from rsic_lab.review.labels import WRONG_REFERENCE, Answer, latest_change, own_answer, save_answer, undo
from rsic_lab.review.queue import Collection, Filters, collections, queue, waiting_shares
from rsic_lab.review.sampling import draw_sample, withdraw_sample
from rsic_lab.review.store import Store
from rsic_lab.review.summary import Tally, summarize
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions, plan_run

CORRECT, WRONG = Answer("correct"), Answer("wrong", [(0, "count")])


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("review")
    Evaluation(
        str(colour_set(folder / "data", 12, 0)), folder / "run", "train", str(tiny_model), skip=["java", "deletion"]
    ).run()
    return folder / "run"


@pytest.fixture
def store(tmp_path, run):
    store = Store.open(tmp_path / "store")
    assert import_run(store, run) == import_run(store, run) == 1
    return store


def judge(store, item, name, answer, settles=False):
    Desk(store, name, False).item(item)
    save_answer(store, item, name, answer, settles)


def test_an_annotator_sees_no_score_before_the_verdict_and_no_other_answer(store):
    judge(store, 1, "ana", Answer("wrong", note="secret"))
    ben = Desk(store, "ben", False)
    assert ben.item(1).card.score is ben.cards([1])[0].score is None
    assert "secret" not in repr([ben.item(1), ben.cards([1])])
    with pytest.raises(InputError, match="Only a lead"):
        ben.item(1, settling=True)
    judge(store, 1, "ben", CORRECT)
    assert ben.item(1).card.score is not None


def test_the_queue_filters_sorts_and_resumes_and_undo_goes_back(store):
    judge(store, 1, "ana", CORRECT)
    judge(store, 1, "ana", WRONG)
    judge(store, 2, "ben", CORRECT)
    assert queue(store, 1, "ana", Filters())[0] == 2
    assert queue(store, 1, "ana", Filters("errors")) == [1]
    assert queue(store, 1, "ana", Filters("all", scene="red")) == [1, 4, 7, 10]
    assert queue(store, 1, "ana", Filters("all", word="'; drop table items; --")) == []
    ordered = queue(store, 1, "ana", Filters("all", order="suspicion", descending=True))
    with store.reading() as database:
        suspicion = dict(database.execute("SELECT id, suspicion FROM items").fetchall())
    assert [suspicion[item] for item in ordered] == sorted(suspicion.values(), reverse=True)
    seen = latest_change(store, 1, "ana")
    assert [undo(store, 1, "ana", seen) for _retry in range(2)] == [(1, False)] * 2
    assert own_answer(store, 1, "ana") == CORRECT
    undo(store, 1, "ana")
    assert queue(store, 1, "ana", Filters())[0] == 1
    assert own_answer(store, 2, "ben") == CORRECT


def test_a_sample_is_seeded_and_shared_evenly_with_its_overlap(store):
    samples = [draw_sample(store, 1, ["a", "b", "c"], 9, 1 / 3, seed) for seed in (5, 5, 6)]
    with store.reading() as database:
        dealt = [
            sorted(map(tuple, database.execute("SELECT item, annotator FROM assignments WHERE sample = ?", [s])))
            for s in samples
        ]
    assert samples[0] == samples[1]  # a double click draws once
    assert dealt[0] == dealt[1] != dealt[2]
    assert len({item for item, _ in dealt[0]}) == 9
    assert [entry.assigned for entry in summarize(store, 1, samples[0]).progress] == [4, 4, 4]


def test_rates_count_settled_items_and_alpha_counts_own_answers(store):
    for item, answers in enumerate([(CORRECT, CORRECT), (WRONG, WRONG), (CORRECT, WRONG), (CORRECT, CORRECT)], 1):
        for name, answer in zip(("ana", "ben"), answers, strict=True):
            judge(store, item, name, answer)
    summary = summarize(store, 1)
    assert (summary.disputed, summary.errors.items, summary.errors.of) == ([3], [2], 3)
    assert "not a random sample" in summary.basis
    judge(store, 3, "lead", WRONG, settles=True)
    summary = summarize(store, 1)
    assert summary.by_tag == [Tally("count", [2, 3], 4)]
    assert summary.agreement[0].alpha == pytest.approx(1 - (2 / 8) / (2 * 5 * 3 / (8 * 7)))


def test_an_item_given_to_two_waits_for_both(store):
    draw_sample(store, 1, ["ana", "ben"], 12, 1, 0)
    judge(store, 1, "ana", WRONG)
    assert (summarize(store, 1).waiting, summarize(store, 1).errors.of) == ([1], 0)
    judge(store, 1, "ben", WRONG)
    assert (summarize(store, 1).waiting, summarize(store, 1).errors.items) == ([], [1])


def test_a_withdrawn_sample_waits_for_nobody_and_keeps_its_answers(store):
    sample = draw_sample(store, 1, ["ana", "ben"], 12, 1, 0)
    judge(store, 1, "ana", WRONG)
    assert [waiting_shares(store, name) for name in ("ana", "ben", "cy")] == [{1: 11}, {1: 12}, {}]
    withdraw_sample(store, sample)
    assert (summarize(store, 1).samples, summarize(store, 1).errors.items) == ([], [1])
    assert not waiting_shares(store, "ben") and not queue(store, 1, "ben", Filters(assigned=True))
    assert draw_sample(store, 1, ["ana", "ben"], 12, 1, 0) != sample


def test_of_two_leads_who_rule_at_once_the_second_is_told(store):
    judge(store, 1, "ana", CORRECT)
    judge(store, 1, "ben", WRONG)
    seen = Desk(store, "second", True).item(1, settling=True).card.answer
    save_answer(store, 1, "first", WRONG, True, replaces=seen)
    with pytest.raises(InputError, match="by another lead"):
        save_answer(store, 1, "second", CORRECT, True, replaces=seen)
    assert summarize(store, 1).errors.items == [1]


def test_the_summary_by_word_counts_tagged_items_among_captions_with_the_word(tmp_path):
    store = Store.open(tmp_path)
    for item, (caption, tagged) in enumerate([("Two planes, two.", [0, 2]), ("two ships", [1]), ("a ship", [])], 1):
        sample = Sample("", str(item), EXAMPLES / "forest.jpg", (), "val")
        add_items(store, "key", "set", [PictureResult.of(sample, caption, None)])
        judge(store, item, "ana", Answer("partly", [(index, "count") for index in tagged]))
    assert summarize(store, 1).by_word == [Tally("two", [1], 2), Tally("ships", [2], 1)]


def test_collections_are_told_apart_and_the_latest_worked_on_comes_first(tmp_path):
    store = Store.open(tmp_path)
    for key, scene in (("a", "lake"), ("b", "")):
        sample = Sample("", "1", EXAMPLES / "forest.jpg", (), "val", scene)
        add_items(store, key, "run", [PictureResult.of(sample, "a lake", None)])
    judge(store, 1, "ana", CORRECT)
    draw_sample(store, 2, ["ana"], 1, 0, 0)
    assert collections(store, "ana") == [
        Collection(1, "run #1", 1, 0, ["lake"], []),
        Collection(2, "run #2", 1, 1, [], []),
    ]


def test_runs_of_one_name_are_told_apart_by_where_they_lie(tmp_path):
    store = Store.open(tmp_path)
    with store.writing() as database:
        for key, folder in enumerate(("small/eval", "large/eval", "large/test")):
            open_collection(database, str(key), folder.split("/")[1], f"/runs/{folder}/results.jsonl")
    assert [one.name for one in collections(store, "ana")] == ["test", "large/eval", "small/eval"]


@pytest.mark.parametrize(
    ("confidences", "bands"),
    [([0.25, 0.9, 0.95], ["0.2 to 0.3", "0.9 to 1"]), ([5, 95, 100], ["0 to 10", "90 to 100", "100 to 110"])],
)
def test_errors_are_counted_against_a_confidence_on_any_scale(tmp_path, confidences, bands):
    store = Store.open(tmp_path)
    for item, confidence in enumerate(confidences, 1):
        result = PictureResult.of(Sample("", str(item), EXAMPLES / "forest.jpg", (), "val"), "Trees; É!", None)
        add_items(store, "key", "set", [replace(result, confidence=confidence)])
        judge(store, item, "ana", WRONG)
    assert [band.name for band in summarize(store, 1).by_confidence] == bands
    assert queue(store, 1, "ana", Filters("all", word="trees é")) == [1, 2, 3]


def test_a_label_opens_after_its_run_and_picture_are_gone(tmp_path, tiny_model):
    Evaluation(
        str(colour_set(tmp_path / "gone" / "data", 0, 2)),
        tmp_path / "gone" / "run",
        model=str(tiny_model),
        skip=["java"],
    ).run()
    import_run(store := Store.open(tmp_path / "store"), tmp_path / "gone" / "run")
    judge(store, 1, "ana", WRONG)
    before = Desk(store, "ana", False).item(1)
    shutil.rmtree(tmp_path / "gone")
    assert Desk(Store.open(tmp_path / "store"), "ana", False).item(1) == before
    with pytest.raises(InputError, match="moved or changed"):
        Desk(store, "ana", False).item(2)


def test_exported_corrections_fine_tune_a_model_and_stay_text(run, store, tiny_model, tmp_path):
    judge(store, 1, "ana", Answer("wrong", correction="A purple lagoon.", note='=HYPERLINK("x")'))
    judge(store, 2, "ana", Answer("wrong", item_tags=[WRONG_REFERENCE]))
    judge(store, 3, "ana", CORRECT)
    judge(store, 3, "ben", WRONG)
    export_reviews(store, 1, tmp_path / "reviews.zip")
    zipfile.ZipFile(tmp_path / "reviews.zip").extractall(out := tmp_path / "export")
    rows = list(csv.DictReader((out / "reviews.csv").open(encoding="utf-8-sig")))
    assert [(row["state"], row["split"]) for row in rows] == [
        ("agreed", "train"),
        ("agreed", "train"),
        ("disputed", "train"),
    ]
    assert rows[0]["notes"] == '\'=HYPERLINK("x")'
    for source in (out, out / "coco.json"):
        assert [sample.captions for sample in load_captions(source).samples] == [("A purple lagoon.",)]
    train_captioner(
        RunOptions([str(out)], tmp_path / "tuned", settings=["epochs=1", "least_pictures=0"], init=str(tiny_model))
    )
    assert "lagoon" in Checkpoint.open(tmp_path / "tuned").vocabulary.words

    both = plan_run(RunOptions([str(run.parent / "data"), str(out)], tmp_path / "both", init=str(tiny_model)), "onnx")
    assert list(map(len, both.train)) == [10, 1]  # the corrected and the flagged captions are gone


WRITERS = """
import itertools, os, sys, threading
from pathlib import Path
from rsic_lab.review.labels import Answer, save_answer
from rsic_lab.review.store import Store
store = Store.open(Path(sys.argv[1]))
def write(name):
    for count in itertools.count():
        save_answer(store, 1 + count % 3, name, Answer("wrong", note=f"{name}-{count}" + " " * 3000))
        os.write(1, f"{name}-{count}\\n".encode())
"""


def saved_notes(store):
    with Store.open(store.path.parent).reading() as database:
        assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        return {json.loads(body)["note"].strip() for (body,) in database.execute("SELECT body FROM labels")}


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and limits")
class TestDurability:
    def start(self, store, script):
        for item in (1, 2, 3):
            Desk(store, "x", False).item(item)
        return subprocess.Popen(
            [sys.executable, "-c", WRITERS + script, store.path.parent],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def test_no_acknowledged_label_is_lost_when_eight_writers_are_killed(self, store):
        process = self.start(store, "for name in 'abcdefgh': threading.Thread(target=write, args=[name]).start()")
        acknowledged = {process.stdout.readline().strip() for _ in range(300)}
        process.send_signal(signal.SIGKILL)
        acknowledged |= set(process.stdout.read().split())
        assert len(acknowledged) >= 300
        assert acknowledged <= saved_notes(store)

    def test_a_disk_that_takes_no_more_gives_an_error(self, store):
        limit = [store.path.stat().st_size + 200_000] * 2
        script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, {limit}); write('a')"
        output, errors = self.start(store, script).communicate(timeout=120)
        assert "InputError: Nothing was saved" in errors
        assert set(output.split()) == saved_notes(store) != set()


def test_a_newer_store_is_refused(store):
    sqlite3.connect(store.path).execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="upgrade"):
        Store.open(store.path.parent)


@pytest.mark.parametrize("text", ["ana:pw", "ana:pw:lead\nAna:other", "ana\n", "ana:a:b:lead", "ana::lead"])
def test_a_faulty_accounts_file_is_refused(text):
    with pytest.raises(InputError, match=r"team\.txt"):
        parse_accounts(text, "team.txt")
