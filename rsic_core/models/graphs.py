"""A checkpoint's network as the two graphs that search runs."""

from functools import partial

import numpy as np

from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.objects import COLUMNS
from rsic_core.models.runtime import ExportSpec, GraphSource, eager, load_graph
from rsic_core.models.search import NetworkGraphs


def load_network_graphs(checkpoint: Checkpoint, device: str) -> NetworkGraphs:
    encode, decode = (load_graph(source, device) for source in network_sources(checkpoint))
    return NetworkGraphs(encode, decode, checkpoint.config)


def network_sources(checkpoint: Checkpoint) -> list[GraphSource]:
    specs = _encode_spec, _decode_spec
    return [GraphSource((checkpoint.hash, spec.__name__), partial(spec, checkpoint)) for spec in specs]


def _encode_spec(checkpoint: Checkpoint) -> ExportSpec:
    from rsic_core.models.network import EncodeGraph

    config = checkpoint.config
    features = np.zeros((2, config.grid**2, config.feature_size), np.float32)
    tables = np.zeros((2, config.max_objects, COLUMNS), np.float32)
    example: list[np.ndarray] = [features, tables, np.zeros(2, np.int64)]
    return ExportSpec(EncodeGraph(checkpoint.network()), example, [(0,)] * len(example))


def _decode_spec(checkpoint: Checkpoint) -> ExportSpec:
    from rsic_core.models.network import DecodeGraph

    encode = _encode_spec(checkpoint)
    state, *memory = eager(encode.module)(*encode.example)
    limits = np.ones((2, 1, 1), np.int64), np.array(0, np.float32)
    example = [np.zeros((2, 3), np.int64), state.repeat(3, 1), *limits, *memory]
    return ExportSpec(DecodeGraph(checkpoint.network()), example, [(0, 1), (0, 1), (0,), (), *[(0,)] * len(memory)])
