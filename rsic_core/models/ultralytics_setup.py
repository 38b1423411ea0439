"""Imports Ultralytics without its side effects. Nothing else imports that package first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from PIL import Image
from torchvision.models.mobilenetv3 import InvertedResidual
from torchvision.ops import Conv2dNormActivation, SqueezeExcitation

from rsic_core.paths import cache_folder

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")  # no analytics, version checks or installs
os.environ["ULTRALYTICS_SAFE_LOAD"] = "1"  # weights may name only known layer classes
os.environ["YOLO_CONFIG_DIR"] = str(cache_folder("ultralytics"))
os.environ.setdefault("YOLO_VERBOSE", "0")
torch.serialization.add_safe_globals([Conv2dNormActivation, InvertedResidual, SqueezeExcitation])


@contextmanager
def process_unchanged() -> Iterator[None]:
    """Undo Ultralytics' changes to Pillow, torch.save and the thread count."""
    saved = Image.open, torch.save, torch.get_num_threads(), os.environ.get("OMP_NUM_THREADS")
    try:
        yield
    finally:
        Image.open, torch.save, threads, variable = saved
        torch.set_num_threads(threads)
        if variable is None:
            os.environ.pop("OMP_NUM_THREADS", None)


with process_unchanged():
    from ultralytics import YOLO
    from ultralytics.nn.modules import OBB, Detect, RTDETRDecoder
    from ultralytics.utils import USER_CONFIG_DIR

__all__ = ["OBB", "USER_CONFIG_DIR", "YOLO", "Detect", "RTDETRDecoder", "process_unchanged"]
