"""The default's own losses, each against its definition, and the sentences that teach counting."""

import math
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fixtures import batch_of, noise, tiny_network

from rsic_core.imagery import read_picture
from rsic_core.models.objects import CLASS, CONFIDENCE, DetectedObject
from rsic_core.text import END, PAD, START, Vocabulary
from rsic_lab.counts import NUMERALS, stated_counts
from rsic_lab.training.batches import Sampler, sample_cells
from rsic_lab.training.counting import corroborated, count_sentence, recounted
from rsic_lab.training.examples import Example
from rsic_lab.training.objective import Objective
from rsic_lab.training.presets import PRESETS
from rsic_lab.training.views import View, altered

RECIPE = replace(PRESETS["default"][1], entropy_cap=0.35)  # which some first looks pass, and some do not


@pytest.fixture
def case():
    """ "two planes near", with two planes' boxes over the first five cells."""
    network, table = tiny_network(settings=["epsilon=0.2"]).double(), torch.zeros(1, 5, 7, dtype=torch.double)
    table[0, :3] = torch.tensor([[0.2, 0.2, 0.1, 0.1, 0.9, label, 0.01] for label in (1, 2, 1)])
    words, regions = torch.tensor([[[START, 4, 5, 6, END, PAD]]]), torch.zeros(1, 3, 16, dtype=bool)
    regions[0, 1, :5] = True
    batch = batch_of(
        torch.randn(1, 16, 128), table, words, nouns=(words == 5) * 1, numbers=(words == 4) * 1, regions=regions
    )
    objective = Objective(network, None, RECIPE)
    decoded = network.read(objective.encode(batch), words[..., :4])
    return objective, batch, type(decoded)(*(field[0, 0].detach() for field in decoded))


def test_each_loss_of_the_default_is_what_it_is_defined_as(case):
    objective, batch, decoded = case
    predict, expected = objective.network.decoder.predict, Counter()
    steps_taken = int(decoded.taken[:, 1:].sum())
    for t, target in enumerate([4, 5, 6, END]):
        count = int(decoded.taken[t].sum()) - 1
        expected["word"] -= predict(decoded.output[t]).log_softmax(-1)[target].item() / 4
        for n in range(count):
            truth, said = predict(decoded.step_outputs[t, n]).softmax(-1)[target].item(), decoded.confidence[t, n + 1]
            expected["steps"] -= RECIPE.step_loss * math.log(truth) / count / 4
            expected["confidence"] -= (truth * math.log(said) + (1 - truth) * math.log(1 - said)) / steps_taken
            shares = decoded.maps[t, n, :16] / decoded.maps[t, n, :16].sum()
            excess = max(0, -(shares * shares.log()).sum().item() / math.log(16) - RECIPE.entropy_cap)
            expected["entropy"] += RECIPE.entropy_loss * excess * ((n == 0) + decoded.weights[t, n + 1].item()) / 4
    noun = decoded.weights[1, 1:] @ decoded.maps[1, :, :16]
    missed = -math.log(noun[:5].sum() / noun.sum()) - math.log(decoded.maps[0, 1, [16, 18]].sum())
    expected["grounding"] = RECIPE.grounding_loss * missed / 4
    assert min(expected.values()) > 0
    assert {name: term.item() for name, term in objective.terms(batch).items()} == pytest.approx(expected, rel=1e-3)


def test_confidence_learns_from_its_own_loss_alone_and_teaches_nothing_else(case):
    objective, batch, _ = case
    for name in objective.terms(batch):
        objective.zero_grad()
        objective.terms(batch)[name].backward()
        moved = {"judge" in key for key, w in objective.named_parameters() if w.grad is not None and w.grad.any()}
        assert moved == {name == "confidence"}


def test_sentences_take_their_numbers_from_the_counts():
    assert count_sentence({"plane": 1}) == "one plane is parked at an airport"
    assert count_sentence({"tennis court": 12, "baseball diamond": 2}).startswith("two baseball diamonds and many")
    assert count_sentence({"ship": 3}, exact=False) == "some ships are in the water"
    words = ["several", "white", "planes", "near", "a", "tank"]
    assert recounted(words, {"plane": 4, "storage tank": 1}) == ["four", *words[1:]]
    assert recounted(words, {"plane": 1}) is recounted(words, {"storage tank": 2}) is None


@pytest.mark.parametrize(
    ("caption", "counted"),
    [("some planes", True), ("four planes", True), ("nine planes", False), ("many planes", False), ("a lawn", False)],
)
def test_a_picture_is_counted_only_where_its_captions_bear_the_detector_out(caption, counted):
    assert bool(corroborated([caption], Counter(plane=3))) == counted


@pytest.mark.parametrize("generated", [True, False])
def test_with_no_wording_a_sentence_counts_the_boxes_shown_and_with_one_it_stays(generated):
    objects = tuple(
        DetectedObject("plane", c, (n, n, n + 9, n + 9), 0.1, 0.1) for n, c in enumerate([0.9, 0.8, 0.7, 0.26])
    )
    cache = SimpleNamespace(objects=lambda _: (objects, (64, 64)))
    sampler = Sampler(cache, tiny_network().config, Vocabulary(), replace(RECIPE, least_pictures=300))
    example = Example(
        [View("a", "a", None)], ["some planes here"], np.ones(1), np.ones(1), int(not generated), "", generated
    )
    seen = Counter()
    for shown in (one for batch in sampler.epoch([[example]], np.random.default_rng(0)) for one in batch):
        sure = int(((shown.table[:, CLASS] == 1) & (shown.table[:, CONFIDENCE] >= 0.5)).sum())
        if shown.wording or not sure:
            assert shown.sentences[0] == ["some", "planes", "here"]
            assert sure in (0, 3)
        else:
            assert shown.sentences[0][0] == NUMERALS[sure - 1]
            assert stated_counts(" ".join(shown.sentences[1])) == {("plane", sure)}
            seen[sure] += 1
    assert set(seen) == {1, 2, 3}
    assert (seen.total() == 300) == generated  # a generated sentence never comes without its boxes


def test_a_crop_in_which_the_detector_finds_nothing_is_left_out():
    sampler = Sampler(SimpleNamespace(objects=lambda _: ((), (64, 64))), tiny_network().config, Vocabulary(), RECIPE)
    crop = Example([View("a", "a", None)], ["some planes here"], np.ones(1), np.ones(1), generated=True)
    assert sampler.epoch([[crop]], np.random.default_rng(0)) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_of_cells_has_one_from_each_block(seed):
    rows, columns = np.divmod(sample_cells(16, 64, np.random.default_rng(seed)), 16)
    assert (rows // 2 * 8 + columns // 2).tolist() == list(range(64))


def test_a_view_is_turned_and_zoomed_only_as_its_captions_allow():
    def likeness(caption):
        views = (altered(View("a", "a", lambda: read_picture(noise())), [caption], number) for number in range(8))
        return min(np.corrcoef(view.read().pixels.ravel(), noise().ravel())[0, 1] for view in views)

    assert likeness("two planes on the left") > 0.95
    assert max(likeness("two planes"), likeness("a lake on the left")) < 0.8
