import numpy as np
import pytest
import torch
from fixtures import batch_of, encoded, tiny_network
from literal_paper import read_rethinking, read_standard

from rsic_core.text import END, START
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
        decoded = network.read(encoded(network, features), torch.tensor([[WORDS[:-1]]]))
        phi = network.decoder.predict(decoded.output).softmax(-1)[0, 0]
    return network, {name: value.numpy() for name, value in network.state_dict().items()}, features, decoded, phi


def test_rethinking_matches_the_printed_equations_at_every_step_count():
    counts = set()
    for seed, epsilon in enumerate([1e-4, 0.03, 0.1, 0.3, 0.45, 0.6]):
        _, weights, features, decoded, phi = run([f"epsilon={epsilon}"], seed)
        for t, (true_phi, maps, p, beta, _) in enumerate(
            read_rethinking(weights, features[0].numpy(), WORDS, 2, 4, epsilon)
        ):
            counts.add(steps := len(maps))
            assert decoded.taken[0, 0, t].sum() == steps + 1
            np.testing.assert_allclose(phi[t], true_phi, atol=1e-10)
            np.testing.assert_allclose(decoded.maps[0, 0, t, :steps], np.reshape(maps, (steps, 16)), atol=1e-10)
            np.testing.assert_allclose(decoded.confidence[0, 0, t, : steps + 1], p, atol=1e-10)
            np.testing.assert_allclose(decoded.weights[0, 0, t], np.pad(beta, (0, 4 - steps)), atol=1e-10)
    assert counts == {0, 1, 2, 3, 4}


def test_the_training_loss_is_equation_25():
    network, weights, features, *_ = run(["epsilon=0.1"], 1)
    objective = Objective(network, None, PRESETS["rethinking-paper"][1])
    loss = objective(batch_of(features, torch.zeros(1, 0, 7), torch.tensor([[[*WORDS, 0, 0]]])))
    terms = [term for *_, term in read_rethinking(weights, features[0].numpy(), WORDS, 2, 4, 0.1)]
    assert loss.item() == pytest.approx(np.mean(terms), abs=1e-10)


def test_the_baseline_matches_equations_11_to_14():
    _, weights, features, _, phi = run(["A1"], 0)
    np.testing.assert_allclose(phi, list(read_standard(weights, features[0].numpy(), WORDS)), atol=1e-10)
