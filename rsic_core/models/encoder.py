"""A timm network that turns a picture into a grid of features (eqs. 1 and 2)."""

from contextlib import suppress
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor, nn

from rsic_core.errors import InputError
from rsic_core.models.config import ModelConfig
from rsic_core.progress import Progress


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, config: ModelConfig, tuned: Path | None = None) -> None:
        super().__init__()
        architecture = config.encoder.partition(".")[0]
        if not timm.is_model(architecture):
            raise InputError(f"timm has no encoder named {config.encoder}.")
        size: dict = {"img_size": config.image_size} if "vit" in architecture.split("_") else {}
        try:
            if config.pretrained and not tuned:
                _download(config.encoder)
            with torch.random.fork_rng([]):
                torch.manual_seed(0)
                self.network = timm.create_model(config.encoder, config.pretrained and not tuned, num_classes=0, **size)
        except (OSError, RuntimeError) as error:
            raise InputError(f"The encoder {config.encoder} could not be downloaded from huggingface.co.") from error
        if hasattr(self.network, "pre_logits"):
            self.network.pre_logits = nn.Identity()  # VGG's unused dense layers, 120M weights
        for name in ("mean", "std"):
            levels = 255 * torch.tensor(self.network.pretrained_cfg[name])
            self.register_buffer(name, levels[:, None, None], persistent=False)
        if tuned:
            self.load_state_dict(load_file(tuned))

    def forward(self, pixels: Tensor) -> Tensor:
        """(pictures, size, size, 3) uint8 -> (pictures, cells, feature_size), row by row."""
        features = self.network.forward_features((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        if features.ndim == 4:
            return features.flatten(2).transpose(1, 2)
        return features[:, self.network.num_prefix_tokens :]


def _download(name: str) -> None:
    """Fetch the weights where timm will look for them, since it reports no progress itself."""

    class Download(Progress):
        def __init__(self, **options: int) -> None:
            super().__init__(f"Downloading the encoder {name}", **options)

    if repository := getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None):
        with suppress(RemoteEntryNotFoundError):  # timm knows the other file names
            hf_hub_download(repository, "model.safetensors", tqdm_class=Download)
