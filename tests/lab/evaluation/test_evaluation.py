import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from fixtures import colour_set, noise, python
from PIL import Image

from rsic_cli import main
from rsic_core import InputError
from rsic_core.imagery import read_picture
from rsic_core.storage import file_hash
from rsic_lab.datasets import load_captions
from rsic_lab.datasets.boxes import BoxSample, BoxSet
from rsic_lab.evaluation.attention import deletion_falls, pointing
from rsic_lab.evaluation.run import Evaluation


@pytest.fixture
def data(tmp_path):
    return colour_set(tmp_path / "colours", 6, 6)


def predictions(data, change=lambda entries: entries):
    entries = [{"image_id": sample.id, "caption": sample.captions[0]} for sample in load_captions(data).split("val")]
    (path := data.parent / "theirs.json").write_text(json.dumps(change(entries)))
    return str(path)


def test_a_model_is_scored_without_java_or_its_training_pictures(data, tiny_model, tmp_path, monkeypatch, capsys):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    (model / "trained_on.json").write_text(json.dumps([file_hash(data / "6.png")[:16]]))
    shutil.copy(data / "1.png", data / "7.png")
    monkeypatch.setenv("PATH", "")
    arguments = ["--data", data, "--out", tmp_path / "out", "--model", model, "--against", predictions(data)]
    assert main(["evaluate", *map(str, arguments)]) == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["pictures"], metrics["left_out_as_trained_on"]) == (5, ["6.png"])
    assert (metrics["METEOR"], metrics["missing"]["METEOR"]) == (None, "Java is not installed.")
    assert metrics["against"]["Bleu_4"]["other"] == pytest.approx(1)
    assert f"minus theirs.json: {metrics['against']['CIDEr']['difference']:+.3f}" in capsys.readouterr().out
    twins = metrics["baselines"]["nearest_training"]["near_duplicates"]
    assert {"picture": "7.png", "training_picture": "1.png", "similarity": pytest.approx(1, abs=1e-4)} in twins
    assert set(metrics["by_scene"]) == {"red", "green", "blue"}
    assert sum(metrics["steps"]["histogram"]) == pytest.approx(1)
    assert len((tmp_path / "out" / "results.jsonl").read_text().splitlines()) == 5


def test_predictions_are_scored_and_stay_text_in_the_report(data, tmp_path):
    path = predictions(data, lambda entries: [entries[0] | {"caption": "<script>x</script>"}, *entries[1:]])
    evaluation = Evaluation(str(data), tmp_path / "out", model=path, skip=["java", "retrieval"])
    metrics = evaluation.run()
    assert metrics["ROUGE_L"] == pytest.approx(5 / 6)
    assert metrics["baselines"]["copied_from_training"] == pytest.approx(5 / 6)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in report
    assert "<script>" not in report
    with pytest.raises(InputError, match="already holds"):
        evaluation.run()


def test_missing_extra_and_repeated_ids_are_named(data, tmp_path):
    path = predictions(data, lambda entries: [*entries[1:], entries[1], {"image_id": 99, "caption": "x"}])
    with pytest.raises(InputError, match=r"1 missing \(6.png\); 1 not in this split \(99\); 1 repeated \(7.png\)"):
        Evaluation(str(data), tmp_path / "out", model=path).run()


class WhiteSpotter:
    """Looks at white pixels, or away from them, and is as sure as they are visible."""

    config = SimpleNamespace(grid=16)

    def __init__(self, sign):
        self.sign = sign

    def explain(self, image, text):
        picture = read_picture(image)
        heatmap = picture.resized(16, 16).mean(2) * self.sign + 255
        word = SimpleNamespace(text="plane", heatmap=heatmap, probability=(picture.pixels == 255).mean())
        return SimpleNamespace(words=[word], picture=picture)


def test_pointing_and_deletion_tell_a_true_map_from_a_false_one(tmp_path):
    pixels = noise(200, 300) // 2
    pixels[50:90, 180:240] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    boxes = BoxSet(
        ["plane"], [], [BoxSample(tmp_path / "a.png", np.array([0]), np.array([[0.6, 0.25, 0.8, 0.45]]))] * 9
    )
    true, false = pointing(WhiteSpotter(1), boxes), pointing(WhiteSpotter(-1), boxes)
    assert (true["hit"], false["hit"]) == (1, 0)
    assert true["chance"] == pytest.approx(40 * 60 / 180**2, abs=0.02)
    assert true["centre"] < 1

    random = np.random.default_rng(0)
    true, false = (
        np.mean([deletion_falls(m, m.explain(pixels, ""), 0, random) for _ in range(20)], 0)
        for m in map(WhiteSpotter, (1, -1))
    )
    assert true[0] > 2 * true[1]
    assert false[0] == 0


READ_ONLY = """
import os, sys
def watch(event, details):
    writes = event == "os.mkdir" or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and os.path.abspath(str(details[0])).startswith((sys.prefix, os.getcwd())):
        raise PermissionError(30, "Read-only file system", details[0])
sys.addaudithook(watch)
from rsic_cli import main
sys.exit(main())
"""


def test_a_read_only_install_still_scores(data, tmp_path):
    arguments = ["--data", data, "--out", tmp_path / "out", "--model", predictions(data), "--skip", "retrieval", "java"]
    done = python("-c", READ_ONLY, "evaluate", *arguments)
    assert done.returncode == 0, done.stderr
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["Bleu_4"], metrics["ROUGE_L"]) == pytest.approx((1, 1))
    assert metrics["CIDEr"] > 1
