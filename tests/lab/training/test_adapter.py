"""The encoder's adapter: what it learns, how it is stored, and how a captioner takes it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from fixtures import TINY_DEFAULT, colour_set, noise
from safetensors.torch import load_file

from rsic_cli import main
from rsic_core import Captioner, InputError
from rsic_core.hashing import file_hash
from rsic_core.models.encoder import load_encoder
from rsic_lab.checkpoints import trained_on
from rsic_lab.training import adapter
from rsic_lab.training.augmentation import augmented, pasted
from rsic_lab.training.plan import RunOptions
from rsic_lab.training.presets import PRESETS, apply_settings

QUICK = [*TINY_DEFAULT, "batch_size=4", "epochs=4", "rank=2", "learning_rate=0.01"]
CONFIG = apply_settings(*PRESETS["default"], TINY_DEFAULT)[0]
PIXELS = torch.from_numpy(noise()[None])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return colour_set(tmp_path_factory.mktemp("sets") / "colours")


def adapt(data, out):
    return adapter.train_adapter(RunOptions([str(data)], out, settings=QUICK)) / "encoder.safetensors"


@pytest.fixture(scope="module")
def weights(data, tmp_path_factory):
    return adapt(data, tmp_path_factory.mktemp("runs") / "adapter")


def test_the_stored_change_gives_the_encoder_that_was_trained(data, tmp_path, monkeypatch, capsys):
    models, build = [], adapter._adaptation
    monkeypatch.setattr(adapter, "_adaptation", lambda *parts: models.append(build(*parts)) or models[0])
    stored, config = adapt(data, tmp_path / "run"), replace(CONFIG, early_depth=0)
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines() if line.startswith("Epoch")]
    assert losses[-1] < losses[0]
    models[0].sample.cells = torch.arange(16)
    trained, loaded, frozen = models[0].encoder, load_encoder(config, stored), load_encoder(config)
    torch.testing.assert_close(loaded(PIXELS), trained(PIXELS), atol=0.01, rtol=0)
    assert (loaded(PIXELS) - frozen(PIXELS)).abs().max() > 0.1
    assert all(2 in tensor.shape for tensor in load_file(stored).values())


def test_a_stopped_run_resumes_exactly(data, weights, tmp_path, monkeypatch):
    calls = iter(range(5))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(adapter, "augmented", lambda *parts: (next(calls), augmented(*parts))[1])  # dies in epoch 2
        adapt(data, tmp_path / "run")
    assert file_hash(adapt(data, tmp_path / "run")) == file_hash(weights)


def test_a_captioner_keeps_its_adapter_and_counts_its_pictures_as_trained_on(weights, tmp_path):
    other = colour_set(tmp_path / "other", 3, 0, seed=70)
    brief = ["--data", str(other), "--set", *TINY_DEFAULT, "least_pictures=0", "views=0", "epochs=1"]
    assert main(["train", "--out", str(tmp_path / "first"), "--adapter", str(weights.parent), *brief]) == 0
    assert main(["train", "--out", str(tmp_path / "tuned"), "--init", str(tmp_path / "first"), *brief]) == 0
    assert len(trained_on(tmp_path / "tuned")) == 12 + 3
    captioner = Captioner.load(tmp_path / "tuned", None, "cpu")
    wanted = load_encoder(CONFIG, weights)(PIXELS)[0].detach()
    np.testing.assert_allclose(captioner.observe(noise()).features, wanted, atol=0.01)


def test_an_adapter_for_another_depth_is_refused(weights):
    with pytest.raises(InputError, match="made for another encoder"):
        load_encoder(replace(CONFIG, encoder_depth=2), weights)


def test_the_early_features_are_those_of_a_shorter_encoder():
    last, early = load_encoder(CONFIG)(PIXELS).chunk(2, -1)
    for features, depth in ((last, 3), (early, 1)):
        torch.testing.assert_close(features, load_encoder(replace(CONFIG, encoder_depth=depth, early_depth=0))(PIXELS))


def test_a_pasted_corner_comes_from_the_picture_before():
    torch.manual_seed(0)
    pixels, foreign = pasted(torch.arange(40.0)[:, None, None, None].expand(-1, 16, 16, 3))
    assert torch.equal(pixels[..., 0], (torch.arange(40)[:, None, None] - foreign) % 40)
    assert 10 < foreign.amax((1, 2)).sum() < 30
    assert foreign.mean((1, 2)).max() < 0.75
