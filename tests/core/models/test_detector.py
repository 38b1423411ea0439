import http.server
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from fixtures import example, noise, python

from rsic_core import InputError
from rsic_core.imagery import read_picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.detector import DOTA, load_detector
from rsic_core.models.objects import CLASS, DetectedObject, object_table
from rsic_core.models.ultralytics_setup import YOLO, process_unchanged
from rsic_core.paths import ASSETS, cache_folder


def predict(path, pixels, **options):
    with process_unchanged():
        result = YOLO(path).predict(pixels[..., ::-1], imgsz=pixels.shape[:2], **options)[0]
    return result.boxes if result.obb is None else result.obb


def test_boxes_are_ultralytics_own_and_ranked_by_importance(tiny):
    pixels = example("storage_tanks")[:256, :320]
    found = tiny.detector(read_picture(pixels))
    theirs = predict(ASSETS / "detector.pt", pixels)
    assert len(found) > 1
    for item in found:
        x0, y0, x1, y1 = item.box
        assert np.abs(theirs.xyxy.numpy() - item.box).max(1).min() < 0.1
        assert item.importance == pytest.approx(item.confidence * (x1 - x0) / 320 * (y1 - y0) / 256)
    assert [item.importance for item in found] == sorted((item.importance for item in found), reverse=True)


@pytest.mark.parametrize("kind", ["yolo26n-obb", "yolo26n", "yolo11n-seg"])
def test_other_kinds_of_weights_give_ultralytics_best_box(kind, tmp_path):
    torch.manual_seed(0)
    pixels, path = example("parking_lot")[:128, :192], tmp_path / "weights.pt"
    with process_unchanged():
        model = YOLO(f"{kind}.yaml")
        for module in model.model.modules():
            module.momentum = 1.0  # one pass sets the batch norms, so that an untrained network's boxes vary
        model.model.train()(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)
        model.save(path)
    best = max(load_detector(path, "onnx")(read_picture(pixels), 1e-5), key=lambda item: item.confidence)
    theirs = predict(path, pixels, conf=1e-5)
    assert best.confidence == pytest.approx(theirs.conf[0].item(), rel=1e-2)
    np.testing.assert_allclose(best.box, theirs.xyxy[0].numpy().clip(0, [192, 128] * 2), atol=0.5)
    assert (best.corners is not None) == ("obb" in kind)


def test_named_weights_are_downloaded_and_a_failure_leaves_nothing(tmp_path, monkeypatch):
    server = http.server.HTTPServer(("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("RSIC_DETECTOR_URL", f"http://127.0.0.1:{server.server_port}")
    weights, cached = (ASSETS / "detector.pt").read_bytes(), cache_folder("detectors") / DOTA
    try:
        for content in (None, weights[:9999]):
            if content:
                (tmp_path / DOTA).write_bytes(content)
            with pytest.raises(InputError, match="could not be downloaded"):
                load_detector(DOTA, "onnx")
            assert not cached.exists()
        (tmp_path / DOTA).write_bytes(weights)
        assert "plane" in load_detector(DOTA, "onnx").labels
    finally:
        server.shutdown()
        cached.unlink(missing_ok=True)


def test_weights_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"model": Touch()}, tmp_path / "bad.pt")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_detector(tmp_path / "bad.pt", "onnx")
    assert not (tmp_path / "touched").exists()


def test_importing_ultralytics_changes_nothing_and_switches_its_analytics_off():
    done = python(
        "-c",
        """
import torch, PIL.Image
before = PIL.Image.open, torch.save, torch.get_num_threads()
import rsic_core.models.ultralytics_setup
from ultralytics.utils.events import events
print(before == (PIL.Image.open, torch.save, torch.get_num_threads()), events.enabled)""",
    )
    assert done.stdout.split() == ["True", "False"], done.stderr


def test_the_table_is_keyed_by_class_name_and_truncated():
    objects = [
        DetectedObject(label, 0.5, (0, 0, 10, 20), 0.1, 0.4)
        for label in ("giraffe", "Storage-Tank", "airplane", "plane")
    ]
    table, read = object_table(objects, (100, 50), ModelConfig(object_labels=("plane", "storage tank"), max_objects=2))
    assert read == [1, 2]
    assert table[:, CLASS].tolist() == [2, 1]
    np.testing.assert_allclose(table[0], [0.05, 0.2, 0.1, 0.4, 0.5, 2, 0.02], rtol=1e-6)


def test_no_object_is_cut_however_many_there_are(tiny):
    centres = np.indices((30, 30)).reshape(2, -1).T * 20 + 10
    rows = np.hstack([centres, np.tile([12, 12, 0, 0.9, 9], (900, 1))]).astype(np.float32)
    assert len(replace(tiny.detector, graph=lambda _: [rows])(read_picture(noise(600, 600)))) == 900
