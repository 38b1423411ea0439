import json
import sys

import pytest
from fixtures import COLOURS, colour_set
from PIL import Image
from tiny_matcher import tiny_matcher

from rsic_cli import main
from rsic_core import InputError
from rsic_lab.evaluation.metrics import Metrics
from rsic_lab.evaluation.run import Evaluation

TRUE = list(COLOURS) * 10


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("RSIC_MATCHER", str(tiny_matcher(tmp_path / "matcher")))
    (colour_set(tmp_path / "pictures", 30, 0) / "captions.jsonl").unlink()
    return tmp_path / "pictures"


def said(path, colours):
    rows = ({"file": f"{n}.png", "caption": f"a {colour} field"} for n, colour in enumerate(colours))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_each_row_gets_a_fit_that_tells_right_from_wrong(pictures, tmp_path):
    """The predictions lie among the pictures, and are not taken for references."""
    mistaken = said(pictures / "said.jsonl", ["blue" if colour == "red" else colour for colour in TRUE])
    Image.new("RGB", (32, 32)).save(pictures / "29.png")
    assert (
        main(["evaluate", "--data", str(pictures), "--model", str(mistaken), "--fit", "--out", str(tmp_path / "out")])
        == 0
    )
    fits = {
        row["name"]: row["fit"] for row in map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
    }
    wrong = [f"{n}.png" for n in range(0, 30, 3)]
    assert max(fits[name] for name in wrong) < min(fit for name, fit in fits.items() if name not in wrong)
    metrics = Metrics.load(tmp_path / "out/metrics.json")
    assert (metrics.pictures, list(metrics.unreadable), metrics.scores["CIDEr"]) == (29, ["29.png"], None)
    assert metrics.scores["fit"] == pytest.approx(sum(fits.values()) / 29)
    assert metrics.poor_fits.count == 10


def test_a_word_that_does_not_fit_is_a_finding_and_right_captions_have_none(pictures, tmp_path):
    right = said(tmp_path / "right.jsonl", TRUE)
    wrong = said(tmp_path / "wrong.jsonl", [{"red": "green", "green": "blue"}.get(colour, colour) for colour in TRUE])
    assert Evaluation(pictures, tmp_path / "clean", model=right, fit=True).run().findings == []
    results = Evaluation(pictures, tmp_path / "out", model=wrong, against=right, fit=True).run()
    (found,) = (row for row in results.findings if row.title.startswith("“green” is said where it does not fit"))
    assert set(found.pictures) == {f"{n}.png" for n in range(0, 30, 3)}
    (difference,) = results.differences
    assert (difference.metric, difference.high < 0) == ("fit", True)
    assert (len(results.metrics.against.wins), len(results.metrics.against.losses)) == (0, 6)


def test_folders_are_classes_and_nothing_needs_the_matcher(pictures, tmp_path, monkeypatch):
    monkeypatch.delattr("rsic_lab.evaluation.run.Matcher")
    for number, colour in enumerate(TRUE):
        (pictures / colour).mkdir(exist_ok=True)
        (pictures / f"{number}.png").move_into(pictures / colour)
    (pictures / "notes.csv").write_text("day,weather\n1,sunny")
    wrong = said(tmp_path / "said.jsonl", ["blue" if colour == "red" else colour for colour in TRUE])
    with pytest.raises(InputError, match=r"notes\.csv needs a header.* add --no-references"):
        Evaluation(pictures, tmp_path / "out", model=wrong).run()
    results = Evaluation(pictures, tmp_path / "out", model=wrong, no_references=True).run()
    assert [(row.title, row.count, row.among) for row in results.findings] == [("red is taken for blue", 10, 10)]
    assert {(row.score, row.fit) for row in results.pictures} == {(None, None)}


def test_a_model_is_explained_and_compared_with_a_file(pictures, tiny_model, tmp_path):
    theirs = said(tmp_path / "said.jsonl", TRUE)
    results = Evaluation(pictures, tmp_path / "out", model=tiny_model, against=theirs, fit=True, limit=4).run()
    rows = list(map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines()))
    assert [row["other_caption"] for row in rows] == [f"a {TRUE[int(row['name'][:-4])]} field" for row in rows]
    assert all(row["explanation"]["words"] and row["other_fit"] > 0.5 for row in rows)
    assert [row.system for row in results.scores] == ["tiny", "said.jsonl"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text_and_half_an_emoji_stop_nothing(pictures, tiny_model, tmp_path):
    (pictures / "0.png").copy(pictures / "caf\udce9.png")
    theirs = said(tmp_path / "said.jsonl", ["red \ud83d"])
    assert Evaluation(pictures, tmp_path / "a", model=theirs).run().pictures[0].caption == "a red field"
    metrics = Evaluation(pictures, tmp_path / "b", model=tiny_model, limit=2).run().metrics
    assert (metrics.pictures, list(metrics.unreadable)) == (1, [r"caf\udce9.png"])
