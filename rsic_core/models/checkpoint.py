"""A captioner on disk: a folder of safetensors and JSON."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from rsic_core.errors import InputError
from rsic_core.models.config import ModelConfig
from rsic_core.models.familiarity import Familiarity
from rsic_core.storage import ASSETS, atomic, file_hash, read_json, write_json
from rsic_core.text import Vocabulary

if TYPE_CHECKING:
    from torch import nn

    from rsic_core.models.network import CaptionNetwork

FORMAT_VERSION = 1
_DESCRIPTION, _WEIGHTS, _ENCODER = "model.json", "model.safetensors", "encoder.safetensors"
_FAMILIARITY, _TRAINED_ON = "familiarity.safetensors", "trained_on.json"
HASH_LENGTH = 16  # of a training picture's SHA-256


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in ASSETS.glob(f"*/{_DESCRIPTION}"))


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    config: ModelConfig
    vocabulary: Vocabulary
    preset: str

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> Checkpoint:
        """A bundled name, a folder or a Hub id."""
        name, folder = _locate(model)
        if not (folder / _DESCRIPTION).is_file():
            raise InputError(f"{model} is not a checkpoint: it has no {_DESCRIPTION}.")
        description = read_json(folder / _DESCRIPTION)
        try:
            if (version := description["format_version"]) != FORMAT_VERSION:
                raise InputError(
                    f"{name} has checkpoint format {version}, and this rsic reads {FORMAT_VERSION}: upgrade rsic."
                )
            fields = description["config"]
            config = ModelConfig(**fields | {"object_labels": tuple(fields["object_labels"])})
            with safe_open(folder / _WEIGHTS, "numpy"):
                return cls(name, folder, config, Vocabulary(description["vocabulary"]), description["preset"])
        except (KeyError, TypeError, OSError, SafetensorError) as error:
            raise InputError(f"The checkpoint {name} is damaged or incomplete ({error}).") from error

    @cached_property
    def hash(self) -> str:
        tuned = [self.tuned_encoder] if self.tuned_encoder else []
        return file_hash(self.folder / _DESCRIPTION, self.folder / _WEIGHTS, *tuned)

    @property
    def tuned_encoder(self) -> Path | None:
        return path if (path := self.folder / _ENCODER).exists() else None

    def familiarity(self) -> Familiarity | None:
        return Familiarity(**load_file(path)) if (path := self.folder / _FAMILIARITY).exists() else None

    def trained_on(self) -> set[str]:
        return set(read_json(path)) if (path := self.folder / _TRAINED_ON).exists() else set()

    def training(self) -> dict[str, Any]:
        """The recipe, the data sets' names and each epoch's figures."""
        return read_json(self.folder / _DESCRIPTION).get("training", {})

    def copy_to(self, folder: Path) -> None:
        """The model's own files, without the rest of its run."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in (_DESCRIPTION, _WEIGHTS, _ENCODER, _FAMILIARITY, _TRAINED_ON):
            if (self.folder / name).exists():
                (self.folder / name).copy_into(folder)

    def network(self) -> CaptionNetwork:
        from safetensors.torch import load_file as load_tensors

        from rsic_core.models.network import CaptionNetwork

        network = CaptionNetwork(self.config, len(self.vocabulary))
        try:
            network.load_state_dict(load_tensors(self.folder / _WEIGHTS))
        except RuntimeError as error:
            raise InputError(f"The weights of {self.name} do not fit its {_DESCRIPTION}.") from error
        return network.eval()

    def save_description(self, trained_on: set[str], training: Mapping[str, Any]) -> None:
        write_json(self.folder / _TRAINED_ON, sorted(trained_on))
        description = {
            "preset": self.preset,
            "config": asdict(self.config),
            "training": training,
            "vocabulary": self.vocabulary.words,
        }
        write_json(self.folder / _DESCRIPTION, {"format_version": FORMAT_VERSION, **description})

    def save_weights(self, network: nn.Module, encoder: nn.Module | None = None) -> None:
        for name, module in ((_ENCODER, encoder), (_WEIGHTS, network)):
            if module:
                tensors = {
                    key: value.half() if value.is_floating_point() else value
                    for key, value in module.state_dict().items()
                }
                self._save(name, {key: value.cpu().contiguous().numpy() for key, value in tensors.items()})

    def save_familiarity(self, familiarity: Familiarity) -> None:
        self._save(_FAMILIARITY, asdict(familiarity))

    def _save(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        with atomic(self.folder / name) as partial:
            partial.write_bytes(save(arrays))


def _locate(model: str | os.PathLike[str]) -> tuple[str, Path]:
    name, path = str(model), Path(model)
    if isinstance(model, str) and name in bundled_models():
        return name, ASSETS / name
    if path.is_dir():
        return path.resolve().name, path
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or path.parent.is_dir():
        raise InputError(
            f"There is no model {name}: give a checkpoint folder, a Hub id or one of {', '.join(bundled_models())}."
        )
    from huggingface_hub import snapshot_download

    try:
        return name, Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is not a folder, and it could not be downloaded from the Hub.") from error
