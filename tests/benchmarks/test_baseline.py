"""The benchmarks' plain model must be the same model, or the ratios would mean nothing."""

import numpy as np
import pytest
import torch
from fixtures import tiny_network

from benchmarks.plain import PlainDecoder
from rsic_core.models.search import SearchOptions, beam_search
from rsic_core.text import PAD, START, UNKNOWN
from rsic_lab.training.validation import eager_graphs


@pytest.mark.parametrize("seed", range(4))
def test_the_plain_model_gives_the_same_words_and_maps(seed):
    network = tiny_network("rethinking-paper", ["width=96", "epsilon=0.15"], seed=seed)
    network.decoder.predict[-1].bias.data[[PAD, START, UNKNOWN]] = -99  # as in a trained model
    features, graphs = torch.randn(1, 16, 96), eager_graphs(network)
    options = SearchOptions.of(network.config)
    (found,) = beam_search(graphs, features.numpy(), np.zeros((1, 0, 7), np.float32), options)
    words, heatmaps = PlainDecoder(network).search(features)
    assert tuple(words) == found.words
    np.testing.assert_allclose(torch.stack(heatmaps), [t.weights[1:] @ t.maps for t in found.traces], atol=1e-5)
