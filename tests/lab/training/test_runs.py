import json
from collections import Counter

import numpy as np
import pytest
import torch
from fixtures import TINY, colour_set, launch_two, noise, tiny_network
from PIL import Image

from rsic_core import Captioner, InputError
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.objects import DetectedObject
from rsic_core.storage import file_hash
from rsic_lab.datasets import CaptionSet, Sample
from rsic_lab.feature_cache import ObservationCache
from rsic_lab.training import captioner as training
from rsic_lab.training.batches import Batch, Example, draw_epoch
from rsic_lab.training.calibration import calibrate
from rsic_lab.training.car_parks import park_cars
from rsic_lab.training.detector import train_detector
from rsic_lab.training.presets import PRESETS, apply_settings
from rsic_lab.training.self_labelling import label_by_captions

QUICK = [*TINY, "least_pictures=0", "batch_size=6", "epochs=3"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return colour_set(tmp_path_factory.mktemp("sets") / "colours")


@pytest.fixture(autouse=True)
def no_curves(request, monkeypatch):
    if "learns" not in request.node.name:
        monkeypatch.setattr(training, "save_curves", lambda *_: None)


def train(data, out, *settings, **options):
    training.train_captioner([str(data)], out, settings=[*QUICK, *settings], **options)
    return out


def test_a_model_learns_and_then_learns_new_words(data, tmp_path):
    first = train(
        data,
        tmp_path / "first",
        "epochs=5",
        "batch_size=2",
        "captions=4",
        "learning_rate=0.01",
        "width=32",
        "dropout=0",
        "consensus=0",
    )
    assert json.loads((first / "model.json").read_text())["training"]["history"][-1]["cider"]["colours"] > 1
    assert (first / "curves.png").exists()
    assert not list(first.glob("*.pt"))

    more = colour_set(tmp_path / "more", val=0, noun="meadow", seed=50)
    training.train_captioner(
        [str(more)], tmp_path / "second", settings=["batch_size=2", "epochs=3", "learning_rate=0.02"], init=str(first)
    )
    assert "meadow" in Captioner.load(tmp_path / "second").explain(more / "0.png").caption
    assert Checkpoint.open(tmp_path / "second").trained_on() == {
        file_hash(f / f"{n}.png")[:16] for f in (data, more) for n in range(12)
    }


@pytest.mark.parametrize(
    ("count", "preset", "drawn"), [(90, "default", 990), (1680, "default", 1680), (90, "objects-paper", 90)]
)
def test_a_small_set_is_repeated_evenly_within_an_epoch(count, preset, drawn):
    examples = [Example(None, str(number), [[1, 2]], np.ones(1)) for number in range(count)]
    batches = draw_epoch([examples], PRESETS[preset][1], np.random.default_rng(0))
    assert Counter(example for batch in batches for example, _ in batch) == dict.fromkeys(examples, drawn // count)


def test_a_fine_tune_first_says_how_good_its_start_was(data, tmp_path, capsys):
    first = Checkpoint.open(train(data, tmp_path / "first", "epochs=1"))
    assert "Before" not in capsys.readouterr().out
    train(data, tmp_path / "second", "epochs=1", init=str(first.folder))
    score = first.training()["history"][0]["cider"]["colours"]
    assert f"Before tuning: val CIDEr colours {score:.3f}" in capsys.readouterr().out


def test_a_stopped_run_resumes_exactly(data, tmp_path, monkeypatch):
    whole, calls, load = train(data, tmp_path / "whole"), iter(range(3)), training.load_batch
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(training, "load_batch", lambda *parts: (next(calls), load(*parts))[1])  # dies inside epoch 2
        train(data, tmp_path / "stopped")
    assert (tmp_path / "stopped" / "resume.pt").exists()
    assert Checkpoint.open(train(data, tmp_path / "stopped")).hash == Checkpoint.open(whole).hash

    before = file_hash(whole / "model.safetensors")
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        train(data, whole, "seed=1")
    with pytest.raises(InputError, match="not an empty folder"):
        train(data, data)
    assert file_hash(whole / "model.safetensors") == before


def test_a_run_stopped_just_after_calibration_is_calibrated_once(data, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CALIBRATED_ON", 4)
    monkeypatch.setattr(training, "calibrate", lambda network, _: network.decoder.judge[3].bias.data.add_(1))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Checkpoint, "save_familiarity", lambda *_: 1 / 0)
        train(data, tmp_path / "stopped")
    whole = Checkpoint.open(train(data, tmp_path / "whole"))
    assert whole.network().decoder.judge[3].bias > 0.5
    assert Checkpoint.open(train(data, tmp_path / "stopped")).hash == whole.hash


@pytest.mark.parametrize(
    ("preset", "settings"), [("rethinking-paper", ["tune-encoder"]), ("objects-paper", ["no-objects"])]
)
def test_the_papers_presets_train(data, tmp_path, preset, settings):
    checkpoint = Checkpoint.open(train(data, tmp_path / "run", *settings, preset=preset))
    assert bool(checkpoint.tuned_encoder) == ("tune-encoder" in settings)
    assert Captioner.load(checkpoint.folder, None).explain(data / "0.png").words


def test_xception_gives_the_papers_grid_and_object_row(tmp_path):
    data = colour_set(tmp_path / "data", 2, 0)
    training.train_captioner([str(data)], tmp_path / "run", "objects-paper", ["pretrained=false", "epochs=1"])
    config = Checkpoint.open(tmp_path / "run").config
    assert (config.encoder, config.grid, config.feature_size, config.max_objects) == (
        "legacy_xception.tf_in1k",
        10,
        2048,
        292,
    )


def test_two_processes_train_one_model(data, tmp_path):
    done = launch_two(
        "train.py", "--data", data, "--out", tmp_path / "run", "--set", *QUICK, "batch_size=4", "epochs=2"
    )
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "run" / "model.json").read_text())["training"]
    assert (record["processes"], len(record["history"])) == (2, 2)


def test_the_cache_follows_the_picture_and_the_detector(tiny, tmp_path):
    cache, features = ObservationCache(tiny.encoder, tiny.detector), []
    for seed in (100, 101):
        Image.fromarray(noise(seed=seed)).save(path := tmp_path / "a.png")
        cache.fill(path, content := file_hash(path))
        features.append(cache.features(content))
    assert not np.array_equal(*features)
    with pytest.raises(InputError, match="No such file"):
        ObservationCache(tiny.encoder, None).objects(content)


@pytest.mark.parametrize(
    "setting", ["widht=3", "epochs=0", "epochs=two", "refiner=best", "epsilon=1", "learning_rate=nan"]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(InputError, match=setting.split("=")[0]):
        apply_settings(*PRESETS["default"], [setting])


def test_a_detector_is_trained_from_any_yolo_layout(tiny_model, tmp_path):
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            (tmp_path / split / kind).mkdir(parents=True)
        Image.fromarray(noise(300, 200)).save(tmp_path / split / "images" / "a.png")
        (tmp_path / split / "labels" / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.3 0.1 0.3 0.3 0.1 0.3\n")
    (tmp_path / "data.yaml").write_text("train: ../train/images\nval: val/images\nnames: [pond, shed]")
    weights = train_detector([str(tmp_path)], tmp_path / "run", epochs=1, crops=8)
    assert Captioner.load(tiny_model, weights).detector.labels == ["pond", "shed"]
    assert str(tmp_path).encode() not in weights.read_bytes()


def test_captions_decide_which_proposed_boxes_become_labels(tmp_path):
    Image.fromarray(noise()).save(path := tmp_path / "a.png")
    samples = [
        Sample(text, text, path, (text,), split)
        for text, split in [("two planes", "train"), ("a ship", "train"), ("a lawn", "train"), ("a plane", "val")]
    ]

    def teacher(picture, _):
        return [
            DetectedObject(label, 0.9, (0, 0, picture.width / 2, picture.height), 0.5, 1)
            for label in ("plane", "harbor")
        ]

    labelled = label_by_captions([CaptionSet("set", samples, [], [])], teacher, ["harbor", "plane", "ship"])
    assert [(sample.classes.tolist(), sample.boxes.tolist(), sample.trust) for sample in labelled] == [
        ([1], [[0, 0, 0.5, 1]], [1, 0.1, 1]),
        ([], [], [0.1, 1, 0]),  # the ship was missed, and may lie in a harbour
        ([], [], [1, 1, 1]),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_a_pasted_car_lies_in_its_box_at_any_turn(seed):
    ground = Image.new("RGB", (256, 256), "blue")
    boxes = park_cars(ground, [Image.new("RGBA", (18, 40), "red")], np.random.default_rng(seed)) * 256
    red = np.asarray(ground).astype(int) @ [1, -1, 0] > 130
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    assert all(red[y, x] for x, y in middles[((middles >= 0) & (middles < 256)).all(1)].astype(int))
    for x0, y0, x1, y1 in (boxes + np.array([-2, -2, 3, 3])).clip(0).astype(int):
        red[y0:y1, x0:x1] = False
    assert not red.any()


def test_two_sets_train_one_model(data, tmp_path):
    other = colour_set(tmp_path / "meadows", 6, 3, "meadow", seed=70)
    training.train_captioner([str(data), str(other)], tmp_path / "run", settings=[*QUICK, "epochs=1"])
    checkpoint = Checkpoint.open(tmp_path / "run")
    assert set(checkpoint.training()["history"][0]["cider"]) == {"colours", "meadows"}
    assert {"field", "meadow"} <= set(checkpoint.vocabulary.words)


def test_calibration_makes_the_confidence_right_on_average():
    network = tiny_network(settings=["max_steps=1"])
    batch = Batch(torch.randn(4, 16, 96), torch.zeros(4, 5, 7), torch.randint(1, 9, (4, 2, 6)), None)

    def gap():
        thought = network.read(network.remember(batch.inputs, batch.table), batch.words[..., :-1])
        truth = network.decoder.predict(thought.output).softmax(-1).gather(-1, batch.words[..., 1:, None])
        return abs((thought.confidence[..., 1].mean() - truth.mean()).item())

    before = gap()
    calibrate(network, [batch])
    assert gap() < 0.02 < before
