"""A captioner on disk: a folder of safetensors and JSON."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from rsic_core.errors import InputError
from rsic_core.files import parse_json, read_json, read_text
from rsic_core.hashing import file_hash
from rsic_core.hub import hub_errors
from rsic_core.models.config import ModelConfig
from rsic_core.models.familiarity import Familiarity
from rsic_core.paths import ASSETS
from rsic_core.text import Vocabulary
from rsic_core.validation import validated

if TYPE_CHECKING:
    from rsic_core.models.network import CaptionNetwork

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS, ENCODER = "model.json", "model.safetensors", "encoder.safetensors"
FAMILIARITY, REHEARSAL, TRAINED_ON = "familiarity.safetensors", "rehearsal.safetensors", "trained_on.json"
PARTS = (WEIGHTS, ENCODER, FAMILIARITY, REHEARSAL, TRAINED_ON)


@dataclass(frozen=True)
class Description:
    format_version: int
    preset: str
    config: ModelConfig
    vocabulary: list[str]
    training: dict[str, JsonValue] = field(default_factory=dict)
    parts: list[str] | None = None  # the checkpoint's other files; format 1 does not list them


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in ASSETS.glob(f"*/{DESCRIPTION}"))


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
        if not (folder / DESCRIPTION).is_file():
            raise InputError(f"{model} is not a checkpoint: it has no {DESCRIPTION}.")
        text = read_text(folder / DESCRIPTION)
        match parse_json(text, f"{name}'s {DESCRIPTION}"):
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise InputError(f"{name} has checkpoint format {version}, which is newer than this rsic: upgrade it.")
        stated = validated(Description, text, f"The checkpoint {name} has a damaged {DESCRIPTION}")
        tuned = [ENCODER] if stated.training.get("encoder_learning_rate") else []
        needed = {WEIGHTS, *tuned, *(stated.parts or ())}
        for part in PARTS:
            if part in needed or (folder / part).exists():
                _check(folder / part, name)
        return cls(name, folder, stated.config, Vocabulary(stated.vocabulary), stated.preset)

    @cached_property
    def hash(self) -> str:
        tuned = [self.tuned_encoder] if self.tuned_encoder else []
        return file_hash(self.folder / DESCRIPTION, self.folder / WEIGHTS, *tuned)

    @property
    def tuned_encoder(self) -> Path | None:
        return path if (path := self.folder / ENCODER).exists() else None

    def familiarity(self) -> Familiarity | None:
        return Familiarity(**stored) if (stored := self.arrays(FAMILIARITY)) else None

    def arrays(self, part: str) -> dict[str, np.ndarray]:
        return load_file(path) if (path := self.folder / part).exists() else {}

    def network(self) -> CaptionNetwork:
        from safetensors.torch import load_file as load_tensors

        from rsic_core.models.network import CaptionNetwork

        network = CaptionNetwork(self.config, len(self.vocabulary))
        try:
            network.load_state_dict(load_tensors(self.folder / WEIGHTS))
        except RuntimeError as error:
            raise InputError(f"The weights of {self.name} do not fit its {DESCRIPTION}.") from error
        return network.eval()


def adapter_changes(tuned: Path | None) -> dict[str, np.ndarray]:
    """What is added to each of the network's weights: `up` times `down`. A file of whole weights has none."""
    stored = {key: array.astype(np.float32) for key, array in load_file(tuned).items()} if tuned else {}
    layers = [key.removesuffix(".up") for key in stored if key.endswith(".up")]
    return {f"{layer}.weight": stored[f"{layer}.up"] @ stored[f"{layer}.down"] for layer in layers}


def _check(path: Path, name: str) -> None:
    try:
        if path.suffix == ".json":
            read_json(path)
        else:
            safe_open(path, "numpy")
    except (InputError, OSError, SafetensorError) as error:
        fault = "damaged or cut short" if path.exists() else "missing"
        raise InputError(f"The checkpoint {name} is incomplete: {path.name} is {fault}.") from error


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

    with hub_errors(f"{name} is not a folder, and it could not be downloaded"):
        return name, Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
