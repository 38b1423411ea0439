"""Adapts a pretrained encoder to overhead pictures, by a low-rank change that is small enough to ship.

The cells learn to tell their picture's scene and words, while staying near what the frozen encoder makes of them.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.files import write_file, write_json
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import ENCODER, TRAINED_ON
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import in_parallel
from rsic_core.models.encoder import Encoder, load_encoder
from rsic_core.models.runtime import default_device
from rsic_core.text import tokenize
from rsic_lab.checkpoints import HASH_LENGTH, RESUME, read_resume, save_pickled
from rsic_lab.datasets import Sample, load_captions, spread
from rsic_lab.output_folder import claimed
from rsic_lab.training.augmentation import augmented, pasted
from rsic_lab.training.plan import RunOptions, named_sets, training_samples
from rsic_lab.training.presets import PRESETS, AdapterRecipe, apply_settings
from rsic_lab.training.processor import mixed_precision, on_gpu

_SIDE = 256  # of a picture as it is held in memory
_MOST_PICTURES = 10_000  # of a set
_MOST_WORDS = 500
_ANCHORED = 0.2  # of a batch is also shown to the frozen encoder


class Pictures(NamedTuple):
    pixels: Tensor  # (pictures, side, side, 3) uint8
    words: Tensor  # (pictures, words), the share of its captions that hold each
    scenes: Tensor  # (pictures, scenes), 1 for its own
    rivals: Tensor  # (pictures, scenes), true for those of its own set, since sets name one scene differently
    odds: Tensor  # (pictures,) of being drawn


class Adapted(nn.Module):
    """A frozen linear layer, and a low-rank change to it that starts at nothing."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        change = F.linear(x, self.down).flatten(0, -2)
        return torch.addmm(self.layer(x).flatten(0, -2), change, self.up.T).unflatten(0, x.shape[:-1])


class CellSample(nn.Module):
    """Lets only some cells into the transformer, which makes a step that much cheaper."""

    cells: Tensor

    def __init__(self, prefix_tokens: int) -> None:
        super().__init__()
        self.prefix_tokens = prefix_tokens

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([tokens[:, : self.prefix_tokens], tokens[:, self.prefix_tokens + self.cells]], 1)


class Adaptation(nn.Module):
    """The loss of an encoder with `Adapted` layers. The heads serve training alone."""

    def __init__(self, encoder: Encoder, frozen: Encoder, pictures: Pictures, recipe: AdapterRecipe) -> None:
        super().__init__()
        self.encoder, self.frozen, self.recipe, size = encoder, frozen, recipe, encoder.network.num_features
        self.sample = encoder.network.patch_drop = CellSample(encoder.network.num_prefix_tokens)
        frozen.network.patch_drop = self.sample
        self.words, self.scenes = (nn.Linear(size, targets.shape[1]) for targets in (pictures.words, pictures.scenes))
        self.words.bias.data = pictures.words.mean(0).logit(1e-4).cpu()

    def forward(self, batch: Pictures) -> Tensor:
        """Each picture shows a part of the one before it, so that a cell has to speak for its own place."""
        pixels, foreign = pasted(batch.pixels)
        grid, anchored = self.encoder.network.patch_embed.grid_size, max(1, round(len(pixels) * _ANCHORED))
        self.sample.cells = torch.randperm(math.prod(grid), device=pixels.device)[: self.recipe.cells or None]
        with mixed_precision(pixels.device):
            cells, wanted = self.encoder(pixels).float(), self.frozen(pixels[:anchored]).float()
        foreign = F.adaptive_avg_pool2d(foreign, grid).flatten(1)[:, self.sample.cells]
        loss = self.recipe.anchor_loss * (1 - F.cosine_similarity(cells[:anchored], wanted, -1)).mean()
        for shift, region in enumerate([1 - foreign, foreign]):
            words, scenes, rivals = (targets.roll(shift, 0) for targets in batch[1:4])
            mean = (cells * region[..., None]).sum(1) / region.sum(1, keepdim=True).clamp(1e-6)
            missed = F.binary_cross_entropy_with_logits(self.words(mean), words, reduction="none").sum(1) / 20
            missed = missed - (scenes * self.scenes(mean).masked_fill(~rivals, -1e4).log_softmax(1)).sum(1)
            loss = loss + (missed * region.mean(1)).mean()
        return loss

    def changes(self) -> dict[str, Tensor]:
        """As `load_encoder` reads them."""
        return {name: w.detach().half().cpu() for name, w in self.encoder.named_parameters() if w.requires_grad}


def train_adapter(options: RunOptions) -> Path:
    """Train, or resume, and return the folder, which a captioner's training takes as its `adapter`."""
    config, recipe = apply_settings(PRESETS["default"][0], AdapterRecipe(), options.settings)
    if not config.transformer:
        raise InputError(f"{config.encoder} is not a vision transformer, and only those can be adapted.")
    sets = named_sets([load_captions(location) for location in options.data])
    contents = {s: file_hash(s.path) for captions in sets.values() for s in captions.split("train")}
    remarks = [captions.summary() for captions in sets.values()]
    chosen = [
        spread(own, _MOST_PICTURES) for own in training_samples(sets, contents, options.leave_out, remarks).values()
    ]
    print("\n".join(remarks))
    content = key_of([[(contents[s], s.scene, s.captions) for s in samples] for samples in chosen])
    with claimed(options.out, run={"content": content} | asdict(config) | asdict(recipe)):
        if not (options.out / ENCODER).exists():
            device = default_device() if on_gpu() else "cpu"
            pictures = Pictures(*(field.to(device) for field in _pictures(chosen)))
            model = _adaptation(config, recipe, pictures).to(device)
            _Fit(model, pictures, recipe, config.image_size).run(options.out / RESUME)
            write_json(options.out / TRAINED_ON, sorted({contents[s][:HASH_LENGTH] for own in chosen for s in own}))
            write_file(options.out / ENCODER, save(model.changes()))
        (options.out / RESUME).unlink(missing_ok=True)
    return options.out


def _pictures(sets: Sequence[Sequence[Sample]]) -> Pictures:
    samples = [sample for own in sets for sample in own]
    said = [Counter(word for caption in s.captions for word in set(tokenize(caption))) for s in samples]
    words = [word for word, _ in Counter(word for counts in said for word in sorted(counts)).most_common(_MOST_WORDS)]
    scenes = [["".join(tokenize(sample.scene)) for sample in own] for own in sets]
    names = np.array(sorted({scene for own in scenes for scene in own}))
    shown = [(np.array(own)[:, None] == names) & (names != "") for own in scenes]
    pixels = in_parallel(lambda sample: read_picture(sample.path).resized(_SIDE, _SIDE), samples)
    return Pictures(
        torch.from_numpy(np.stack(list(tqdm(pixels, "pictures", len(samples), disable=None)))),
        torch.tensor([[counts[w] / len(s.captions) for w in words] for s, counts in zip(samples, said, strict=True)]),
        torch.from_numpy(np.concatenate(shown)).float(),
        torch.from_numpy(np.concatenate([np.broadcast_to(own.any(0), own.shape) for own in shown])),
        torch.tensor([len(own) ** -0.5 for own in sets for _ in own]),
    )


def _adaptation(config: ModelConfig, recipe: AdapterRecipe, pictures: Pictures) -> Adaptation:
    """The blocks that a glance reads stay as they are."""
    encoder, frozen = (load_encoder(replace(config, early_depth=0)).requires_grad_(False) for _ in range(2))
    torch.manual_seed(recipe.seed)
    for block in encoder.network.blocks[config.early_depth :]:
        for name, layer in list(block.named_modules()):
            if isinstance(layer, nn.Linear):
                block.set_submodule(name, Adapted(layer, recipe.rank))
    return Adaptation(encoder, frozen, pictures, recipe).eval()


@dataclass(frozen=True)
class _Fit:
    model: Adaptation
    pictures: Pictures
    recipe: AdapterRecipe
    image_size: int

    def run(self, resume: Path) -> None:
        recipe, learnt = self.recipe, {name: w for name, w in self.model.named_parameters() if w.requires_grad}
        optimizer, done = torch.optim.AdamW(learnt.values(), weight_decay=0.05, fused=True), 0
        if stored := read_resume(resume):
            self.model.load_state_dict(stored["weights"], strict=False)
            optimizer.load_state_dict(stored["optimizer"])
            print(f"Resuming after epoch {(done := stored['epochs'])}.")
        for epoch in range(done, recipe.epochs):
            print(f"Epoch {epoch + 1}/{recipe.epochs}: loss {self._epoch(epoch, optimizer):.3f}", flush=True)
            save_pickled(resume, {"weights": learnt, "optimizer": optimizer.state_dict(), "epochs": epoch + 1})

    def _epoch(self, epoch: int, optimizer: torch.optim.Optimizer) -> float:
        recipe, pictures, losses = self.recipe, self.pictures, []
        torch.manual_seed(int(np.random.default_rng([recipe.seed, epoch]).integers(1 << 62)))
        count = math.ceil(len(pictures.odds) / recipe.batch_size)
        for step in tqdm(range(epoch * count, (epoch + 1) * count), f"epoch {epoch + 1}", leave=False, disable=None):
            done = (step + 1) / (count * recipe.epochs + 1)
            optimizer.param_groups[0]["lr"] = (
                recipe.learning_rate * min(1, 20 * done) * (1 + math.cos(math.pi * done)) / 2
            )
            drawn = torch.multinomial(pictures.odds, recipe.batch_size, replacement=True)
            batch = Pictures(*(field[drawn] for field in pictures))
            loss = self.model(batch._replace(pixels=augmented(batch.pixels, self.image_size)))
            loss.backward()
            nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        if not math.isfinite(mean := float(torch.stack(losses).mean())):
            raise InputError(f"Training diverged in epoch {epoch + 1}: lower learning_rate.")
        return mean
