"""A timm network that turns a picture into a grid of features (eqs. 1 and 2)."""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from rsic_core.errors import InputError
from rsic_core.hub import download_encoder, hub_errors
from rsic_core.models.checkpoint import adapter_changes
from rsic_core.models.config import ModelConfig


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, early_depth: int) -> None:
        super().__init__()
        self.network, self.early_depth = network, early_depth
        for name in ("mean", "std"):
            levels = 255 * torch.tensor(network.pretrained_cfg[name])
            self.register_buffer(name, levels[:, None, None], persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """(pictures, size, size, 3) uint8 -> (pictures, cells, feature_size), row by row."""
        image = (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if self.early_depth:
            depths = [self.early_depth - 1, len(self.network.blocks) - 1]
            early, *_, last = self.network.forward_intermediates(image, depths, norm=True, output_fmt="NLC")[1]
            return torch.cat([last, early], -1)
        features = self.network.forward_features(image)
        if features.ndim == 4:
            return features.flatten(2).transpose(1, 2)
        return features[:, self.network.num_prefix_tokens :]


def load_encoder(config: ModelConfig, tuned: Path | None = None) -> Encoder:
    """`tuned` holds all the weights, or an adapter."""
    name, changes = config.encoder, adapter_changes(tuned)
    if not timm.is_model(name.partition(".")[0]):
        raise InputError(f"timm has no encoder named {name}.")
    pretrained = config.pretrained and bool(changes or not tuned)
    options: dict = {"img_size": config.image_size} if config.transformer else {}
    with hub_errors(f"The encoder {name} could not be downloaded"), torch.random.fork_rng([]):
        if pretrained and (repository := getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)):
            download_encoder(repository)
        torch.manual_seed(0)
        network = timm.create_model(name, pretrained, num_classes=0, **options)
    if hasattr(network, "pre_logits"):
        network.pre_logits = nn.Identity()  # VGG's unused dense layers, 120M weights
    if config.encoder_depth:
        network.blocks = network.blocks[: config.encoder_depth]
    if config.early_depth and config.early_depth >= len(network.blocks):
        raise InputError(f"early_depth must be less than the {len(network.blocks)} blocks that are run.")
    encoder = Encoder(network, config.early_depth)
    try:
        for key, change in changes.items():
            encoder.get_parameter(key).data += torch.from_numpy(change)
        if tuned and not changes:
            encoder.load_state_dict(load_file(tuned))
    except (AttributeError, RuntimeError) as error:
        raise InputError(f"{tuned} was made for another encoder than {name} at this depth.") from error
    return encoder
