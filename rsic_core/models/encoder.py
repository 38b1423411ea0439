"""A timm network that turns a picture into a grid of features (eqs. 1 and 2)."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor, nn

from rsic_core.errors import InputError
from rsic_core.hub_errors import hub_errors
from rsic_core.progress import Progress


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        for name in ("mean", "std"):
            levels = 255 * torch.tensor(network.pretrained_cfg[name])
            self.register_buffer(name, levels[:, None, None], persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """(pictures, size, size, 3) uint8 -> (pictures, cells, feature_size), row by row."""
        features = self.network.forward_features((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        if features.ndim == 4:
            return features.flatten(2).transpose(1, 2)
        return features[:, self.network.num_prefix_tokens :]


def load_encoder(name: str, image_size: int, pretrained: bool, tuned: Path | None = None) -> Encoder:
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        raise InputError(f"timm has no encoder named {name}.")
    options: dict = {"img_size": image_size} if "vit" in architecture.split("_") else {}
    with hub_errors(f"The encoder {name} could not be downloaded"):
        if pretrained and not tuned and (file := _download(name)):
            options["pretrained_cfg_overlay"] = {"hf_hub_filename": file}
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            network = timm.create_model(name, pretrained and not tuned, num_classes=0, **options)
    if hasattr(network, "pre_logits"):
        network.pre_logits = nn.Identity()  # VGG's unused dense layers, 120M weights
    encoder = Encoder(network)
    if tuned:
        encoder.load_state_dict(load_file(tuned))
    return encoder


def hub_file(name: str) -> tuple[str, str] | None:
    """The repository and the file that hold an encoder's weights."""
    repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
    file = "open_clip_model.safetensors" if name.endswith(".openai") else "model.safetensors"
    return (repository, file) if repository else None


def _download(name: str) -> str | None:
    """Fetch the weights where timm will look for them, since it reports no progress itself. Returns the file's name."""

    class Download(Progress):
        def __init__(self, **options: int) -> None:
            super().__init__(f"Downloading the encoder {name}", **options)

    if place := hub_file(name):
        with suppress(RemoteEntryNotFoundError):  # timm knows the other file names
            hf_hub_download(*place, tqdm_class=Download)
            return place[1]
    return None
