"""How well pictures and texts match, by a picture-text model (SigLIP) that shares no weights with any captioner."""

import io
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from rsic_core.errors import InputError
from rsic_core.files import read_json, write_file
from rsic_core.hashing import file_hash, key_of
from rsic_core.hub import hub_errors
from rsic_core.imagery import read_picture
from rsic_core.models.runtime import default_device
from rsic_core.paths import ASSETS, cache_folder
from rsic_core.progress import Progress

DEFAULT_MATCHER = "google/siglip-base-patch16-224"
CENTRE_FILE = ASSETS / "siglip" / "centre.safetensors"  # see `Centre`; benchmarks/fit.py writes it
POOR_FIT = 0.05  # few right captions fall below this, and most wrong ones
_FILES = _CONFIG, _TOKENIZER, _WEIGHTS = ("config.json", "tokenizer.json", "model.safetensors")
_TEXTS_AT_ONCE = 16
# Raise this when the reader or the resizing gives other pixels.
_VERSION = 1


@dataclass(frozen=True)
class Centre:
    """The mean embeddings of aerial pictures and of their captions: what all share, which says nothing of a match."""

    picture: np.ndarray
    text: np.ndarray
    logit_bias: np.ndarray  # one of the model's weights, by which it is known under any name

    @classmethod
    def of(cls, network: Any) -> Centre:
        """Zero for any model but the one that it was measured with."""
        stored, bias = cls(**load_file(CENTRE_FILE)), network.logit_bias.cpu().numpy()
        return stored if np.array_equal(stored.logit_bias, bias) else cls(np.zeros(1), np.zeros(1), bias)


@dataclass(frozen=True)
class Matcher:
    """Embeddings have unit length, so a dot product is their cosine. Any thread may call it."""

    name: str
    network: Any
    tokenizer: Any
    cache: Path  # of pictures' and captions' embeddings
    centre: Centre

    @classmethod
    def load(cls, name: str | None = None) -> Matcher:
        """A SigLIP model's Hub id or folder; by default RSIC_MATCHER, else Google's. The first use downloads it."""
        name = name or os.environ.get("RSIC_MATCHER") or DEFAULT_MATCHER
        folder = Path(name) if Path(name).is_dir() else _download(name)
        if absent := [file for file in _FILES if not (folder / file).is_file()]:
            raise InputError(f"{name} is not a SigLIP model: it has no {absent[0]}.")
        with Progress(f"Loading the picture-text model {name}"):
            network = _read_network(folder)
        # SigLIP was trained on texts that are filled up with end marks, and reads the last position.
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        tokenizer.enable_truncation(length := network.config.text_config.max_position_embeddings)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id("</s>"), pad_token="</s>")
        weights = (folder / _WEIGHTS).stat()
        identity = key_of(str(folder.resolve()), weights.st_size, weights.st_mtime_ns, _VERSION)
        return cls(name, network, tokenizer, cache_folder("matching", identity), Centre.of(network))

    def picture(self, path: Path) -> np.ndarray:
        """(size,). It is kept on disk by the file's content. A file that is unreadable or blank raises `InputError`."""
        try:
            content = file_hash(path)
        except OSError as error:
            raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error

        def embed() -> np.ndarray:
            side = self.network.config.vision_config.image_size
            pixels = read_picture(path).checked().resized(side, side).astype(np.float32) / 127.5 - 1
            return self._embed(self.network.vision_model, pixels.transpose(2, 0, 1)[None])[0]

        return self._kept(content, embed)

    def caption(self, text: str) -> np.ndarray:
        """(size,). It is kept on disk, since a captioner often repeats itself."""
        return self._kept(key_of(text), lambda: self.texts([text])[0])

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, size). Only the first 63 tokens of a text are read."""
        found: dict[str, np.ndarray] = {}
        for some in batched(dict.fromkeys(texts), _TEXTS_AT_ONCE, strict=False):
            tokens = np.array([encoding.ids for encoding in self.tokenizer.encode_batch(some)])
            found |= zip(some, self._embed(self.network.text_model, tokens), strict=True)
        size = self.network.config.vision_config.hidden_size
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), size)

    def fit(self, pictures: np.ndarray, captions: Sequence[str]) -> np.ndarray:
        """(captions,). How well each caption matches the picture whose embedding is in its row, from -1 to 1."""
        texts = np.reshape(list(map(self.caption, captions)), np.shape(pictures))
        seen, said = pictures - self.centre.picture, texts - self.centre.text
        return (seen * said).sum(1) / np.linalg.norm(seen, axis=1) / np.linalg.norm(said, axis=1)

    def _kept(self, key: str, embed: Callable[[], np.ndarray]) -> np.ndarray:
        with suppress(OSError, ValueError, EOFError):
            return np.load(self.cache / f"{key}.npy")
        np.save(buffer := io.BytesIO(), embedding := embed())
        write_file(self.cache / f"{key}.npy", buffer.getvalue())
        return embedding

    def _embed(self, tower: Any, inputs: np.ndarray) -> np.ndarray:
        import torch

        pooled = tower(torch.from_numpy(inputs).to(self.network.device)).pooler_output
        return torch.nn.functional.normalize(pooled.float(), dim=1).cpu().numpy()


def _read_network(folder: Path) -> Any:
    from transformers import SiglipModel

    if read_json(folder / _CONFIG).get("model_type") != "siglip":
        raise InputError(f"{folder} holds no SigLIP model.")
    logging.getLogger("transformers.configuration_utils").setLevel(logging.ERROR)  # it warns of its own unused defaults
    try:
        # Kernels are code that transformers would fetch from the Hub.
        network = SiglipModel.from_pretrained(folder, use_kernels=False)
    except (SafetensorError, OSError, RuntimeError) as error:
        raise InputError(f"{folder / _WEIGHTS} cannot be read: {error}") from error
    return network.requires_grad_(False).to(default_device().replace("onnx", "cpu"))


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    class Download(Progress):
        def __init__(self, **options: int) -> None:
            super().__init__(f"Downloading the picture-text model {name}", **options)

    with hub_errors(f"The picture-text model {name} could not be downloaded"):
        first = Path(hf_hub_download(name, _CONFIG, tqdm_class=Download))
        for file in (_TOKENIZER, _WEIGHTS):  # a snapshot's folder is named for its commit
            hf_hub_download(name, file, revision=first.parent.name, tqdm_class=Download)
    return first.parent
