"""Small models, pictures and data sets that the tests make for themselves."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
import torch
from PIL import Image

from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.network import CaptionNetwork
from rsic_core.paths import ASSETS
from rsic_core.text import END, MARKERS, Vocabulary
from rsic_lab.checkpoints import save_description, save_weights
from rsic_lab.training.batches import Batch
from rsic_lab.training.presets import PRESETS, apply_settings

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
EXAMPLES = ASSETS / "examples"
TINY = ["encoder=test_resnet", "pretrained=false", "image_size=128", "width=16", "heads=2", "max_words=8"]
TINY_DEFAULT = [*TINY, "encoder=test_vit", "image_size=64", "encoder_depth=3", "early_depth=1"]
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}


def need(present, what):
    """Skip on a machine that lacks something, but fail in CI, which must not."""
    if not present:
        (pytest.fail if os.environ.get("RSIC_FULL_TESTS") else pytest.skip)(f"needs {what}")


def real_data(name):
    """Where there are data sets, CI needs them all."""
    if not SHARED.parent.exists():
        pytest.skip(f"needs the data set {name}")
    need((SHARED / name).exists(), f"the data set {name}")
    return SHARED / name


def tiny_network(preset="default", settings=(), words=9, seed=0):
    config, _ = apply_settings(*PRESETS[preset], [*(TINY_DEFAULT if preset == "default" else TINY), *settings])
    config = replace(
        config,
        grid=4,
        feature_size=128 if config.early_depth else 96,
        object_labels=("plane", "storage tank"),
        max_objects=min(config.max_objects, 5),
        wordings=("terse", "florid") * (config.decoder == "wordwise"),
    )
    torch.manual_seed(seed)
    network = CaptionNetwork(config, words).eval()
    for weight in network.parameters():  # larger than at the start of training, so that words and steps vary
        weight.data *= 2
    return network


def encoded(network, features, table=None, wording=0):
    table = torch.zeros(len(features), network.config.max_objects, 7) if table is None else table
    return network.encode(features, table, torch.full((len(features),), wording))


def batch_of(features, table, words, **others):
    fields = {"wording": torch.zeros(len(words), dtype=int), "nouns": 0 * words, "numbers": 0 * words}
    fields |= {"regions": torch.zeros(len(words), 3, features.shape[1], dtype=bool), "pixels": torch.zeros(0)}
    return Batch(features=features, table=table, words=words, **fields | others)


def box_set(folder, rows="0 0.5 0.5 0.2 0.2\n", names="[storage tank]", pixels=None):
    """One picture in each split."""
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        Image.fromarray(noise(300, 200) if pixels is None else pixels).save(folder / "images" / split / "a.png")
        (folder / "labels" / split / "a.txt").write_text(rows)
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}")
    return folder


def tiny_checkpoint(folder, preset="default", settings=(), seed=0, ends=True):
    vocabulary = Vocabulary([*MARKERS, "two", "planes", "near", "a", "tank"])
    network = tiny_network(preset, settings, len(vocabulary), seed)
    if not ends:  # every caption then has `max_words`
        network.decoder.predict[-1].bias.data[END] = -30
    checkpoint = Checkpoint(folder.name, folder, network.config, vocabulary, preset)
    save_weights(checkpoint, network)
    save_description(checkpoint, set(), {})
    return folder


def noise(height=64, width=64, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def example(name):
    return np.array(Image.open(EXAMPLES / f"{name}.jpg"))


def write_tiff(path, pixels, colours=None, **options):
    height, width, count = pixels.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **options) as file:
        if colours:
            file.colorinterp = [rasterio.enums.ColorInterp[name] for name in colours]
        file.write(pixels.transpose(2, 0, 1))
    return path


def colour_set(folder, train=12, val=6, noun="field", seed=0):
    """Pictures of one main colour, with captions that name it."""
    folder.mkdir(parents=True)
    rows = []
    for index in range(train + val):
        name, colour = list(COLOURS.items())[index % 3]
        Image.fromarray((0.2 * noise(seed=seed + index) + 0.8 * np.array(colour)).astype(np.uint8)).save(
            folder / f"{index}.png"
        )
        captions = [f"a {name} {noun} is here", f"this is a {name} {noun}"]
        rows.append(
            {"file": f"{index}.png", "captions": captions, "split": "train" if index < train else "val", "scene": name}
        )
    (folder / "captions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=300, **options
    )


def launch_two(*arguments):
    """Two CPU processes that meet on loopback."""
    meeting = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "RSIC_DEVICE": "onnx"}
    return python("-m", "torch.distributed.run", "--nproc-per-node", 2, *meeting, *arguments, env=environment)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
