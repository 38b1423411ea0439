"""Writes assets/blanks: the default's and the detector's graphs, with each large weight replaced by its name.

Run `python -m rsic_lab.publishing.blanks` after a change to their weights or to rsic_core/models.
"""

import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from rsic_core.files import write_json
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_core.models.runtime import trace
from rsic_core.models.yolo import Candidates, load_candidates
from rsic_lab.blanks import BLANKS, TRANSPOSED, Weights, graph_sources

_LEAST_SIZE = 1000  # smaller weights stay in the blank


def write_blanks() -> None:
    shutil.rmtree(BLANKS, ignore_errors=True)
    BLANKS.mkdir()
    for source, weights in graph_sources(Checkpoint.open("default"), with_detector=True):
        spec, path = source.build(), BLANKS / source.path.name
        if isinstance(spec.module, Candidates):  # its file holds no fused weights, so ONNX Runtime has to fuse them
            trace(spec._replace(module=load_candidates(locate_weights(BUNDLED), fuse=False)), path, fold=False)
            write_json(path.with_suffix(".json"), spec.module.facts)
        else:
            trace(spec, path)
        _strip(path, weights())


def _strip(path: Path, weights: Weights) -> None:
    names = {array.T.astype(np.float32).tobytes(): name + TRANSPOSED for name, array in weights.items()}
    names |= {array.astype(np.float32).tobytes(): name for name, array in weights.items()}
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if np.prod(tensor.dims) >= _LEAST_SIZE and (name := names.get(numpy_helper.to_array(tensor).tobytes())):
            tensor.raw_data, tensor.doc_string = b"", name
    onnx.save(model, path)


if __name__ == "__main__":
    write_blanks()
