import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fixtures import box_set, colour_set, noise
from PIL import Image

from rsic_cli import main
from rsic_core import Captioner
from rsic_core.models.detector import locate_weights
from rsic_core.models.objects import DetectedObject
from rsic_core.models.ultralytics_setup import YOLO
from rsic_lab.datasets import CaptionSet, Sample
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.training import detector as detector_training
from rsic_lab.training.car_parks import park_cars
from rsic_lab.training.detector import train_detector
from rsic_lab.training.detector_data import joined_by_name, with_margins
from rsic_lab.training.self_labelling import label_by_captions


def test_box_sets_are_joined_by_name_and_doubt_what_they_do_not_label(tmp_path):
    first, second = (
        load_boxes(box_set(tmp_path / "a", names="[plane, Storage-Tank]")),
        load_boxes(box_set(tmp_path / "b")),
    )
    first, second = joined_by_name([first, second])
    assert first.names == second.names == ["plane", "Storage-Tank"]
    assert [(own.train[0].classes.tolist(), own.train[0].trust) for own in (first, second)] == [
        ([0], [1, 1]),
        ([1], [0.1, 1]),
    ]


def test_a_tight_set_s_training_boxes_get_a_margin(tmp_path):
    boxes = box_set(tmp_path / "a")
    for split in ("train", "val"):
        (boxes / f"labels/{split}/a.txt").write_text("0 0.5 0.1 0.2 0.2")
    widened = with_margins(load_boxes(boxes))
    np.testing.assert_allclose(widened.train[0].boxes, [[0.38, 0, 0.62, 0.22]])
    np.testing.assert_allclose(widened.val[0].boxes, [[0.4, 0, 0.6, 0.2]])


def test_a_crowded_crop_does_not_lower_the_loss_of_a_lone_object():
    network = YOLO(locate_weights("bundled")).model.float().train()
    network.args = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)
    network.criterion = network.init_criterion()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eval()
    pixels = torch.rand(2, 3, 128, 128, generator=torch.Generator().manual_seed(0))
    labels = [[[0.5, 0.5, 0.6, 0.3]], [[0.1 * n, 0.5, 0.1, 0.2] for n in range(1, 10)]]

    def loss(*crops):
        batch = {
            "img": pixels[list(crops)],
            "im_file": ["a/b/c.jpg"] * len(crops),
            "batch_idx": torch.tensor([float(place) for place, crop in enumerate(crops) for _ in labels[crop]]),
            "bboxes": torch.tensor([box for crop in crops for box in labels[crop]]),
        }
        return detector_training._loss(network, {}, batch | {"cls": torch.ones(len(batch["bboxes"]), 1)})[0].detach()

    torch.testing.assert_close(loss(1, 0), loss(0) + loss(1), rtol=0.05, atol=0)


def test_a_detector_run_that_is_stopped_and_moved_delivers_its_last_epoch(tmp_path, monkeypatch, capsys):
    data = colour_set(tmp_path / "colours")
    boxes, epochs, stops = box_set(tmp_path / "boxes"), [], {"on_train_epoch_start": 2, "on_train_end": 3}

    def watched(*arguments):
        def stop(event):
            if stops.get(event) == len(epochs):
                del stops[event]
                raise KeyboardInterrupt

        model = YOLO(*arguments)
        model.add_callback("on_train_epoch_start", lambda trainer: epochs.append(trainer.epoch))
        for event in list(stops):
            model.add_callback(event, lambda _, event=event: stop(event))
        return model

    def run(out):
        arguments = [
            "--data",
            boxes,
            "--captioned",
            data,
            "--init",
            "bundled",
            "--epochs",
            2,
            "--crops",
            8,
            "--out",
            out,
        ]
        return main(["train", "--preset", "detector", *map(str, arguments)])

    monkeypatch.setattr(detector_training, "YOLO", watched)
    assert run(tmp_path / "run") == 130
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert list(moved.glob("crops/train/captioned/images/*"))
    whole = (last := moved / "yolo/weights/last.pt").read_bytes()
    last.write_bytes(whole[:999])
    assert (run(moved), "last.pt is damaged" in capsys.readouterr().err) == (2, True)
    last.write_bytes(whole)
    assert [run(moved), run(moved)] == [130, 0]
    assert epochs == [0, 1, 1]
    assert not (tmp_path / "run").exists()
    delivered, final = (YOLO(path).model.state_dict() for path in (moved / "detector.pt", last))
    assert all(torch.equal(delivered[name], final[name]) for name in delivered)
    (boxes / "labels/val/a.txt").write_text("0 0.4 0.4 0.2 0.2")
    assert (run(moved), "other settings (data)" in capsys.readouterr().err) == (2, True)


def test_a_detector_is_trained_from_any_yolo_layout(tiny_model, tmp_path):
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            (tmp_path / split / kind).mkdir(parents=True)
        Image.fromarray(noise(300, 200)).save(tmp_path / split / "images" / "a.png")
        (tmp_path / split / "labels" / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.3 0.1 0.3 0.3 0.1 0.3\n")
    (tmp_path / "data.yaml").write_text("train: ../train/images\nval: val/images\nnames: [pond, shed]")
    weights = train_detector([str(tmp_path)], tmp_path / "run", epochs=1, crops=8)
    assert Captioner.load(tiny_model, weights).detector.labels == ["pond", "shed"]
    assert str(tmp_path).encode() not in weights.read_bytes()


def test_captions_decide_which_proposed_boxes_become_labels(tmp_path):
    Image.fromarray(noise()).save(path := tmp_path / "a.png")
    samples = [
        Sample(text, text, path, (text,), split)
        for text, split in [("two planes", "train"), ("a ship", "train"), ("a lawn", "train"), ("a plane", "val")]
    ]

    def teacher(picture, _):
        return [
            DetectedObject(label, 0.9, (0, 0, picture.width / 2, picture.height), 0.5, 1)
            for label in ("plane", "harbor")
        ]

    labelled = label_by_captions([CaptionSet("set", samples, [], [])], teacher, ["harbor", "plane", "ship"])
    assert [(sample.classes.tolist(), sample.boxes.tolist(), sample.trust) for sample in labelled] == [
        ([1], [[0, 0, 0.5, 1]], [1, 0.1, 1]),
        ([], [], [0.1, 1, 0]),  # the ship was missed, and may lie in a harbour
        *[([], [], [1, 1, 1])] * 6,  # the teacher sees a plane on the lawn
    ]


@pytest.mark.parametrize("seed", range(12))
def test_a_pasted_car_lies_in_its_box_at_any_turn(seed):
    ground = Image.new("RGB", (256, 256), "blue")
    boxes = park_cars(ground, [Image.new("RGBA", (18, 40), "red")], np.random.default_rng(seed)) * 256
    red = np.asarray(ground).astype(int) @ [1, -1, 0] > 130
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    assert all(red[y, x] for x, y in middles[((middles >= 0) & (middles < 256)).all(1)].astype(int))
    for x0, y0, x1, y1 in (boxes + np.array([-2, -2, 3, 3])).clip(0).astype(int):
        red[y0:y1, x0:x1] = False
    assert not red.any()
