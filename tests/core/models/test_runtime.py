import logging
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from rsic_core import InputError
from rsic_core.models import runtime
from rsic_core.models.runtime import ExportSpec, GraphSource, load_graph
from rsic_core.paths import cache_folder


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("RSIC_CACHE", str(tmp_path))

    def load(identity="a", quantize=False):
        """Whether it had to be exported."""
        built, example = [], [np.ones((1, 4), np.float32)]
        build = lambda: built.append(1) or ExportSpec(torch.nn.Linear(4, 2, bias=False), example, [()])  # noqa: E731
        assert load_graph(GraphSource((identity,), build, quantize), "onnx")(*example)[0].shape == (1, 2)
        return bool(built)

    return load


def test_a_graph_is_exported_once_for_each_model(load):
    assert [load(), load(), load("b"), load(quantize=True)] == [True, False, True, True]


@pytest.mark.parametrize("kept", [0, 40])
def test_a_graph_that_was_cut_off_is_exported_again(load, kept):
    load()
    (path,) = cache_folder("graphs").iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    assert load()


@pytest.mark.parametrize("name", ["decoders", "objects", "config", "features", "graphs"])
def test_a_change_to_any_source_of_the_models_makes_a_new_graph(tmp_path, name):
    copy = shutil.copytree(Path(runtime.__file__).parent, tmp_path / "source")

    def path():
        return runpy.run_path(str(copy / "runtime.py"))["GraphSource"](("a",), None).path

    assert path() == GraphSource(("a",), None).path
    (copy / f"{name}.py").write_text("changed = True\n")
    assert path() != GraphSource(("a",), None).path


def test_exporting_leaves_the_callers_logging_as_it_was(load):
    logging.disable(logging.INFO)
    try:
        load(quantize=True)
        assert logging.root.manager.disable == logging.INFO
    finally:
        logging.disable(logging.NOTSET)


def test_a_cache_that_cannot_be_made_names_its_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RSIC_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(InputError, match="set RSIC_CACHE"):
        cache_folder("graphs")


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(InputError, match=f"on the device {device}"):
        load_graph(GraphSource(("a",), lambda: ExportSpec(torch.nn.Linear(1, 1), [], [])), device)
