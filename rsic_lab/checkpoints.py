"""Writes and copies checkpoints, and reads what they say of their training."""

import io
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import save

from rsic_core.errors import InputError
from rsic_core.files import JSON, read_json, write_file, write_json
from rsic_core.models.checkpoint import (
    DESCRIPTION,
    ENCODER,
    FORMAT_VERSION,
    PARTS,
    TRAINED_ON,
    WEIGHTS,
    Checkpoint,
    Description,
)

if TYPE_CHECKING:
    from torch import nn

RESUME = "resume.pt"
HASH_LENGTH = 16  # of a training picture's SHA-256


def trained_on(folder: Path) -> set[str]:
    return set(read_json(path)) if (path := folder / TRAINED_ON).exists() else set()


def training_record(checkpoint: Checkpoint) -> JSON:
    """The recipe, the data sets' names and each epoch's figures."""
    return read_json(checkpoint.folder / DESCRIPTION).get("training", {})


def copy_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """The model's own files, without the rest of its run."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (DESCRIPTION, *_parts(checkpoint)):
        (checkpoint.folder / name).copy_into(folder)


def save_description(checkpoint: Checkpoint, pictures: set[str], training: JSON) -> None:
    """After the other parts, which it lists."""
    write_json(checkpoint.folder / TRAINED_ON, sorted(pictures))
    stated = Description(FORMAT_VERSION, checkpoint.preset, checkpoint.config, checkpoint.vocabulary.words)
    write_json(checkpoint.folder / DESCRIPTION, asdict(stated) | {"training": training, "parts": _parts(checkpoint)})


def save_weights(checkpoint: Checkpoint, network: nn.Module, encoder: nn.Module | None = None) -> None:
    for part, module in ((ENCODER, encoder), (WEIGHTS, network)):
        if module:
            tensors = {key: w.half() if w.is_floating_point() else w for key, w in module.state_dict().items()}
            save_arrays(checkpoint, part, {key: w.cpu().contiguous().numpy() for key, w in tensors.items()})


def save_arrays(checkpoint: Checkpoint, part: str, arrays: dict[str, np.ndarray]) -> None:
    write_file(checkpoint.folder / part, save(arrays))


def save_pickled(path: Path, value: object) -> None:
    """Through memory, since on a full disk PyTorch's own writer hides the cause."""
    import torch

    torch.save(value, buffer := io.BytesIO())
    write_file(path, buffer.getvalue())


def read_resume(path: Path) -> Any:
    """What `save_pickled` wrote of a stopped run, or None."""
    import torch

    try:
        return torch.load(path, "cpu") if path.exists() else None
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged: remove it to train from the first epoch again.") from error


def _parts(checkpoint: Checkpoint) -> list[str]:
    return [part for part in PARTS if (checkpoint.folder / part).exists()]
