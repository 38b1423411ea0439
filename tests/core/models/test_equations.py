import numpy as np
import pytest
import torch
from fixtures import tiny_network
from literal_paper import read_rethinking, read_standard

from rsic_core.text import END, START, Vocabulary
from rsic_lab.training.batches import Batch
from rsic_lab.training.objective import Objective
from rsic_lab.training.presets import PRESETS

WORDS = [START, 4, 7, 5, 8, 6, 4, END]


def run(settings, seed):
    """The paper's features are as wide as the model, so that there is no embedding."""
    network = tiny_network("rethinking-paper", ["width=96", *settings], seed=seed).double()
    if hasattr(network.decoder, "judge"):
        network.decoder.judge[0].weight.data *= 20
    features = torch.randn(1, 16, 96, dtype=torch.double)
    with torch.no_grad():
        thought = network.read(network.remember(features, torch.zeros(1, 0, 7)), torch.tensor([[WORDS[:-1]]]))
        phi = network.decoder.predict(thought.output).softmax(-1)[0, 0]
    return network, {name: value.numpy() for name, value in network.state_dict().items()}, features, thought, phi


def test_rethinking_matches_the_printed_equations_at_every_step_count():
    counts = set()
    for seed, epsilon in enumerate([1e-4, 0.03, 0.1, 0.3, 0.45, 0.6]):
        _, weights, features, thought, phi = run([f"epsilon={epsilon}"], seed)
        for t, (true_phi, maps, p, beta, _) in enumerate(
            read_rethinking(weights, features[0].numpy(), WORDS, 2, 4, epsilon)
        ):
            counts.add(steps := len(maps))
            assert thought.taken[0, 0, t].sum() == steps + 1
            np.testing.assert_allclose(phi[t], true_phi, atol=1e-10)
            np.testing.assert_allclose(thought.maps[0, 0, t, :steps], np.reshape(maps, (steps, 16)), atol=1e-10)
            np.testing.assert_allclose(thought.confidence[0, 0, t, : steps + 1], p, atol=1e-10)
            np.testing.assert_allclose(thought.weights[0, 0, t], np.pad(beta, (0, 4 - steps)), atol=1e-10)
    assert counts == {0, 1, 2, 3, 4}


def test_the_training_loss_is_equation_25():
    network, weights, features, *_ = run(["epsilon=0.1"], 1)
    network.remember = lambda _, table, remember=network.remember: remember(features, table)  # in double precision
    objective = Objective(network, None, Vocabulary(), PRESETS["rethinking-paper"][1])
    loss = objective(Batch(features, torch.zeros(1, 0, 7), torch.tensor([[[*WORDS, 0, 0]]]), torch.zeros(0)))
    terms = [term for *_, term in read_rethinking(weights, features[0].numpy(), WORDS, 2, 4, 0.1)]
    assert loss.item() == pytest.approx(np.mean(terms), abs=1e-10)


def test_the_baseline_matches_equations_11_to_14():
    _, weights, features, _, phi = run(["A1"], 0)
    np.testing.assert_allclose(phi, list(read_standard(weights, features[0].numpy(), WORDS)), atol=1e-10)


def test_the_default_model_sees_the_picture_only_through_its_maps():
    """With the maps held fixed, a value that has no weight cannot reach the word, nor can the mean."""
    network = tiny_network()
    memory = network.remember(torch.randn(1, 16, 96), torch.zeros(1, 5, 7))
    memory.bias[..., 3] = -1e4
    words = torch.tensor([[WORDS]])
    before = network.read(memory, words)
    values = memory.values.clone()
    values[:, 3] += 5
    after = network.read(memory._replace(values=values, mean=memory.mean + 5), words)
    assert before.maps[..., 3].max() == 0
    assert torch.equal(before.output, after.output)
    assert before.weights[..., 0].max() == 0
