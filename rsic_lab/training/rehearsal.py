"""What keeps a fine-tune from forgetting: a few cells and the boxes of some earlier training pictures.

They are stored with a model, without captions, which the `Teacher` writes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsic_core.models.checkpoint import REHEARSAL, Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.familiarity import mean_feature
from rsic_core.models.objects import object_table
from rsic_core.models.search import NetworkGraphs, SearchOptions, beam_search
from rsic_core.text import Vocabulary
from rsic_lab.checkpoints import save_arrays
from rsic_lab.datasets import spread
from rsic_lab.scene_names import names_scene
from rsic_lab.training.batches import Sampler, sample_cells
from rsic_lab.training.examples import Example
from rsic_lab.training.familiarity import scene_size

PICTURES = 360
_CELLS = 9
_LEVELS = 127
_MARGIN = 0.04  # of cosine similarity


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

    def unlike(self, new: Rehearsal, config: ModelConfig) -> Rehearsal:
        """Without the scenes that several new pictures are of, and that lie about as near to those as to any others."""
        to_old, to_new = self._similarity(self, config), self._similarity(new, config)
        np.fill_diagonal(to_old, -1)
        lead, nearest = to_old.max(1) - to_new.max(1), self.scenes[to_new.argmax(0)]
        kept = lead > _MARGIN
        for scene in set(self.scenes) - {""}:
            own, several = self.scenes == scene, np.count_nonzero(nearest == scene) >= min(7, len(new) / 8)
            kept[own] = not several or lead[own].mean() > _MARGIN
        return self[kept]

    def odds_beside(self, new: Rehearsal, config: ModelConfig) -> np.ndarray:
        """Of rehearsing each picture: highest for those that new pictures could be taken for."""
        ranks = (-self._similarity(new, config)).argsort(0).argsort(0)
        odds = (1 / (ranks + 3)).sum(1)
        return odds / odds.sum()

    def _similarity(self, other: Rehearsal, config: ModelConfig) -> np.ndarray:
        own, others = (each.features[..., : scene_size(config)] for each in (self, other))
        means = own.mean(1)
        point = partial(mean_feature, centre=means.mean(0), spread=means.std(0).clip(1e-6))
        return np.stack(list(map(point, own))) @ np.stack(list(map(point, others))).T

    def captions(self, graphs: NetworkGraphs, vocabulary: Vocabulary, wording: str | None = None) -> list[list[str]]:
        found = beam_search(graphs, self.features, self.tables, SearchOptions.of(graphs.config, wording))
        return [[vocabulary.words[word] for word in one.words] for one in found]

    def scenes_named(self, graphs: NetworkGraphs, vocabulary: Vocabulary) -> float | None:
        if not len(known := self[self.scenes != ""]):
            return None
        pairs = zip(known.captions(graphs, vocabulary), known.scenes.tolist(), strict=True)
        return float(np.mean([names_scene(" ".join(words), scene) for words, scene in pairs]))
