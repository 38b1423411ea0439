"""The training loss: eq. 25, and the terms that make attention and confidence mean something."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.models.decoders import Thought
from rsic_core.models.encoder import Encoder
from rsic_core.models.network import CaptionNetwork
from rsic_core.models.objects import CLASS
from rsic_core.text import OBJECT_OF_NOUN, PAD, Vocabulary
from rsic_lab.training.batches import Batch
from rsic_lab.training.precision import mixed_precision
from rsic_lab.training.presets import Recipe


class Objective(nn.Module):
    word_classes: Tensor

    def __init__(
        self, network: CaptionNetwork, encoder: Encoder | None, vocabulary: Vocabulary, recipe: Recipe
    ) -> None:
        super().__init__()
        self.network, self.encoder, self.recipe = network, encoder, recipe
        numbers = {label: number for number, label in enumerate(network.config.object_labels, 1)}
        classes = [numbers.get(OBJECT_OF_NOUN.get(word, word), 0) for word in vocabulary.words]
        self.register_buffer("word_classes", torch.tensor(classes), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        with mixed_precision(batch.words.device):
            return self._loss(batch)

    def _loss(self, batch: Batch) -> Tensor:
        recipe, network = self.recipe, self.network
        features = self.encoder.eval()(batch.inputs) if self.encoder else batch.inputs.float()
        real = batch.words[..., 1:] != PAD
        thought = network.read(network.remember(features, batch.table), batch.words[..., :-1])
        thought = Thought(*(field[real] for field in thought))  # each (words, ...)
        targets = batch.words[..., 1:][real]
        loss = F.cross_entropy(network.decoder.predict(thought.output), targets)
        if recipe.ponder_loss:
            loss = loss + recipe.ponder_loss * ponder_cost(thought).mean()  # eq. 25
        if network.config.decoder == "rethinking" and network.config.confidence == "calibrated":
            loss = loss + self._step_losses(thought, targets)
        if recipe.grounding_loss:
            loss = loss + recipe.grounding_loss * self._grounding(thought, targets, real.nonzero()[:, 0], batch)
        return loss

    def _step_losses(self, thought: Thought, targets: Tensor) -> Tensor:
        """Each step guesses the word, and its confidence predicts the probability that it gives the true one."""
        taken = thought.taken[:, 1:]
        word, step = taken.nonzero().T
        surprise = F.cross_entropy(
            self.network.decoder.predict(thought.step_outputs[word, step]), targets[word], reduction="none"
        )
        with torch.autocast(targets.device.type, enabled=False):  # CUDA's autocast refuses this loss
            calibration = F.binary_cross_entropy(thought.confidence[word, step + 1], (-surprise.detach()).exp())
        return self.recipe.step_loss * (surprise / taken.sum(1)[word]).sum() / len(targets) + calibration

    def _grounding(self, thought: Thought, targets: Tensor, pictures: Tensor, batch: Batch) -> Tensor:
        """A noun should look inside its class's boxes, and at their tokens as much as at the grid."""
        classes = self.word_classes[targets]
        inside = batch.regions[pictures, classes]  # (words, cells)
        named = inside.any(1)
        attention = (thought.weights[:, 1:, None] * thought.maps).sum(1)[named] + 1e-8
        on_cells, on_objects = attention.tensor_split([inside.shape[1]], 1)
        share = (on_cells * inside[named]).sum(1)
        if self.network.config.objects == "tokens":
            tokens = batch.table[pictures[named], :, CLASS] == classes[named, None]
            share = torch.where(tokens.any(1), (share * (on_objects * tokens).sum(1) + 1e-16).sqrt(), share)
        return -share.log().sum() / len(targets)


def ponder_cost(thought: Thought) -> Tensor:
    """Eq. 24 without its factor. N(t) has no gradient."""
    order = torch.arange(1, thought.taken.shape[-1] + 1, device=thought.taken.device)
    return thought.taken.sum(-1) - 1 + (thought.taken * order * (1 - thought.confidence)).sum(-1)
