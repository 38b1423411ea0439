import copy

import numpy as np
import pytest
import torch
from fixtures import tiny_checkpoint, tiny_network

from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.network import CaptionNetwork
from rsic_core.text import Vocabulary
from rsic_lab.training.batches import Sampler
from rsic_lab.training.objective import Objective
from rsic_lab.training.presets import PRESETS, Recipe
from rsic_lab.training.rehearsal import Rehearsal
from rsic_lab.training.teacher import Teacher
from rsic_lab.training.tuning import hasten_new_words, start_from

CONFIG = tiny_network().config
CENTRES = dict(zip("abcdefgh", np.random.default_rng(0).normal(size=(8, 128)), strict=True))
CENTRES["like a"] = 0.7 * CENTRES["a"] + 0.7 * np.random.default_rng(1).normal(size=128)


def pictures(scenes, each, seed):
    names = np.repeat(scenes, each)
    noise = np.random.default_rng(seed).normal(size=(len(names), 9, 128))
    features = np.stack([CENTRES[name] for name in names])[:, None] + noise
    return Rehearsal(features.astype(np.float32), np.zeros((len(names), 5, 7), np.float32), names)


@pytest.mark.parametrize("seed", range(5))
def test_the_corrected_scenes_are_left_out_whole_and_their_lookalikes_are_rehearsed_more(seed):
    stored, new = pictures(list(CENTRES), 5, seed), pictures(["a", "b"], 20, seed + 10)
    kept = stored.unlike(new, CONFIG)
    assert kept.scenes.tolist() == [scene for scene in stored.scenes if scene not in ("a", "b")]
    assert kept.odds_beside(new, CONFIG)[kept.scenes == "like a"].min() > 1 / len(kept)


def test_a_new_kind_of_scene_pushes_nothing_out():
    stored = pictures(list("abcdef"), 5, 0)
    assert len(stored.unlike(pictures(["like a", "g"], 20, 1), CONFIG)) == len(stored)


@pytest.mark.parametrize(("rate", "new_rate"), [(4e-4, 0.01), (0.02, 0.02), (0, 0)])
@pytest.mark.parametrize("preset", PRESETS)
def test_only_the_new_words_take_longer_steps(preset, rate, new_rate):
    network = tiny_network(preset)
    before, optimizer = copy.deepcopy(network), torch.optim.AdamW(network.parameters(), rate, weight_decay=0)
    hasten_new_words(optimizer, network, 7, rate)
    sum(weight.sum() for weight in network.parameters()).backward()
    optimizer.step()
    for (name, old), new in zip(before.named_parameters(), network.parameters(), strict=True):
        expected = torch.full_like(old, rate)
        if old.shape[:1] == (9,):
            expected[7:] = new_rate
        torch.testing.assert_close(old - new, expected, atol=2e-5, rtol=0, msg=name)


def test_a_lesson_reads_a_new_caption_too_and_pushes_its_new_words_down(tmp_path):
    source = Checkpoint.open(tiny_checkpoint(tmp_path / "model"))
    known, vocabulary = len(source.vocabulary), Vocabulary([*source.vocabulary.words, "lagoon"])
    network = CaptionNetwork(source.config, len(vocabulary)).eval()
    start_from(network, source)
    sampler, stored = Sampler(None, source.config, vocabulary, Recipe(batch_size=4)), pictures(["a"], 3, 0)
    teacher = Teacher(source.network(), sampler, stored, np.full(3, 1 / 3), [["a", "lagoon"]])
    batch, imitated = teacher.lesson(np.random.default_rng(0))
    assert (batch.words[:, 1, 2] == known).all()
    assert not imitated.probabilities[..., known].any()
    Objective(network, None, Recipe())(batch, imitated).backward()
    assert network.decoder.predict[-1].bias.grad.argmax() == known
