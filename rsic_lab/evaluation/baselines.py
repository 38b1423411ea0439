"""What a score should be read against: retrieval, the references' own agreement, and leaks between splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from rsic_core.models.cores import in_parallel
from rsic_core.models.familiarity import gist
from rsic_core.models.features import FeatureExtractor
from rsic_core.storage import file_hash
from rsic_core.text import tokenize
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.intervals import Scored
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import ObservationCache

NEAR_DUPLICATE = 0.99  # cosine of the two pictures' mean features


def nearest_training(
    samples: Sequence[Sample], train: Sequence[Sample], encoder: FeatureExtractor, cider: Cider
) -> dict[str, Any]:
    """Score the first caption of the most similar training picture, and list those that are nearly the same picture."""
    cache = ObservationCache(encoder, None)

    def gist_of(sample: Sample) -> np.ndarray:
        cache.fill(sample.path, content := file_hash(sample.path))
        return gist(cache.features(content))

    known = np.stack(list(tqdm(in_parallel(gist_of, train), "training pictures", len(train), disable=None)))
    captions, duplicates = [], []
    for sample, own in zip(samples, in_parallel(gist_of, samples), strict=True):
        similarity = np.einsum("ps,s->p", known, own)
        nearest = train[similarity.argmax()]
        captions.append(nearest.captions[0])
        if similarity.max() >= NEAR_DUPLICATE:
            duplicates.append(
                {"picture": sample.name, "training_picture": nearest.name, "similarity": float(similarity.max())}
            )
    return {
        "scores": Scored(captions, [sample.captions for sample in samples], cider).scores(),
        "near_duplicates": duplicates,
    }


def one_reference(samples: Sequence[Sample], cider: Cider) -> dict[str, float] | None:
    """A seeded choice of one reference a picture, scored against its others."""
    random = np.random.default_rng(0)
    rest = [list(sample.captions) for sample in samples if len(sample.captions) > 1]
    chosen = [captions.pop(random.integers(len(captions))) for captions in rest]
    return Scored(chosen, rest, cider).scores() if rest else None


def copied_share(captions: Sequence[str], train: Sequence[Sample]) -> float:
    known = {tuple(tokenize(caption)) for sample in train for caption in sample.captions}
    return float(np.mean([tuple(tokenize(caption)) in known for caption in captions]))
