"""Trains the detector with Ultralytics' trainer, on crops of any YOLO-layout data set."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import timm
import torch
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from rsic_core.errors import InputError
from rsic_core.hashing import file_hash, key_of
from rsic_core.models.detector import Detector, load_detector
from rsic_core.models.runtime import default_device
from rsic_core.models.ultralytics_setup import USER_CONFIG_DIR, YOLO, process_unchanged
from rsic_lab.checkpoints import save_pickled
from rsic_lab.datasets import CaptionSet, load_captions
from rsic_lab.datasets.boxes import BoxSet, load_boxes
from rsic_lab.output_folder import claimed
from rsic_lab.training.crops import CROP
from rsic_lab.training.detector_data import crop_name, joined_by_name, read_trust, with_margins, write_crop_set
from rsic_lab.training.processor import mixed_precision, on_gpu

BACKBONE = "mobilenetv3_large_100.ra_in1k"
_CROWD = 8  # boxes in a crop


def train_detector(
    data: Sequence[str],
    out: Path,
    captioned: Sequence[str] = (),
    init: str | None = None,
    epochs: int = 3,
    crops: int = 16_000,
    seed: int = 0,
    tight: Sequence[str] = (),
) -> Path:
    """Train, or resume, and return the path of the weights.

    With caption sets there are two rounds: the first detector, or `init`, labels their pictures for the second.
    The sets in `tight` are trained on too, with a margin round their boxes.
    """
    boxes = joined_by_name([*map(load_boxes, data), *map(with_margins, map(load_boxes, tight))])
    sources = [*data, *tight]
    for source, own in zip(sources, boxes, strict=True):
        if not all(any(len(sample.classes) for sample in split) for split in (own.train, own.val)):
            raise InputError(f"{source} needs labelled boxes in both its train and its val split.")
    sets = [load_captions(source) for source in captioned]
    print(*(own.summary(source) for source, own in zip(sources, boxes, strict=True)), sep="\n")
    for captions in sets:
        print(captions.summary())
    teacher = load_detector(init, default_device()) if init else None
    content = key_of(
        boxes[0].names,
        [(file_hash(s.path), s.classes.tolist(), s.boxes.tolist()) for own in boxes for s in (*own.train, *own.val)],
        [(file_hash(s.path), s.captions) for captions in sets for s in captions.split("train")],
    )
    run = {"data": content, "init": teacher and teacher.hash, "epochs": epochs, "crops": crops, "seed": seed}
    with claimed(out := out.resolve(), run=run):
        if sets and not teacher:
            teacher = load_detector(_round(boxes, sets, None, out / "first", epochs, crops, seed + 1), default_device())
        return _round(boxes, sets, teacher, out, epochs, crops, seed)


def _round(
    boxes: list[BoxSet], sets: list[CaptionSet], teacher: Detector | None, out: Path, epochs: int, crops: int, seed: int
) -> Path:
    spec, weights = out / "crops/data.yaml", out / "detector.pt"
    if not weights.exists():
        if not spec.exists():
            write_crop_set(boxes, sets, teacher, crops, spec, seed)
        if (epochs_done := _resumable(out / "yolo", spec, epochs)) < epochs:
            _fit(spec, teacher, out, epochs, seed, resume=epochs_done > 0)
        _save_bare(out / "yolo/weights/last.pt", weights)  # the rate has fallen to 0, so the last epoch is the one
    return weights


def _resumable(folder: Path, spec: Path, epochs: int) -> int:
    """The epochs that are done. Ultralytics' state names the run's folder, so it is told where that is now."""
    if not (last := folder / "weights/last.pt").exists():
        return 0
    try:
        with process_unchanged():
            state = YOLO(last).ckpt
    except Exception as error:  # unpickling a cut-off file fails in many ways
        raise InputError(f"{last} is damaged: remove it to train from the first epoch again.") from error
    if state["epoch"] == -1:  # how it marks a finished run
        return epochs
    state["train_args"] |= {"save_dir": str(folder), "project": str(folder.parent), "data": str(spec)}
    save_pickled(last, state)
    return state["epoch"] + 1


def _fit(spec: Path, teacher: Detector | None, out: Path, epochs: int, seed: int, resume: bool) -> None:
    trust, threads = read_trust(spec), torch.get_num_threads()
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # the trainer would download these, for plots that are off
        (USER_CONFIG_DIR / font).touch()

    def prepare(trainer: Any) -> None:
        torch.set_num_threads(threads)
        network = trainer.model.to(memory_format=torch.channels_last)
        network.criterion, network.loss = network.init_criterion(), partial(_loss, network, trust)
        if not on_gpu():
            _spare_slow_gradients(network.model[0])

    peak, steps, batch = 5e-4 if teacher else 1.2e-3, count(), 64 if on_gpu() else 16

    def anneal(trainer: Any) -> None:
        """Ultralytics lowers the rate once an epoch, which leaves a run of few epochs at a high one."""
        done = (trainer.start_epoch + next(steps) / len(trainer.train_loader)) / epochs
        for group in trainer.optimizer.param_groups:
            group["lr"] = peak * (1 + math.cos(math.pi * done)) / 2

    start = teacher.path if teacher else Path(__file__).with_name("detector.yaml")
    with process_unchanged():
        model = YOLO(out / "yolo/weights/last.pt" if resume else start, "detect")
        if not resume and not teacher:
            model.add_callback("on_pretrain_routine_end", _start_from_imagenet)
        model.add_callback("on_train_start", prepare)
        model.add_callback("on_train_batch_start", anneal)
        model.train(
            data=str(spec), project=str(out), name="yolo", exist_ok=True, resume=resume, pretrained=bool(teacher),
            seed=seed, epochs=epochs, imgsz=CROP, batch=batch, nbs=batch, amp=False, plots=False,
            optimizer="AdamW", lr0=peak, weight_decay=0.01, cls=1.0,
            warmup_epochs=epochs / 15, warmup_bias_lr=0, mosaic=0, scale=0.15, translate=0.05, flipud=0.5, hsv_h=0.04,
        )  # fmt: skip


def _loss(network: Any, trust: Mapping[str, list[float]], batch: Any, preds: object = None) -> Any:
    """Ultralytics' loss is a mean over boxes, in which a car park would drown a ship. So crowded crops count apart."""
    pixels, criterion = batch["img"].contiguous(memory_format=torch.channels_last), network.criterion
    with mixed_precision(pixels.device):
        outputs = network.predict(pixels)
    weights = pixels.new_tensor([[trust.get(crop_name(path), [1] * criterion.nc)] for path in batch["im_file"]])
    owners = batch["batch_idx"].long()
    crowded = owners.bincount(minlength=len(pixels)) > _CROWD

    def loss_of(crops: torch.Tensor) -> Any:
        """Each "no object of this class here" is weighted by the crop's trust in that."""
        criterion.bce = lambda scores, targets: F.binary_cross_entropy_with_logits(
            scores, targets, torch.where(targets > 0, 1, weights[crops]), reduction="none"
        )
        labels = {name: batch[name][crops[owners]] for name in ("cls", "bboxes")}
        labels["batch_idx"] = (crops.cumsum(0) - 1.0)[owners[crops[owners]]]
        return criterion(tree_map_only(torch.Tensor, lambda output: output[crops].float(), outputs), labels)

    losses, shown = zip(*(loss_of(crops) for crops in (~crowded, crowded) if crops.any()), strict=True)
    return sum(losses), shown[0]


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
    save_pickled(target, {"model": network, "train_args": network.args})
