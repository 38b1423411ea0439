import json
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from fixtures import COLOURS, TINY_DEFAULT, batch_of, box_set, colour_set, launch_two, noise, tiny_network
from PIL import Image

from rsic_cli import main
from rsic_core import Captioner, InputError
from rsic_core.hashing import file_hash
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_lab.checkpoints import trained_on, training_record
from rsic_lab.feature_cache import FeatureCache
from rsic_lab.training import captioner as training
from rsic_lab.training.batches import Sampler, repeated
from rsic_lab.training.calibration import calibrate, refit
from rsic_lab.training.examples import Example
from rsic_lab.training.objective import Objective
from rsic_lab.training.plan import RunOptions
from rsic_lab.training.presets import PRESETS, apply_settings

QUICK = [*TINY_DEFAULT, "least_pictures=0", "views=6", "batch_size=6", "epochs=3"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return colour_set(tmp_path_factory.mktemp("sets") / "colours")


@pytest.fixture(autouse=True)
def no_curves(request, monkeypatch):
    if "learns" not in request.node.name:
        monkeypatch.setattr(training, "save_curves", lambda *_: None)


def train(data, out, *settings, **options):
    training.train_captioner(RunOptions([str(data)], out, settings=[*QUICK, *settings], **options))
    return out


def red_meadows(folder, among):
    table = colour_set(folder, among, 0, "meadow", seed=70) / "captions.jsonl"
    table.write_text("".join(line for line in table.open() if "red" in line))
    return folder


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
        RunOptions(
            [str(more)],
            tmp_path / "second",
            settings=["batch_size=2", "epochs=3", "learning_rate=0.02"],
            init=str(first),
        )
    )
    assert "meadow" in Captioner.load(tmp_path / "second").explain(more / "0.png").caption
    assert trained_on(tmp_path / "second") == {file_hash(f / f"{n}.png")[:16] for f in (data, more) for n in range(12)}


@pytest.mark.parametrize(
    ("count", "preset", "drawn"), [(90, "default", 990), (1680, "default", 1680), (90, "objects-paper", 90)]
)
def test_a_small_set_is_repeated_evenly_within_an_epoch(count, preset, drawn):
    examples = [Example([], ["a field"], np.ones(1), np.ones(1)) for _ in range(count)]
    assert Counter(repeated([examples], PRESETS[preset][1])) == dict.fromkeys(examples, drawn // count)


def test_a_fine_tune_first_says_how_good_its_start_was(data, tmp_path, capsys):
    first = Checkpoint.open(train(data, tmp_path / "first", "epochs=1"))
    assert "Before" not in capsys.readouterr().out
    train(data, tmp_path / "second", "epochs=1", init=str(first.folder))
    score = training_record(first)["history"][0]["cider"]["colours"]
    assert f"Before tuning: val CIDEr colours {score:.3f}" in capsys.readouterr().out


def test_a_stopped_run_resumes_exactly(data, tmp_path, monkeypatch):
    whole, calls, load = train(data, tmp_path / "whole"), iter(range(3)), Sampler.load
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(Sampler, "load", lambda *parts: (next(calls), load(*parts))[1])  # dies inside epoch 2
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
    monkeypatch.setattr(training, "_ENOUGH_TO_CALIBRATE", 1)
    monkeypatch.setattr(training, "calibrate", lambda model, _: model.network.decoder.judge[3].bias.data.add_(1))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(training, "fit_familiarity", lambda *_: 1 / 0)
        train(data, tmp_path / "stopped")
    whole = Checkpoint.open(train(data, tmp_path / "whole"))
    assert whole.network().decoder.judge[3].bias > 0.5
    assert Checkpoint.open(train(data, tmp_path / "stopped")).hash == whole.hash


@pytest.mark.parametrize(
    ("preset", "settings"), [("rethinking-paper", ["tune-encoder"]), ("objects-paper", ["no-objects"])]
)
def test_the_papers_presets_train(data, tmp_path, preset, settings):
    checkpoint = Checkpoint.open(
        train(data, tmp_path / "run", *settings, "early_depth=0", "learning_rate=0.02", preset=preset)
    )
    assert bool(checkpoint.tuned_encoder) == ("tune-encoder" in settings)
    losses = [epoch["loss"] for epoch in training_record(checkpoint)["history"]]
    assert losses[-1] < losses[0]
    said = Captioner.load(checkpoint.folder, None).explain(data / "0.png").caption
    assert set(said.split()) <= {"a", "this", "is", "here", "field", *COLOURS}


def test_xception_gives_the_papers_grid_and_object_row(tmp_path):
    data = colour_set(tmp_path / "data", 2, 0)
    training.train_captioner(
        RunOptions([str(data)], tmp_path / "run", "objects-paper", ["pretrained=false", "epochs=1"])
    )
    config = Checkpoint.open(tmp_path / "run").config
    assert (config.encoder, config.grid, config.feature_size, config.max_objects) == (
        "legacy_xception.tf_in1k",
        10,
        2048,
        292,
    )


KEEP_WEIGHTS = """
import os, sys, torch
from rsic_cli import main
from rsic_lab.training.captioner import Trainer

def epoch(self, number, parallel, state, real=Trainer._epoch):
    loss = real(self, number, parallel, state)
    torch.save((loss, state.objective.state_dict()), f"{sys.argv[1]}/{os.environ['RANK']}.pt")
    return loss

Trainer._epoch = epoch
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("tuning", [False, True])
def test_two_processes_see_other_batches_and_end_with_the_same_weights(data, tmp_path, tuning):
    (tmp_path / "script.py").write_text(KEEP_WEIGHTS)
    start = []
    if tuning:
        start = ["--init", train(data, tmp_path / "first", "epochs=1")]
        data = red_meadows(tmp_path / "new", 24)
    arguments = [*start, "--data", data, "--out", tmp_path / "run", "--set", *QUICK, "batch_size=4", "epochs=2"]
    done = launch_two(tmp_path / "script.py", tmp_path, "train", *arguments)
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "run" / "model.json").read_text())["training"]
    assert (record["processes"], len(record["history"])) == (2, 2)
    (first_loss, first), (second_loss, second) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert first_loss != second_loss
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("part", ["encoder.safetensors", "model.safetensors", "familiarity.safetensors"])
def test_a_checkpoint_knows_its_parts(data, tmp_path, part):
    run = train(data, tmp_path / "run", "tune-encoder", "epochs=1")
    (run / part).write_bytes((run / part).read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{part} is damaged or cut short"):
        train(data, run, "tune-encoder", "epochs=1")
    (run / part).unlink()
    with pytest.raises(InputError, match=f"{part} is missing"):
        Captioner.load(run)


def test_a_cut_off_state_and_a_full_disk_name_their_file(data, tmp_path, monkeypatch):
    def full(path, content, write=Path.write_bytes):
        if path.suffix == ".pt":
            raise OSError(28, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"resume\.pt cannot be written: No space"):
        patch.setattr(Path, "write_bytes", full)
        train(data, tmp_path / "run")
    (tmp_path / "run/resume.pt").write_bytes(b"PK\3\4")
    with pytest.raises(InputError, match=r"resume\.pt is damaged"):
        train(data, tmp_path / "run")


def test_a_fine_tune_keeps_what_it_is_not_shown_and_reports_both(tmp_path, capsys):
    old, new = colour_set(tmp_path / "old", 36, 0), red_meadows(tmp_path / "new", 6)
    learning = ["learning_rate=0.02", "width=32", "dropout=0", "batch_size=4", "consensus=0"]
    first = train(old, tmp_path / "first", *learning, "epochs=10")

    def tuned(*settings):
        out = train(new, tmp_path / f"tuned{len(settings)}", *learning, "least_pictures=60", *settings, init=str(first))
        return [Captioner.load(out).explain(old / f"{n}.png").caption for n in range(3)]

    red, green, blue = tuned()
    assert ("meadow" in red, "green field" in green, "blue field" in blue) == (True, True, True)
    assert "New words: 2 of the 2 training pictures" in (report := capsys.readouterr().out)
    assert "Other scenes named: 100% before and 100% after" in report
    assert "field" not in " ".join(tuned("rehearsal=0"))


@pytest.mark.parametrize("setting", ["early_depth=0", "width=8", "max_objects=3"])
def test_a_fine_tune_to_another_shape_is_refused(data, tmp_path, setting):
    first = train(data, tmp_path / "first", "epochs=1")
    with pytest.raises(InputError, match="change the shape"):
        train(data, tmp_path / "second", setting, init=str(first))


def test_a_fine_tune_may_take_fewer_looks(data, tmp_path, capsys):
    first = train(data, tmp_path / "first", "epochs=1")
    second = train(red_meadows(tmp_path / "new", 6), tmp_path / "second", "epochs=1", "max_steps=2", init=str(first))
    assert Checkpoint.open(second).config.max_steps == 2
    assert "unrehearsed pictures" in capsys.readouterr().out


def test_a_fine_tune_that_gains_nothing_says_so(data, tmp_path, capsys):
    train(data, tmp_path / "second", "epochs=1", "learning_rate=0", init=str(train(data, tmp_path / "first")))
    assert "The starting model was never beaten" in capsys.readouterr().out


def test_box_sets_add_counting_words_and_pictures_can_be_left_out(data, tmp_path):
    arguments = [
        "--data",
        data,
        "--boxes",
        box_set(tmp_path / "boxes"),
        "--leave-out",
        "1.png",
        "--out",
        tmp_path / "run",
    ]
    assert main(["train", *map(str, arguments), "--set", *QUICK, "epochs=1"]) == 0
    checkpoint = Checkpoint.open(tmp_path / "run")
    assert {"storage", "tank", "five"} <= set(checkpoint.vocabulary.words)
    assert trained_on(checkpoint.folder) == {file_hash(data / f"{n}.png")[:16] for n in range(12) if n != 1}


def test_the_cache_follows_the_picture_and_the_detector(tiny, tmp_path):
    cache, features = FeatureCache.open(tiny.encoder, tiny.detector), []
    for seed in (100, 101):
        Image.fromarray(noise(seed=seed)).save(path := tmp_path / "a.png")
        cache.fill(content := file_hash(path), partial(read_picture, path))
        features.append(cache.features(content))
    assert not np.array_equal(*features)
    for folder in (cache.grid_folder, cache.box_folder):
        entry = next(folder.glob(f"{content}.*"))
        entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2])
    cache.fill(content, partial(read_picture, path))
    assert np.array_equal(cache.features(content), features[1])
    assert cache.objects(content)[1] == (64, 64)
    with pytest.raises(InputError, match="No such file"):
        FeatureCache.open(tiny.encoder, None).objects(content)


@pytest.mark.parametrize(
    "setting", ["widht=3", "epochs=0", "epochs=two", "refiner=best", "epsilon=1", "learning_rate=nan"]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(InputError, match=setting.split("=")[0]):
        apply_settings(*PRESETS["default"], [setting])


def test_two_sets_train_one_model(data, tmp_path):
    other = colour_set(tmp_path / "meadows", 6, 3, "meadow", seed=70)
    training.train_captioner(RunOptions([str(data), str(other)], tmp_path / "run", settings=[*QUICK, "epochs=1"]))
    checkpoint = Checkpoint.open(tmp_path / "run")
    assert set(training_record(checkpoint)["history"][0]["cider"]) == {"colours", "meadows"}
    assert checkpoint.config.wordings == ("colours", "meadows")
    assert {"field", "meadow"} <= set(checkpoint.vocabulary.words)


def test_calibration_mends_two_sets_that_err_in_opposite_ways():
    judge = tiny_network().decoder.judge
    first = torch.arange(20_000) % 2 == 0
    states = torch.randn(len(first), *judge[0].normalized_shape)
    states[first, :4] += 6
    refit(judge, states, torch.where(first, 0.7, 0.3))
    said = judge(states)[:, 0].sigmoid().detach()
    assert (said[first].mean(), said[~first].mean()) == pytest.approx((0.7, 0.3), abs=0.04)


def test_calibration_makes_the_confidence_right_on_average():
    network = tiny_network(settings=["max_steps=1"])
    batch = batch_of(torch.randn(50, 16, 128), torch.zeros(50, 5, 7), torch.randint(4, 9, (50, 5, 12)))
    model = Objective(network, None, PRESETS["default"][1])
    network.decoder.judge[3].bias.data += 2

    def gap():
        decoded = network.read(model.encode(batch), batch.words[..., :-1])
        truth = network.decoder.predict(decoded.output).softmax(-1).gather(-1, batch.words[..., 1:, None])
        return abs((decoded.confidence[..., 1].mean() - truth.mean()).item())

    before = gap()
    calibrate(model, [batch])
    assert gap() < 0.02 < before
