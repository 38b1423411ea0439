"""Two files of predictions, each poor on one class, as tables, as typed rows and as a page."""

import json
from dataclasses import fields
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from fixtures import COLOURS, ROOT, colour_set
from playwright.sync_api import expect

from rsic_core.hashing import file_hash
from rsic_lab.evaluation.metrics import Metrics
from rsic_lab.evaluation.results import PictureResult
from rsic_lab.evaluation.rows import DifferenceRow, FindingRow, PictureRow, ScoreRow
from rsic_lab.evaluation.run import Evaluation

NAMES = ["=first_1", "<b>second</b>"]


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    for name, poor in (("first", "red"), ("second", "green")):
        captions = ("=a blue field" if colour == poor else f"a {colour} field is here" for colour in [*COLOURS] * 10)
        rows = [{"file": f"{number}.png", "caption": caption} for number, caption in enumerate(captions)]
        (folder / f"{name}.json").write_text(json.dumps(rows))
    data, files = (
        colour_set(folder / "data", 0, 30),
        {"model": folder / "first.json", "against": folder / "second.json"},
    )
    return Evaluation(data, folder / "out", **files, names=NAMES, skip=["java"], scenes=["red", "green"], limit=16)


@pytest.fixture(scope="module")
def results(evaluation):
    return evaluation.run()


def test_a_slice_has_differences_by_class_and_its_wins_and_losses(results):
    against = results.metrics.against
    assert (results.metrics.pictures, set(against.by_scene)) == (16, {"red", "green"})
    assert against.by_scene["red"]["CIDEr"].interval[1] < 0 < against.by_scene["green"]["CIDEr"].interval[0]
    assert (
        {pair.caption for pair in against.losses} == {pair.other_caption for pair in against.wins} == {"=a blue field"}
    )


def test_pandas_reads_the_rows_and_they_are_the_files(evaluation, results):
    for name in ("scores", "differences", "findings", "pictures"):
        typed, written = pd.DataFrame(getattr(results, name)), pd.read_csv(evaluation.out / f"{name}.csv")
        assert list(typed) == list(written)
        numbers = list(typed.select_dtypes("number"))
        pd.testing.assert_frame_equal(typed[numbers], written[numbers])
    pictures, scores = pd.DataFrame(results.pictures), pd.DataFrame(results.scores).set_index(["system", "scene"])
    for system, column in zip(NAMES, ("score", "other_score"), strict=True):
        assert pictures[column].mean() == pytest.approx(scores.CIDEr[system, ""])
        assert pictures.groupby("scene")[column].mean()["red"] == pytest.approx(scores.CIDEr[system, "red"])
    assert Metrics.load(evaluation.out / "metrics.json") == results.metrics


def test_text_stays_text_in_a_spreadsheet_and_in_latex(evaluation, results):
    assert "\n'=first_1,,16," in (evaluation.out / "scores.csv").read_text()
    assert ",'=a blue field," in (evaluation.out / "pictures.csv").read_text()
    latex = (evaluation.out / "scores.tex").read_text()
    assert rf"=first\_1 & {results.metrics.scores['Bleu_1']:.3f}" in latex
    assert r"\textless{}b\textgreater{}second" in latex
    assert "red is taken for blue & 7 of 7" in (evaluation.out / "findings.tex").read_text()
    assert "red & 7 & " in (evaluation.out / "differences.tex").read_text()


def test_every_column_and_field_is_in_the_manual():
    manual = (ROOT / "docs/evaluation.md").read_text()
    kinds = ScoreRow, DifferenceRow, FindingRow, PictureRow, PictureResult, Metrics
    assert [field.name for kind in kinds for field in fields(kind) if f"`{field.name}`" not in manual] == []


def test_a_finding_links_to_its_pictures_wherever_the_app_runs(evaluation, results, new_page):
    page = new_page((evaluation.out / "report.html").as_uri(), viewport={"width": 390, "height": 800})
    expect(page.locator("h1")).to_contain_text(NAMES[1])
    expect(page.locator(".findings > li").first).to_contain_text("red is taken for blue: 7 of 7 pictures")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_label("It runs at").fill("http://127.0.0.1:9000/")
    link = urlsplit(page.get_by_role("link", name="7 of 7 pictures").get_attribute("href"))
    wanted = parse_qs(link.fragment)
    assert (link.port, link.path, wanted["run"]) == (9000, "/review", [file_hash(evaluation.out / "results.jsonl")])
    lines = (evaluation.out / "results.jsonl").read_text().splitlines()
    assert [json.loads(lines[int(line)])["scene"] for line in wanted["lines"][0].split(",")] == ["red"] * 7
