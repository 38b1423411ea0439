"""While a model is fine-tuned, the one that it started from shows it what to go on saying of the earlier pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch.nn import functional as F

from rsic_core.models.network import CaptionNetwork
from rsic_core.models.objects import CLASS
from rsic_core.text import UNKNOWN
from rsic_lab.training.batches import Batch, Lesson, Sampler
from rsic_lab.training.objective import Imitation
from rsic_lab.training.rehearsal import Rehearsal
from rsic_lab.training.validation import eager_graphs

_WORDED = 0.25  # of the pictures are shown with a wording
_BLEND = 0.6  # of the difference between two other pictures is added, or the few that are stored would be memorised
# The search prefers one fixed new sentence with an unlikely start to old ones that share their probability among
# many phrasings. So the old model's choices are sharpened, and a new word counts as likelier than it is.
_TEMPERATURE = 0.5
_HANDICAP = 4.5


@dataclass(frozen=True)
class Teacher:
    network: CaptionNetwork
    sampler: Sampler
    pictures: Rehearsal
    odds: np.ndarray  # of showing each
    new_sentences: Sequence[list[str]]

    def lesson(self, random: np.random.Generator) -> tuple[Batch, Imitation]:
        """Each picture is read with its old caption, and with a new one, which it must not come to be given."""
        count, features = self.sampler.recipe.batch_size, self.pictures.features
        chosen = random.choice(len(features), count, p=self.odds)
        one, other = features[random.integers(len(features), size=(2, count))].mean(2, keepdims=True)
        regions = np.zeros((count, len(self.network.config.object_labels) + 1, features.shape[1]), bool)
        shown = [self._shown(index, random) for index in chosen.tolist()]
        batch = self.sampler.batch(shown, features[chosen] + _BLEND * (one - other), regions, np.zeros(0))
        return batch, self._answer(batch)

    def _shown(self, index: int, random: np.random.Generator) -> Lesson:
        """At times with a box or all boxes gone."""
        table = self.pictures.tables[index].copy()
        if random.random() < self.sampler.recipe.object_dropout:
            table[:] = 0
        elif (count := np.count_nonzero(table[:, CLASS])) and random.random() < 0.5:
            table[random.integers(count)] = 0
        wording = int(random.integers(len(self._captions))) if random.random() < _WORDED else 0
        new = self.new_sentences[int(random.integers(len(self.new_sentences)))]
        return Lesson(wording, table, [self._captions[wording][index], new], {})

    @cached_property
    def _captions(self) -> list[list[list[str]]]:
        """Of each picture, by the wording's number."""
        graphs, wordings = eager_graphs(self.network), (None, *self.network.config.wordings)
        return [self.pictures.captions(graphs, self.sampler.vocabulary, wording) for wording in wordings]

    @torch.no_grad()
    def _answer(self, batch: Batch) -> Imitation:
        network, known = self.network.eval(), len(self.network.words.weight)
        words = batch.words[..., :-1].where(batch.words[..., :-1] < known, UNKNOWN)
        decoded = network.read(network.encode(batch.features, batch.table, batch.wording), words)
        probabilities = (network.decoder.predict(decoded.output) / _TEMPERATURE).softmax(-1)
        added = (0, len(self.sampler.vocabulary) - known)
        return Imitation(
            F.pad(probabilities, added), decoded.confidence, F.pad(torch.zeros(known), added, value=_HANDICAP)
        )
