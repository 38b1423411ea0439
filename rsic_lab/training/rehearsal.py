"""What keeps a fine-tune from forgetting: a few cells and the boxes of some earlier training pictures.

They are stored with a model, without captions. While a new model learns, the old one captions them for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsic_core.models.checkpoint import REHEARSAL, Checkpoint
from rsic_core.models.objects import CLASS, object_table
from rsic_core.models.search import NetworkGraphs, SearchOptions, beam_search
from rsic_core.text import Vocabulary
from rsic_lab.checkpoints import save_arrays
from rsic_lab.datasets import spread
from rsic_lab.scene_names import names_scene
from rsic_lab.training.batches import Batch, Lesson, Sampler, sample_cells
from rsic_lab.training.examples import Example

PICTURES = 360
_CELLS = 9
_LEVELS = 127
_LEAST_ALIKE = 0.5  # new pictures of many kinds are far from each other, and must not push everything out


@dataclass(frozen=True)
class Rehearsal:
    features: np.ndarray  # (pictures, cells, feature_size)
    tables: np.ndarray  # (pictures, slots, COLUMNS)
    scenes: np.ndarray  # (pictures,) of text, empty where the set gave none

    @classmethod
    def of(cls, examples: Sequence[Example], sampler: Sampler) -> Rehearsal:
        cache, config, random = sampler.cache, sampler.config, np.random.default_rng(0)
        keys = [example.views[0].key for example in examples]
        return cls(
            np.stack(
                [cache.features(key, sample_cells(config.grid, _CELLS, random)) for key in keys], dtype=np.float32
            ),
            np.stack([object_table(*cache.objects(key), config)[0] for key in keys]),
            np.array([example.scene for example in examples]),
        )

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> Rehearsal | None:
        if not (stored := checkpoint.arrays(REHEARSAL)):
            return None
        scenes = np.array([bytes(row).rstrip(b"\0").decode() for row in stored["scenes"]])
        return cls(stored["levels"] * stored["scale"], stored["tables"].astype(np.float32), scenes)

    def save(self, checkpoint: Checkpoint) -> None:
        scale = np.abs(self.features).max((0, 1)).clip(1e-6) / _LEVELS
        stored = {
            "levels": (self.features / scale).round().astype(np.int8),
            "scale": scale,
            "tables": self.tables.astype(np.float16),
            "scenes": np.strings.encode(self.scenes).view(np.uint8).reshape(len(self), -1),
        }
        save_arrays(checkpoint, REHEARSAL, stored)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, chosen: np.ndarray) -> Rehearsal:
        return Rehearsal(self.features[chosen], self.tables[chosen], self.scenes[chosen])

    def joined(self, other: Rehearsal) -> Rehearsal:
        both = Rehearsal(
            *(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )
        return both[np.array(spread(range(len(both)), PICTURES))]

    def unlike(self, new: Rehearsal) -> Rehearsal:
        """Without those that lie as near to a new picture as the new ones do to each other."""
        means = np.concatenate([new.features, self.features]).mean(1)
        means = (means - means.mean(0)) / means.std(0).clip(1e-6)
        means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1e-6)
        similarity = means @ means[: len(new)].T
        np.fill_diagonal(similarity, -1)
        among_new, to_new = np.split(similarity.max(1), [len(new)])
        return self[to_new < max(np.percentile(among_new, 10), _LEAST_ALIKE)]

    def captions(self, graphs: NetworkGraphs, vocabulary: Vocabulary, wording: str | None = None) -> list[list[str]]:
        found = beam_search(graphs, self.features, self.tables, SearchOptions.of(graphs.config, wording))
        return [[vocabulary.words[word] for word in one.words] for one in found]

    def scenes_named(self, graphs: NetworkGraphs, vocabulary: Vocabulary) -> float | None:
        if not len(known := self[self.scenes != ""]):
            return None
        pairs = zip(known.captions(graphs, vocabulary), known.scenes.tolist(), strict=True)
        return float(np.mean([names_scene(" ".join(words), scene) for words, scene in pairs]))

    def batch(self, teacher: NetworkGraphs, sampler: Sampler, random: np.random.Generator) -> Batch:
        """Some of the pictures, at times with a box or all boxes gone, and what the old model says of them."""
        config, some = teacher.config, self[random.integers(len(self), size=sampler.recipe.batch_size)]
        for table in some.tables:
            if random.random() < sampler.recipe.object_dropout:
                table[:] = 0
            elif (count := np.count_nonzero(table[:, CLASS])) and random.random() < 0.5:
                table[random.integers(count)] = 0
        wording = config.wordings[random.integers(len(config.wordings))] if config.wordings else None
        wording = wording if random.random() < 0.4 else None
        regions = np.zeros((len(some), len(config.object_labels) + 1, some.features.shape[1]), bool)
        shown = [
            Lesson(config.wording_number(wording), table, [words], {})
            for table, words in zip(some.tables, some.captions(teacher, sampler.vocabulary, wording), strict=True)
        ]
        return sampler.batch(shown, some.features, regions, np.zeros(0))
