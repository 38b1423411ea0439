import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from fixtures import box_set, colour_set, noise, python
from PIL import Image
from planted import white_rectangles

from rsic_cli import main
from rsic_core import Captioner, InputError
from rsic_core.hashing import file_hash
from rsic_core.imagery import read_picture
from rsic_core.models.objects import DetectedObject
from rsic_lab.datasets import load_captions
from rsic_lab.datasets.boxes import BoxSample, BoxSet, load_boxes
from rsic_lab.evaluation import java_scores
from rsic_lab.evaluation.attention import deletion_falls, pointing
from rsic_lab.evaluation.counting import counting
from rsic_lab.evaluation.detection import detection_scores
from rsic_lab.evaluation.run import Evaluation
from rsic_lab.evaluation.steps import StepStatistics
from rsic_lab.training.counting import count_sentence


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
    metrics = evaluation.run().metrics
    assert metrics.scores["ROUGE_L"] == pytest.approx(5 / 6)
    assert metrics.baselines.copied_from_training == pytest.approx(5 / 6)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in report
    assert "<script>" not in report
    with pytest.raises(InputError, match="already holds"):
        evaluation.run()


def evaluate(data, *arguments, out="out"):
    command = ["evaluate", "--data", data, "--out", data.parent / out, *arguments, "--skip", "java", "retrieval"]
    status = main(list(map(str, command)))
    return status or json.loads((data.parent / out / "metrics.json").read_text())


def test_strange_and_repeated_ids_and_a_null_caption_are_named(data, capsys):
    assert evaluate(data, "--model", predictions(data, lambda e: [*e, e[1], {"image_id": 99, "caption": "x"}])) == 2
    assert "1 not in this set (99); 1 repeated (7.png)" in capsys.readouterr().err
    assert evaluate(data, "--model", predictions(data, lambda e: [e[0] | {"caption": None}])) == 2
    assert "record 1, needs one caption, as text, for the picture 6.png" in capsys.readouterr().err


def test_a_subset_a_blank_caption_and_a_bad_picture_are_each_named_and_the_rest_scored(data, tiny_model, capsys):
    Image.new("RGB", (64, 64)).save(data / "11.png")
    theirs = predictions(data, lambda entries: [entries[1] | {"caption": " "}, *entries[2:]])
    metrics = evaluate(data, "--model", tiny_model, "--against", theirs)
    assert (metrics["without_prediction"], metrics["blank_captions"], metrics["pictures"]) == (["6.png"], ["7.png"], 4)
    assert "one colour" in metrics["unreadable"]["11.png"]
    assert "cannot be described (1): 11.png" in capsys.readouterr().out
    assert "so this is a subset: 1" in (data.parent / "out/report.html").read_text()


def test_each_side_has_its_own_settings_and_is_named_by_them(data, tiny_model):
    mine = ["--model", tiny_model, "--detector", "none", "--wording", "terse", "--beam-size", 2]
    theirs = ["--against", tiny_model, "--against-wording", "none", "--against-beam-size", 2, "--against-max-steps", 1]
    metrics = evaluate(data, *mine, *theirs)
    assert (metrics["detector"], metrics["wording"], metrics["search"]["beam_size"]) == (None, "terse", 2)
    assert (metrics["against"]["detector"]["name"], metrics["against"]["wording"]) == ("bundled", None)
    assert metrics["systems"] == [
        "tiny (detector none, wording terse, steps 4)",
        "tiny (detector bundled, wording none, steps 1)",
    ]
    assert "wording none, beam 2, at most 1 steps" in (data.parent / "out/report.html").read_text()
    other = Captioner.load(tiny_model)
    for row in map(json.loads, (data.parent / "out/results.jsonl").read_text().splitlines()):
        assert row["other_caption"] == other.explain(row["path"], beam_size=2, max_steps=1).caption


def test_both_systems_get_meteor(data, monkeypatch):
    lengths = lambda _, captions, __: (len(captions[0]), [1.0] * len(captions))  # noqa: E731
    monkeypatch.setattr(java_scores, "java_score", lengths)
    mine = shutil.move(predictions(data, lambda e: [one | {"caption": "four"} for one in e]), data.parent / "mine.json")
    metrics = (
        Evaluation(data, data.parent / "out", model=mine, against=predictions(data), skip=["retrieval"]).run().metrics
    )
    assert (metrics.scores["METEOR"], metrics.against.differences["METEOR"].other) == (4, len("a red field is here"))


def test_a_picture_that_is_missing_or_damaged_is_named_and_the_rest_scored(data):
    theirs = predictions(data)
    (data / "6.png").unlink()
    (data / "7.png").write_bytes(b"no picture")
    metrics = evaluate(data, "--model", theirs)
    assert (metrics["pictures"], list(metrics["unreadable"])) == (4, ["6.png", "7.png"])


def test_predictions_for_another_split_say_which(data, capsys):
    assert evaluate(data, "--model", predictions(data), "--split", "train") == 2
    assert "There are 6 in val: choose with --split" in capsys.readouterr().err
    more = predictions(data, lambda entries: [*entries, {"file": "0.png", "caption": "a field"}])
    assert evaluate(data, "--model", more)["predictions_elsewhere"] == 1
    assert evaluate(data, "--model", more, "--split", "all", out="all")["pictures"] == 7


def test_a_set_with_no_splits_is_scored_whole_unless_the_system_was_made_for_its_val(tmp_path):
    data = colour_set(tmp_path / "colours", 0, 20)
    (data / "captions.jsonl").write_text((data / "captions.jsonl").read_text().replace('"split": "val", ', ""))
    metrics = evaluate(data, "--model", predictions(data))
    assert (metrics["split"], metrics["pictures"], metrics["without_prediction"]) == ("val", 2, [])
    every = predictions(data, lambda _: [{"file": f"{n}.png", "caption": "a field"} for n in range(20)])
    assert evaluate(data, "--model", every, out="whole")["pictures"] == 20
    assert evaluate(data, "--model", every, "--split", "val", out="val")["pictures"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "java"}, "skip"),
        ({"skip": ["jav"]}, "skip"),
        ({"limit": 0}, "limit"),
        ({"scenes": ["pink"]}, "has no class pink. It has blue, green, red"),
        ({"ids": ["0.png"]}, "The val split has no picture 0.png"),
        ({"names": ["a", "b"]}, "one name"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(data, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Evaluation(data, tmp_path / "out", model=predictions(data), **options).run()
    assert not (tmp_path / "out").exists()


def test_a_system_is_compared_with_people_on_the_same_references(data):
    metrics = evaluate(data, "--model", predictions(data))
    assert metrics["Bleu_4"] == pytest.approx(1)
    assert metrics["baselines"]["model_on_the_same_references"]["Bleu_4"] < 0.9
    assert metrics["scene_named"]["share"] == 1


def test_nothing_is_overwritten_and_the_data_set_stays_readable(data, tiny_model, capsys):
    (theirs := data.parent / "out" / "predictions.json").parent.mkdir()
    shutil.move(predictions(data), theirs)
    before = theirs.read_bytes()
    assert evaluate(data, "--model", tiny_model, "--against", theirs) == 2
    assert "already holds predictions.json" in capsys.readouterr().err
    assert theirs.read_bytes() == before
    assert evaluate(data, "--model", theirs, out="colours") == 2
    assert evaluate(data, "--model", theirs, out="colours/run")["pictures"] == len(load_captions(data).split("val"))


def test_equal_scores_are_reported(tmp_path):
    said = ["many trees grow in a forest", "lots of cars are in rows", "some tanks stand by a road in the sun"]
    data = colour_set(tmp_path / "colours", 0, 3)
    rows = [{"file": f"{n}.png", "caption": text, "split": "val"} for n, text in enumerate(said)]
    (data / "captions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert evaluate(data, "--model", shutil.copy(data / "captions.jsonl", tmp_path))["CIDEr"] == pytest.approx(10)


def test_boxes_score_the_detector_for_a_file_of_predictions_too(data, tmp_path):
    metrics = evaluate(data, "--model", predictions(data), "--boxes", box_set(tmp_path / "boxes"))
    assert metrics["detection"]["recall"] == {"storage tank": 0}


def test_map50_recall_and_precision_of_a_known_ranking(tmp_path):
    boxes = load_boxes(box_set(tmp_path, "0 .2 .2 .2 .2\n0 .7 .7 .2 .2\n1 .5 .5 .1 .1", "[Plane, ship, harbor]"))
    found = [
        ("airplane", 0.9, (20, 30, 60, 90)),
        ("plane", 0.8, (120, 180, 139, 240)),  # its IoU is 0.475
        ("plane", 0.7, (120, 180, 141, 240)),  # 0.525
    ]
    scores = detection_scores(lambda _: [DetectedObject(*one, 0, 0) for one in found], boxes)
    planes = (51 + 50 * 2 / 3) / 101  # precision 1 up to half the recall, then two thirds
    assert scores.by_class == pytest.approx({"plane": planes, "ship": 0})
    assert scores.mAP50 == pytest.approx(planes / 2)
    assert (scores.recall, scores.precision) == ({"plane": 1, "ship": 0}, {"plane": pytest.approx(2 / 3)})


@pytest.mark.parametrize("follows", [True, False])
def test_counting_tells_a_count_that_follows_the_boxes_from_one_that_does_not(tmp_path, follows):
    def explain(seen, hidden_objects):
        count = len(seen.objects) - follows * len(hidden_objects)
        return SimpleNamespace(caption=count_sentence({"plane": count}) if count else "an airport")

    pixels = noise(200, 200) // 2
    pixels[60:90, 40:70] = pixels[60:90, 80:110] = 255
    boxes = load_boxes(box_set(tmp_path, "0 .275 .375 .15 .15\n0 .475 .375 .15 .15", "[plane]", pixels))
    observe = lambda picture: SimpleNamespace(objects=[o for o in white_rectangles(picture) if o.width > 0.1])  # noqa: E731
    found = counting(SimpleNamespace(observe=observe, explain=explain, config=SimpleNamespace(count_above=0.5)), boxes)
    assert (found.caption_right.share, found.falls_by_one.share) == (1, follows)


def test_looks_are_measured_on_the_references():
    def step(cell, guess, probability):
        return SimpleNamespace(heatmap=np.eye(4)[cell], guess=guess, probability=probability, confidence=0.5)

    looks = [[step(0, "b", 0.1), step(1, "a", 0.4)], [step(0, "a", 0.5), step(0, "a", 0.5), step(2, "a", 0.5)]]
    words = [SimpleNamespace(text="a", known=True, steps=own, unattended=0, heatmap=np.ones(4)) for own in looks]
    (statistics := StepStatistics()).add_caption(reading := SimpleNamespace(words=words))
    statistics.add_references([reading])
    summary = statistics.summary()
    assert (summary.look_moves, summary.first_look_entropy, summary.gain) == pytest.approx(
        (1, 0, np.log(4) / 2), abs=1e-6
    )
    assert vars(summary.rethought) == {"words": 2, "changed": 1, "better": 1, "worse": 0}


class WhiteSpotter:
    """Looks at white pixels, or away from them, and is as sure as they are visible."""

    config = SimpleNamespace(grid=16)

    def __init__(self, sign):
        self.sign = sign

    def explain(self, image, text, **_):
        picture = read_picture(image)
        heatmap = picture.resized(16, 16).mean(2) * self.sign + 255
        word = SimpleNamespace(text="plane", heatmap=heatmap, probability=(picture.pixels == 255).mean())
        return SimpleNamespace(
            words=[word], picture=picture, options=SimpleNamespace(wording=None, max_steps=1, epsilon=0)
        )


def test_pointing_and_deletion_tell_a_true_map_from_a_false_one(tmp_path):
    pixels = noise(200, 300) // 2
    pixels[50:90, 180:240] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    boxes = BoxSet(
        ["plane"], [], [BoxSample(tmp_path / "a.png", np.array([0]), np.array([[0.6, 0.25, 0.8, 0.45]]))] * 9
    )
    true, false = pointing(WhiteSpotter(1), boxes), pointing(WhiteSpotter(-1), boxes)
    assert (true.hit, false.hit) == (1, 0)
    assert true.chance == pytest.approx(40 * 60 / 180**2, abs=0.02)
    assert true.centre < 1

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
