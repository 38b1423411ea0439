"""Spares a first start PyTorch: the default's graphs ship traced but without their weights, which are put in here.

A blank has its graph's file name, so one that was made from other weights or other code is never used.
"""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from rsic_core.captioner import Captioner
from rsic_core.files import StrPath, write_file
from rsic_core.hub import download_encoder
from rsic_core.models.checkpoint import WEIGHTS, Checkpoint, adapter_changes
from rsic_core.models.detector import BUNDLED, detector_source, locate_weights
from rsic_core.models.features import encoder_source
from rsic_core.models.graphs import network_sources
from rsic_core.models.runtime import GraphSource, default_device
from rsic_core.paths import ASSETS
from rsic_core.progress import Progress

BLANKS = ASSETS / "blanks"
TRANSPOSED = ".T"  # ends the name of a weight that a graph holds transposed

type Weights = Mapping[str, np.ndarray]


def load_captioner(model: StrPath, detector: StrPath | None) -> Captioner:
    """`Captioner.load`, after filling any blanks that it would otherwise have to trace."""
    if default_device() == "onnx":
        for source, weights in graph_sources(Checkpoint.open(model), detector == BUNDLED):
            if not source.path.exists() and (blank := BLANKS / source.path.name).exists():
                if (facts := blank.with_suffix(".json")).exists():
                    write_file(source.path.with_suffix(".json"), facts.read_bytes())
                fill = partial(_fill, blank, weights())
                with Progress("Preparing the model for its first use"):
                    source.export(fill)
    return Captioner.load(model, detector)


def graph_sources(checkpoint: Checkpoint, with_detector: bool) -> Iterator[tuple[GraphSource, Callable[[], Weights]]]:
    yield encoder_source(checkpoint.config, checkpoint.tuned_encoder), partial(_encoder_weights, checkpoint)
    for source in network_sources(checkpoint):
        yield source, partial(checkpoint.arrays, WEIGHTS)
    if with_detector:
        yield detector_source(path := locate_weights(BUNDLED)), partial(_storages, path)


def _encoder_weights(checkpoint: Checkpoint) -> Weights:
    file = download_encoder(f"timm/{checkpoint.config.encoder}") or ""
    published = {f"network.{key}": array for key, array in load_file(file).items()}
    changes = adapter_changes(checkpoint.tuned_encoder)
    return published | {key: published[key] + change for key, change in changes.items()}


def _storages(path: Path) -> Weights:
    """A .pt file is a zip archive with a member for each tensor."""
    with zipfile.ZipFile(path) as file:
        return {name: np.frombuffer(file.read(name), np.float16) for name in file.namelist() if "/data/" in name}


def _fill(blank: Path, weights: Weights, file: Path) -> None:
    import onnx

    model = onnx.load(blank)
    for tensor in model.graph.initializer:
        if name := tensor.doc_string:
            array = weights[name.removesuffix(TRANSPOSED)].astype(np.float32)
            tensor.raw_data = (array.T if name.endswith(TRANSPOSED) else array).tobytes()
    onnx.save(model, file)
