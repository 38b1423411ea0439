"""Trains the detector with Ultralytics' trainer, on crops of any YOLO-layout data set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import yaml
from torch.nn import functional as F

from rsic_core.errors import InputError
from rsic_core.models.detector import Detector
from rsic_core.models.objects import class_name
from rsic_core.models.runtime import default_device
from rsic_core.models.ultralytics_setup import USER_CONFIG_DIR, YOLO, process_unchanged
from rsic_core.storage import atomic, file_hash, key_of, read_json, write_json, write_text
from rsic_lab.datasets import CaptionSet, load_captions
from rsic_lab.datasets.boxes import BoxSet, load_boxes
from rsic_lab.training.car_parks import cut_out_cars
from rsic_lab.training.crops import CROP, write_crops
from rsic_lab.training.folder import claim_folder
from rsic_lab.training.precision import mixed_precision
from rsic_lab.training.self_labelling import CAR, DOUBTED, label_by_captions

BACKBONE = "mobilenetv3_large_100.ra_in1k"


def train_detector(
    data: str,
    out: Path,
    captioned: Sequence[str] = (),
    init: str | None = None,
    epochs: int = 3,
    crops: int = 16_000,
    seed: int = 0,
) -> Path:
    """Train, or resume, and return the path of the weights.

    With caption sets there are two rounds: the first detector, or `init`, labels their pictures for the second.
    """
    boxes = load_boxes(data)
    if not all(any(len(sample.classes) for sample in split) for split in (boxes.train, boxes.val)):
        raise InputError(f"{data} needs labelled boxes in both its train and its val split.")
    sets = [load_captions(source) for source in captioned]
    teacher = Detector(init, default_device()) if init else None
    content = key_of(
        boxes.names,
        [(file_hash(s.path), s.classes.tolist(), s.boxes.tolist()) for s in boxes.train],
        [(file_hash(s.path), s.captions) for captions in sets for s in captions.split("train")],
    )
    claim_folder(
        out, {"data": content, "init": teacher and teacher.hash, "epochs": epochs, "crops": crops, "seed": seed}
    )
    out = out.resolve()
    if sets and not teacher:
        teacher = Detector(_round(boxes, sets, None, out / "first", epochs, crops, seed + 1), default_device())
    return _round(boxes, sets, teacher, out, epochs, crops, seed)


def _round(
    boxes: BoxSet, sets: list[CaptionSet], teacher: Detector | None, out: Path, epochs: int, crops: int, seed: int
) -> Path:
    spec, last, weights = out / "crops/data.yaml", out / "yolo/weights/last.pt", out / "detector.pt"
    if weights.exists():
        return weights
    if not spec.exists():
        _write_set(boxes, sets, teacher, crops, spec, np.random.default_rng(seed))
    trust = read_json(spec.with_name("trust.json"))
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # the trainer would download these, for plots that are off
        (USER_CONFIG_DIR / font).touch()
    threads, resume = torch.get_num_threads(), last.exists()

    def prepare(trainer: Any) -> None:
        torch.set_num_threads(threads)
        network = trainer.model.to(memory_format=torch.channels_last)
        network.criterion, network.loss = network.init_criterion(), partial(_loss, network, trust)
        _spare_slow_gradients(network.model[0])

    with process_unchanged():
        model = YOLO(
            last if resume else teacher.path if teacher else Path(__file__).with_name("detector.yaml"), "detect"
        )
        if not resume and not teacher:
            model.add_callback("on_pretrain_routine_end", _start_from_imagenet)
        model.add_callback("on_train_start", prepare)
        model.train(
            data=str(spec), project=str(out), name="yolo", exist_ok=True, resume=resume, pretrained=bool(teacher),
            seed=seed, epochs=epochs, imgsz=CROP, batch=16, nbs=16, amp=False, plots=False,
            optimizer="AdamW", lr0=8e-4 if teacher else 1.2e-3, lrf=0.02, cos_lr=True, weight_decay=0.01, cls=1.0,
            warmup_epochs=epochs / 15, warmup_bias_lr=0, mosaic=0, scale=0.15, translate=0.05, flipud=0.5, hsv_h=0.04,
        )  # fmt: skip
    _save_bare(out / "yolo/weights/best.pt", weights)
    return weights


def _write_set(
    boxes: BoxSet, sets: list[CaptionSet], teacher: Detector | None, count: int, spec: Path, random: np.random.Generator
) -> None:
    labels, samples, cars, folder = [class_name(name) for name in boxes.names], boxes.train, None, spec.parent
    if CAR in labels:
        car, doubt = labels.index(CAR), [DOUBTED if label == CAR else 1 for label in labels]
        samples = [sample if car in sample.classes else replace(sample, trust=doubt) for sample in samples]
        cars = (car, cut_outs) if (cut_outs := cut_out_cars(samples, car)) else None
    borrowed = label_by_captions(sets, teacher, boxes.names)
    share = round(count * (0.5 if teacher else 0.3)) if borrowed else 0
    trust = write_crops(samples, count - share, 0.1, folder / "train/labelled", random, cars)
    if share:
        trust |= write_crops(borrowed, share, 0.55, folder / "train/captioned", random, cars)
    write_crops(boxes.val, max(8, count // 50), 0.1, folder / "val", random)
    write_json(folder / "trust.json", {_crop_name(path): weights for path, weights in trust.items() if weights})
    write_text(spec, yaml.safe_dump({"train": "train", "val": "val/images", "names": boxes.names}))


def _crop_name(path: str) -> str:
    return "/".join(Path(path).parts[-3:])


def _loss(network: Any, trust: Mapping[str, list[float]], batch: dict[str, Any], preds: object = None) -> Any:
    """Ultralytics' loss, with each "no object of this class here" weighted by the crop's trust in that."""
    pixels, criterion = batch["img"].contiguous(memory_format=torch.channels_last), network.criterion
    with mixed_precision(pixels.device):
        outputs = network.predict(pixels)
    weights = pixels.new_tensor([[trust.get(_crop_name(path), [1] * criterion.nc)] for path in batch["im_file"]])
    criterion.bce = lambda scores, targets: F.binary_cross_entropy_with_logits(
        scores, targets, torch.where(targets > 0, 1, weights), reduction="none"
    )
    return criterion(torch.utils._pytree.tree_map_only(torch.Tensor, torch.Tensor.float, outputs), batch)


def _start_from_imagenet(trainer: Any) -> None:
    """timm's and torchvision's MobileNetV3 list the same tensors in the same order, under other names."""
    source = timm.create_model(BACKBONE, pretrained=True)
    # YOLO feeds 0..1. The first batch norm absorbs ImageNet's mean, and the first kernel its deviation.
    source.conv_stem.weight.data /= torch.tensor(source.pretrained_cfg["std"]).view(1, 3, 1, 1)
    for network in (trainer.model, trainer.ema.ema):
        backbone = network.model[0].m
        backbone.load_state_dict(dict(zip(backbone.state_dict(), source.state_dict().values(), strict=False)))


def _spare_slow_gradients(backbone: torch.nn.Module) -> None:
    """Keep ImageNet's first layers and depthwise filters, whose gradients would take half of a CPU's time."""

    def in_float32(layer: torch.nn.Module, inputs: torch.Tensor) -> torch.Tensor:
        with torch.autocast(inputs.device.type, enabled=False):
            outputs = type(layer).forward(layer, inputs.float())
        return outputs.to(inputs.dtype)

    if isinstance(features := getattr(backbone, "m", None), torch.nn.Sequential):
        features[:3].requires_grad_(False)
        for layer in features[3:].modules():
            if isinstance(layer, torch.nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)
                if layer.stride != (1, 1):  # bfloat16 has no fast kernel for its way back
                    layer.forward = partial(in_float32, layer)  # type: ignore[method-assign, assignment]


def _save_bare(source: Path, target: Path) -> None:
    """Keep the network alone: the trainer's file also records local paths and the git checkout."""
    network = YOLO(source).model.half()
    network.args, network.pt_path = {"task": "detect", "imgsz": CROP}, None
    network.yaml.pop("yaml_file", None)
    with atomic(target) as partial, partial.open("wb") as file:
        torch.save({"model": network, "train_args": network.args}, file)
