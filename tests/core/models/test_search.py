from itertools import product

import numpy as np
import pytest
import torch
from fixtures import encoded, tiny_network

from rsic_core.models.search import SearchOptions, beam_search
from rsic_core.text import END, START
from rsic_lab.training.validation import eager_graphs


def search(network, features, beam, max_words=4, exponent=1.0, prefix=()):
    options = SearchOptions(beam, 4, 0.1, max_words, exponent)
    tables = np.zeros((len(features), 5, 7), np.float32)
    return beam_search(eager_graphs(network), features, tables, options, prefix)


def pictures(count, seed):
    return np.random.default_rng(seed).normal(size=(count, 16, 128)).astype(np.float32)


@torch.no_grad()
def forced(network, features, words):
    decoded = network.read(encoded(network, torch.tensor(features[None])), torch.tensor([[[START, *words]]]))
    log_probabilities = network.decoder.predict(decoded.output)[0, 0].log_softmax(-1)
    return log_probabilities[range(len(words) + 1), [*words, END]].sum().item(), decoded


@pytest.mark.parametrize(("seed", "exponent"), list(product(range(4), [0.0, 1.0, 2.0])))
def test_a_wide_beam_equals_exhaustive_search(seed, exponent):
    network, features = tiny_network(words=7, seed=seed), pictures(1, seed)
    sentences = [words for length in (1, 2, 3) for words in product((4, 5, 6), repeat=length)]
    scores = {words: forced(network, features[0], words)[0] / (len(words) + 1) ** exponent for words in sentences}
    (found,) = search(network, features, 200, exponent=exponent)
    assert found.words == max(scores, key=scores.get)
    assert found.score == pytest.approx(max(scores.values()), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_each_picture_keeps_its_own_beams_maps_alone_and_in_a_batch(seed):
    network, features = tiny_network(seed=seed), pictures(6, seed)
    for one, found in zip(features, search(network, features, 3, 8), strict=True):
        assert found.words == search(network, one[None], 3, 8)[0].words
        decoded = forced(network, one, found.words)[1]
        for t, trace in enumerate(found.traces):
            np.testing.assert_allclose(
                trace.weights[1:] @ trace.maps, decoded.weights[0, 0, t, 1:] @ decoded.maps[0, 0, t], atol=1e-4
            )


def test_there_is_an_answer_when_no_beam_ends():
    network = tiny_network()
    network.decoder.predict[-1].bias.data[END] = -100
    (found,) = search(network, pictures(1, 0), 3, 6)
    assert (len(found.words), len(found.traces), found.ended) == (6, 6, False)


def test_a_caption_is_never_empty_and_continues_its_prefix():
    network = tiny_network()
    network.decoder.predict[-1].bias.data[END] = 100
    assert len(search(network, pictures(1, 0), 3)[0].words) == 1
    assert search(network, pictures(1, 0), 3, prefix=[8, 5])[0].words == (8, 5)
