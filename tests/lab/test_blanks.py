"""The graphs in assets/blanks. If these fail, run `python -m rsic_lab.publishing.blanks`."""

import os

import numpy as np
from fixtures import EXAMPLES, python

from rsic_core import Captioner
from rsic_lab.blanks import load_captioner

FIRST_START = """
import sys
from rsic_lab.blanks import load_captioner

print(load_captioner("default", "bundled").explain(sys.argv[1]).caption, "torch" in sys.modules)
"""
PICTURE = EXAMPLES / "storage_tanks.jpg"


def test_a_first_start_needs_no_pytorch(bundled, tmp_path):
    done = python("-c", FIRST_START, PICTURE, env=os.environ | {"RSIC_CACHE": str(tmp_path), "RSIC_DEVICE": "onnx"})
    assert done.stdout.split() == [*bundled.explain(PICTURE).caption.split(), "False"], done.stderr


def test_the_filled_graphs_are_the_modules(tmp_path, monkeypatch):
    monkeypatch.setenv("RSIC_CACHE", str(tmp_path))
    bundled, modules = load_captioner("default", "bundled"), Captioner.load(device="cpu")
    seen, wanted = bundled.observe(PICTURE), modules.observe(PICTURE)
    np.testing.assert_allclose([o.box for o in seen.objects], [o.box for o in wanted.objects], atol=0.05)
    error = np.linalg.norm(seen.features.astype(float) - wanted.features) / np.linalg.norm(seen.features.astype(float))
    assert error < 0.15  # of int8
    filled = bundled.explain(seen)
    traced = Captioner(**vars(bundled) | {"graphs": modules.graphs}).explain(seen)
    assert filled.caption == traced.caption
    np.testing.assert_allclose([w.heatmap for w in filled.words], [w.heatmap for w in traced.words], atol=1e-4)
