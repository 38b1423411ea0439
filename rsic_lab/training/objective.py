"""The training loss: eq. 25, and the terms that make attention and confidence mean something."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.attention import Memory
from rsic_core.models.decoders import DecoderOutput
from rsic_core.models.encoder import Encoder
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.objects import CLASS
from rsic_core.text import PAD
from rsic_lab.training.batches import Batch
from rsic_lab.training.presets import Recipe
from rsic_lab.training.processor import mixed_precision

_TINY = 1e-8


class Imitation(NamedTuple):
    """What another model made of a batch, word by word."""

    probabilities: Tensor  # (pictures, captions, length, vocabulary)
    confidence: Tensor  # (pictures, captions, length, M + 1)
    handicap: Tensor  # (vocabulary,), added to the learner's logits


class Objective(nn.Module):
    def __init__(self, network: CaptionNetwork, encoder: Encoder | None, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.encoder, self.recipe = network, encoder, recipe

    def forward(self, batch: Batch, imitated: Imitation | None = None) -> Tensor:
        with mixed_precision(batch.words.device):
            if imitated:
                return self._difference(batch, imitated)
            return torch.stack(list(self.terms(batch).values())).sum()

    def encode(self, batch: Batch) -> Memory:
        features = batch.features.to(self.network.words.weight.dtype)
        if self.encoder and len(batch.pixels):
            features = self.encoder.eval()(batch.pixels)
        return self.network.encode(features, batch.table, batch.wording)

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        """Each is weighted, and a mean over the batch's words."""
        recipe, network = self.recipe, self.network
        real = (batch.words[..., 1:] != PAD).nonzero(as_tuple=True)
        decoded = network.read(self.encode(batch), batch.words[..., :-1])
        decoded = DecoderOutput(*(field[real] for field in decoded))  # each (words, ...)
        targets, pictures, cells = batch.words[..., 1:][real], real[0], batch.features.shape[1]
        terms = {"word": F.cross_entropy(network.decoder.predict(decoded.output), targets)}
        if recipe.ponder_loss:
            terms["ponder"] = recipe.ponder_loss * ponder_cost(decoded).mean()  # eq. 25
        if network.config.calibrated:
            terms |= self._step_terms(decoded, targets)
        if recipe.entropy_loss:
            excess = (look_entropy(decoded.maps[..., :cells], network.config.grid) - recipe.entropy_cap).relu()
            terms["entropy"] = recipe.entropy_loss * (excess[:, 0] + (excess * decoded.weights[:, 1:]).sum(1)).mean()
        if recipe.grounding_loss:
            nouns, numbers = batch.nouns[..., 1:][real], batch.numbers[..., 1:][real]
            missed = pointing_cost(decoded, batch.regions[pictures, nouns])
            if network.config.objects == "tokens":
                counted = (batch.table[pictures, :, CLASS] == numbers[:, None]) & (numbers[:, None] > 0)
                missed = missed + counting_cost(decoded, counted, network.config.glances)
            terms["grounding"] = recipe.grounding_loss * missed / len(targets)
        return terms

    def _difference(self, batch: Batch, imitated: Imitation) -> Tensor:
        real = batch.words[..., 1:] != PAD
        decoded = self.network.read(self.encode(batch), batch.words[..., :-1])
        logits = self.network.decoder.predict(decoded.output[real]) + imitated.handicap
        confidence = F.mse_loss(decoded.confidence[real], imitated.confidence[real])
        return F.cross_entropy(logits, imitated.probabilities[real]) + confidence

    def _step_terms(self, decoded: DecoderOutput, targets: Tensor) -> dict[str, Tensor]:
        """Each step guesses the word, and its confidence predicts the probability that it gives the true one."""
        taken = decoded.taken[:, 1:]
        word, step = taken.nonzero().T
        guesses = self.network.decoder.predict(decoded.step_outputs[word, step])
        surprise = F.cross_entropy(guesses, targets[word], reduction="none")
        with torch.autocast(targets.device.type, enabled=False):  # CUDA's autocast refuses this loss
            calibration = F.binary_cross_entropy(decoded.confidence[word, step + 1], (-surprise.detach()).exp())
        steps = self.recipe.step_loss * (surprise / taken.sum(1)[word]).sum() / len(targets)
        return {"steps": steps, "confidence": calibration}


def ponder_cost(decoded: DecoderOutput) -> Tensor:
    """Eq. 24 without its factor. N(t) has no gradient."""
    order = torch.arange(1, decoded.taken.shape[-1] + 1, device=decoded.taken.device)
    return decoded.taken.sum(-1) - 1 + (decoded.taken * order * (1 - decoded.confidence)).sum(-1)


def look_entropy(maps: Tensor, grid: int) -> Tensor:
    """1 is flat. Each of a sample of cells stands for an equal part of the grid."""
    shares = (maps + _TINY) / (maps + _TINY).sum(-1, keepdim=True)
    return (math.log(grid**2 / maps.shape[-1]) - (shares * shares.log()).sum(-1)) / math.log(max(2, grid**2))


def pointing_cost(decoded: DecoderOutput, inside: Tensor) -> Tensor:
    """A noun's map should lie in its class's boxes. `inside` is (words, cells)."""
    named = inside.any(1)
    heat = (decoded.weights[named, 1:, None] * decoded.maps[named, :, : inside.shape[1]]).sum(1) + _TINY
    return -((heat * inside[named]).sum(1) / heat.sum(1)).log().sum()


def counting_cost(decoded: DecoderOutput, counted: Tensor, glances: bool) -> Tensor:
    """A number's first full look should go to the boxes that it counts. `counted` is (words, slots)."""
    numbers, look = counted.any(1), min(int(glances), decoded.maps.shape[1] - 1)
    on_boxes = decoded.maps[numbers, look, decoded.maps.shape[2] - counted.shape[1] :]
    return -((on_boxes * counted[numbers]).sum(1) + _TINY).log().sum()
