"""Trains the detector with Ultralytics' trainer, on crops of any YOLO-layout data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
import yaml

from rsic_core.datasets import load_captions
from rsic_core.datasets.boxes import load_boxes
from rsic_core.errors import InputError
from rsic_core.models.detector import Detector
from rsic_core.models.runtime import default_device
from rsic_core.models.ultralytics_setup import USER_CONFIG_DIR, YOLO, process_unchanged
from rsic_core.storage import atomic, file_hash, key_of, write_text
from rsic_core.training.crops import CROP, background_pictures, write_crops
from rsic_core.training.folder import claim_folder
from rsic_core.training.self_labelling import label_by_captions

BACKBONE = "mobilenetv3_large_100.ra_in1k"


def train_detector(
    data: str,
    out: Path,
    captioned: Sequence[str] = (),
    init: str | None = None,
    epochs: int = 6,
    crops: int = 5000,
    seed: int = 0,
) -> Path:
    """Train, or resume, and return the path of the weights.

    Caption sets lend pictures of empty land. With `init`, that detector also labels their other pictures.
    """
    boxes = load_boxes(data)
    if not all(any(len(sample.classes) for sample in split) for split in (boxes.train, boxes.val)):
        raise InputError(f"{data} needs labelled boxes in both its train and its val split.")
    sets = [load_captions(source) for source in captioned]
    empty = background_pictures(sets)
    teacher = Detector(init, default_device()) if init else None
    content = key_of(
        boxes.names, [(file_hash(s.path), s.classes.tolist(), s.boxes.tolist()) for s in boxes.train + empty]
    )
    claim_folder(
        out, {"data": content, "init": teacher and teacher.hash, "epochs": epochs, "crops": crops, "seed": seed}
    )
    out = out.resolve()
    spec, last, weights = out / "crops/data.yaml", out / "yolo/weights/last.pt", out / "detector.pt"
    if weights.exists():
        return weights
    if not spec.exists():
        extra = label_by_captions(sets, teacher, boxes.names) if teacher else []
        if labelled := [sample for sample in extra if len(sample.classes)]:
            bare = [sample for sample in extra if not len(sample.classes)]
            write_crops(labelled, bare, crops // 2, spec.parent / "train/captioned", seed)
        write_crops(boxes.train, empty, crops - crops // 2 * bool(labelled), spec.parent / "train", seed)
        write_crops(boxes.val, [], max(8, crops // 25), spec.parent / "val", seed)
        write_text(spec, yaml.safe_dump({"train": "train", "val": "val/images", "names": boxes.names}))

    for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # the trainer would download these, for plots that are off
        (USER_CONFIG_DIR / font).touch()
    threads, resume = torch.get_num_threads(), last.exists()
    with process_unchanged():
        model = YOLO(
            last if resume else teacher.path if teacher else Path(__file__).with_name("detector.yaml"), "detect"
        )
        if not resume and not teacher:
            model.add_callback("on_pretrain_routine_end", _start_from_imagenet)
        model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))
        model.add_callback("on_train_start", lambda trainer: trainer.model.to(memory_format=torch.channels_last))
        model.train(
            data=str(spec), project=str(out), name="yolo", exist_ok=True, resume=resume, pretrained=bool(teacher),
            seed=seed, epochs=epochs, imgsz=CROP, batch=16, nbs=16, amp=False, plots=False,
            optimizer="AdamW", lr0=7e-4 if teacher else 1.5e-3, lrf=0.02, cos_lr=True, weight_decay=0.01, cls=1.0,
            warmup_epochs=epochs / 15, warmup_bias_lr=0, mosaic=0, scale=0.15, translate=0.05, flipud=0.5, hsv_h=0.04,
        )  # fmt: skip
    _save_bare(out / "yolo/weights/best.pt", weights)
    return weights


def _start_from_imagenet(trainer: Any) -> None:
    """timm's and torchvision's MobileNetV3 list the same tensors in the same order, under other names."""
    source = timm.create_model(BACKBONE, pretrained=True)
    # YOLO feeds 0..1. The first batch norm absorbs ImageNet's mean, and the first kernel its deviation.
    source.conv_stem.weight.data /= torch.tensor(source.pretrained_cfg["std"]).view(1, 3, 1, 1)
    for network in (trainer.model, trainer.ema.ema):
        backbone = network.model[0].m
        backbone.load_state_dict(dict(zip(backbone.state_dict(), source.state_dict().values(), strict=False)))


def _save_bare(source: Path, target: Path) -> None:
    """Keep the network alone: the trainer's file also records local paths and the git checkout."""
    network = YOLO(source).model.half()
    network.args, network.pt_path = {"task": "detect", "imgsz": CROP}, None
    network.yaml.pop("yaml_file", None)
    with atomic(target) as partial, partial.open("wb") as file:
        torch.save({"model": network, "train_args": network.args}, file)
