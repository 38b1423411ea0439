"""The wordwise decoder and the GRU decoder, each held to its equations written out one at a time."""

import numpy as np
import pytest
import torch
from fixtures import encoded, tiny_network
from literal_paper import linear, lstm, sigmoid, softmax

from rsic_core.text import END, START

WORDS = [START, 4, 7, 5, 8, 6, 4, END]


def arrays(network):
    return {name: value.numpy() for name, value in network.state_dict().items()}


def table_of(*confidences):
    table = torch.zeros(1, 5, 7, dtype=torch.double)
    for row, confidence in enumerate(confidences):
        table[0, row] = torch.tensor([0.1 * row, 0.5, 0.2, 0.2, confidence, 2, 0.04 * confidence])
    return table


def layer_norm(w, name, x):
    return (x - x.mean()) / np.sqrt(x.var() + 1e-5) * w[f"decoder.{name}.weight"] + w[f"decoder.{name}.bias"]


@torch.no_grad()
def test_the_wordwise_decoder_glances_moves_on_halts_and_mixes():
    counts = set()
    for seed, epsilon in enumerate([0.02, 0.15, 0.3, 0.7, 0.1, 0.2]):
        network = tiny_network(settings=[f"epsilon={epsilon}"], seed=seed).double()
        memory = encoded(network, torch.randn(1, 16, 128, dtype=torch.double), table_of(0.9, 0.8), wording=2)
        decoded, w = network.read(memory, torch.tensor([[WORDS]])), arrays(network)
        h1 = m1 = np.zeros(16)
        for t, word in enumerate(WORDS):
            h1, m1 = lstm(w, "language", [w["words.weight"][word] + w["wordings.weight"][2]], h1, m1)
            h, m, doubt, states, maps, beta = h1, m1, 1, [], [], []
            while len(maps) < 4 and doubt >= epsilon:  # 20
                keys, values, bias = (part[0].numpy() for part in (memory.places if maps else memory.glance))
                query = linear(w, "query", np.concatenate([h1, h]))
                direction = linear(w, "attention.query", query)
                scores = keys @ direction / np.linalg.norm(direction) + bias[0]
                if len(maps) > 1:
                    scores -= 8 * np.sqrt(sum(maps[1:]) / sum(maps[1:]).max())
                maps.append(softmax(scores))
                h, m = lstm(w, "rethink", [maps[-1] @ values, query], h, m)
                p = sigmoid(linear(w, "judge.3", linear(w, "judge.1", layer_norm(w, "judge.0", h)).clip(0)))[0]
                states, beta, doubt = [*states, h], [*beta, p * doubt], doubt * (1 - p)  # 21
            counts.add(len(maps))
            assert decoded.taken[0, 0, t].sum() == len(maps) + 1
            assert maps[0][16:].max() == 0  # a glance sees no box
            np.testing.assert_allclose(decoded.maps[0, 0, t, : len(maps)], maps, atol=1e-8)
            np.testing.assert_allclose(
                decoded.output[0, 0, t], np.array(beta) @ states / sum(beta), atol=1e-8
            )  # 22, 23
    assert counts == {1, 2, 3, 4}


@torch.no_grad()
def test_a_word_has_nothing_of_the_picture_but_its_own_looks():
    network, words = tiny_network(), torch.tensor([[WORDS]])
    memory, other = (encoded(network, torch.randn(1, 16, 128)) for _ in range(2))
    before = network.read(memory, words)
    assert torch.equal(before.state, network.read(other, words).state)
    assert torch.equal(before.output, network.read(memory._replace(mean=other.mean), words).output)
    assert not torch.allclose(before.output, network.read(other, words).output)
    assert before.weights[..., 0].max() == 0


@torch.no_grad()
def test_a_glance_reads_only_the_early_features():
    network, features, words = tiny_network(), torch.randn(1, 16, 128), torch.tensor([[WORDS]])
    changed = torch.cat([torch.randn(1, 16, 64), features[..., 64:]], -1)
    first, second = (network.read(encoded(network, each), words).step_outputs for each in (features, changed))
    assert torch.equal(first[..., 0, :], second[..., 0, :])
    assert not torch.allclose(first[..., 1, :], second[..., 1, :])


@torch.no_grad()
def test_a_boxs_token_counts_the_sure_boxes_of_its_class():
    tokens, seen = tiny_network().double().object_tokens, []
    tokens.count.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0][0].tolist()))
    table = table_of(0.9, 0.8, 0.26, 0.9)
    table[0, 3, 5] = 1
    tokens(table)
    assert seen == [[2, 2, 0, 1, 0]]


@torch.no_grad()
@pytest.mark.parametrize("importance", [True, False])
def test_the_gru_decoder_is_bahdanaus_with_an_object_row(importance):
    network = tiny_network("objects-paper", [f"importance={importance}"]).double()
    features, table, w = torch.randn(1, 16, 96, dtype=torch.double), table_of(0.9, 0.3), arrays(network)
    decoded = network.read(encoded(network, features, table), torch.tensor([[WORDS]]))
    row = table[0, :, : 7 if importance else 6].numpy().ravel()
    places = (
        np.vstack([features[0], np.pad(row, (0, 96 - len(row)))]) @ w["embed.0.weight"].T + w["embed.0.bias"]
    ).clip(0)
    h = np.zeros(32)
    for t, word in enumerate(WORDS):
        query = linear(w, "attention.query", h)
        alpha = softmax(
            np.array([linear(w, "attention.score", np.tanh(linear(w, "attention.key", z) + query))[0] for z in places])
        )
        x = np.concatenate([alpha @ places, w["words.weight"][word]])
        (xr, xz, xn), (hr, hz, hn) = (
            np.split(w[f"decoder.gru.weight_{side}"] @ v + w[f"decoder.gru.bias_{side}"], 3)
            for side, v in (("ih", x), ("hh", h))
        )
        keep = sigmoid(xz + hz)
        h = keep * h + (1 - keep) * np.tanh(xn + sigmoid(xr + hr) * hn)
        np.testing.assert_allclose(decoded.maps[0, 0, t, 0], alpha, atol=1e-10)
        logits = network.decoder.predict(decoded.output[0, 0, t])
        np.testing.assert_allclose(logits, linear(w, "predict.2", linear(w, "predict.1", h)), atol=1e-10)
