import json
import shutil
import sqlite3
import zipfile
from dataclasses import asdict, replace

import numpy as np
import pytest
from fixtures import ROOT, noise
from playwright.sync_api import expect
from serving import running_app

from rsic_core import Captioner
from rsic_core.imagery import read_picture
from rsic_core.models.objects import DetectedObject
from rsic_core.records import Observation
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.metrics import Metrics
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.review.comparison import compare
from rsic_lab.review.desk import Desk
from rsic_lab.review.export import export_reviews
from rsic_lab.review.items import add_items, import_run, item_row
from rsic_lab.review.labels import Answer, judged_items, save_answer
from rsic_lab.review.queue import Filters, queue
from rsic_lab.review.store import Store

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("preset", ["default", "rethinking-paper", "objects-paper"])
def test_a_checkpoint_of_format_1_says_what_it_said(preset):
    said = json.loads((STORED / "checkpoint-1/said.json").read_text())[preset]
    captioner = Captioner.load(STORED / "checkpoint-1" / preset, None)
    features = (np.arange(16 * 96).reshape(16, 96) * 37 % 101 / 50 - 1).astype(np.float16)
    objects = (
        DetectedObject("plane", 0.9, (4, 4, 30, 30), 0.4, 0.4),
        DetectedObject("storage tank", 0.6, (30, 30, 50, 50), 0.3, 0.3),
    )
    result = captioner.explain(Observation(read_picture(noise()), features, objects, captioner.encoder.identity))
    assert (result.model.hash, result.caption) == (said["hash"], said["caption"])
    assert [len(word.steps) for word in result.words] == said["steps"]
    assert [word.probability for word in result.words] == pytest.approx(said["probabilities"], abs=1e-4)
    assert [word.heatmap.max() for word in result.words] == pytest.approx(said["peaks"], abs=1e-4)


def test_evaluation_results_of_format_1_open_whole(tmp_path):
    def holds(new, old):
        return all(holds(new[key], old[key]) for key in old) if isinstance(old, dict) else new == old

    Metrics.load(STORED / "evaluation-1/metrics.json").save(tmp_path / "metrics.json")
    assert holds(*(json.loads((folder / "metrics.json").read_text()) for folder in (tmp_path, STORED / "evaluation-1")))
    import_run(store := Store.open(tmp_path / "store"), STORED / "evaluation-1")
    for item, line in enumerate((STORED / "evaluation-1/results.jsonl").read_text().splitlines(), 1):
        row, result = dict(item_row(store, item)), json.loads(line)
        assert json.loads(row["refs"]) == result["references"]
        assert {key: row[key] for key in result if key in row} == {key: result[key] for key in row if key in result}


@pytest.fixture
def old_store(tmp_path):
    return shutil.copytree(STORED / "store-1", tmp_path / "store")


@pytest.mark.parametrize("kind", ["store", "records"])
def test_reviews_of_format_1_open_whole(old_store, tmp_path, kind):
    rows = [line for line in sqlite3.connect(old_store / "reviews.sqlite").iterdump() if line.startswith("INSERT")]
    records = shutil.copytree(STORED / "records-1", tmp_path / "records")
    store = Store.open(old_store) if kind == "store" else Store.open(tmp_path / "new", records)
    with store.reading() as database:
        assert set(rows) <= set(database.iterdump())
    first = Answer("wrong", [(0, "count")], ["missed object"], "a blue field", "naïve")
    judged = judged_items(store, 1)
    assert judged[1].answers == {"first": first, "second": Answer("correct")}
    assert [judged[1].settled, judged[2].settled] == [Answer("partly"), Answer("correct")]
    export_reviews(store, 1, tmp_path / "a.zip")
    line = zipfile.ZipFile(tmp_path / "a.zip").read("reviews.jsonl").splitlines()[0]
    assert json.loads(line)["answers"]["first"] == json.loads(json.dumps(asdict(first)))


@pytest.mark.parametrize("kind", ["store", "records"])
def test_reviews_of_format_1_take_a_comparison_and_open_again(old_store, tmp_path, kind):
    records = shutil.copytree(STORED / "records-1", tmp_path / "records")

    def start(disk):
        return Store.open(old_store) if kind == "store" else Store.open(tmp_path / disk, records)

    store = start("first")
    with store.reading() as database:
        (picture := tmp_path / "a.png").write_bytes(database.execute("SELECT file FROM copies").fetchone()[0])
    other = PictureResult.of(Sample("", "a.png", picture, (), "val"), "another caption", None)
    comparison = compare(store, 1, add_items(store, "other", "other", [replace(other, fit=0.5)]))
    (pair,) = queue(store, comparison, "x", Filters())
    Desk(store, "x", False).item(pair)
    save_answer(store, pair, "x", Answer("tie"))
    with store.reading() as before, start("second").reading() as after:
        assert list(before.iterdump()) == list(after.iterdump())
    assert judged_items(store, 1)[1].settled == Answer("partly")


def test_a_stored_explanation_plays_on_the_review_page(old_store, tiny, tiny_model, tmp_path, new_page):
    caption = item_row(Store.open(old_store), 1)["caption"]
    with running_app(tmp_path, "--model", tiny_model, "--store", old_store) as app:
        page = new_page(f"{app.url}/review")
        page.get_by_label("Your name").fill("third")
        page.keyboard.press("Enter")
        expect(page.locator(".word .text")).to_have_text(caption.split())
        expect(page.locator("button.step").first).to_be_visible()
