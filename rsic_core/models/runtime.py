"""Runs the modules that were trained: exported once to ONNX Runtime on a CPU, as they are on CUDA.

Both look the same from outside, as a function from arrays to arrays. PyTorch is imported only
when it is needed, which keeps a warm start short and small.
"""

import ctypes.util
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rsic_core.errors import InputError
from rsic_core.files import atomic
from rsic_core.hashing import file_hash, key_of
from rsic_core.models.cores import core_count, free_cores
from rsic_core.paths import cache_folder
from rsic_core.progress import Progress

if TYPE_CHECKING:
    from torch import nn

Graph = Callable[..., Sequence[np.ndarray]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when ONNX Runtime is first imported
_SOURCE = file_hash(*sorted(Path(__file__).parent.glob("*.py")))  # a graph exported from other code is never reused
_EXPORTING = threading.Lock()  # PyTorch's exporter keeps global state


class ExportSpec(NamedTuple):
    module: nn.Module
    example: Sequence[np.ndarray]
    free_axes: Sequence[Sequence[int]]  # for each input, the axes whose size varies


@dataclass(frozen=True)
class GraphSource:
    identity: tuple[object, ...]  # must change whenever the module's weights or config do
    build: Callable[[], ExportSpec]
    quantize: bool = False

    @property
    def path(self) -> Path:
        return cache_folder("graphs") / f"{key_of(self.identity, self.quantize, _SOURCE)}.onnx"

    def export(self, write: Callable[[Path], object]) -> None:
        """`write` makes the file in float32."""
        with atomic(self.path) as file:
            write(file)
            if self.quantize:
                _quantize(file)


@cache
def default_device() -> str:
    """RSIC_DEVICE, else "cuda" where there is one, else "onnx". Other values are PyTorch devices."""
    if chosen := os.environ.get("RSIC_DEVICE"):
        return chosen
    if not ctypes.util.find_library("nvcuda" if sys.platform == "win32" else "cuda"):
        return "onnx"
    import torch

    return "cuda" if torch.cuda.is_available() else "onnx"


def load_graph(source: GraphSource, device: str) -> Graph:
    if device != "onnx":
        module = source.build().module.eval()
        try:
            return eager(module.to(device))
        except (AssertionError, RuntimeError) as error:
            raise InputError(f"The model cannot be put on the device {device}: choose onnx, cpu or cuda.") from error
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf, NoSuchFile

    sessions, opening = cache(partial(_session, source.path)), threading.Lock()
    try:
        sessions(core_count())
    except NoSuchFile, InvalidProtobuf, InvalidArgument, Fail:  # not made yet, or cut off
        with _EXPORTING, Progress("Preparing the model for its first use"):
            source.export(partial(trace, source.build()))
        sessions(core_count())

    def run(*arrays: np.ndarray) -> Sequence[np.ndarray]:
        with opening:
            session = sessions(free_cores())
        return session(*arrays)

    return run


def eager(module: nn.Module) -> Graph:
    import torch

    device = next(module.parameters()).device
    alone = threading.Lock()  # Ultralytics' heads keep state between calls

    def run(*arrays: np.ndarray) -> Sequence[np.ndarray]:
        with alone, torch.inference_mode():
            outputs = module(*(torch.from_numpy(np.require(array, requirements="W")).to(device) for array in arrays))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def trace(spec: ExportSpec, file: Path, fold: bool = True) -> None:
    """PyTorch's tracing exporter takes seconds where its newer one takes most of a minute."""
    import torch

    names = [f"{index}_input" for index in range(len(spec.example))]
    free = {name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in zip(names, spec.free_axes, strict=True)}
    example = tuple(torch.tensor(array) for array in spec.example)
    options = {"input_names": names, "dynamic_axes": free, "opset_version": 20, "do_constant_folding": fold}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(spec.module.eval(), example, file, dynamo=False, **options)  # type: ignore[arg-type]


def _quantize(file: Path) -> None:
    """7-bit weights cannot overflow on CPUs without VNNI, so all CPUs do the same sums."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))  # it advises a step meant for static quantisation
    try:
        quantize_dynamic(file, file, ["MatMul"], weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
    finally:
        logging.disable(before)


@cache
def _set_up_runtime() -> None:
    """All graphs share one pool of working memory, which would otherwise grow to its peak for each."""
    import onnxruntime as ort

    ort.disable_telemetry_events()
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))


def _session(path: Path, threads: int) -> Graph:
    import onnxruntime

    _set_up_runtime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every input shape
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the graphs take turns on the same cores
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    # The exporter drops inputs that a variant does not use.
    used = {entry.name: int(entry.name.partition("_")[0]) for entry in session.get_inputs()}
    return lambda *arrays: session.run(None, {name: arrays[index] for name, index in used.items()})
