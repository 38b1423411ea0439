"""What a score should be read against: retrieval, the references' own agreement, and leaks between splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.hashing import file_hash
from rsic_core.imagery import read_picture
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import in_parallel
from rsic_core.models.familiarity import mean_feature
from rsic_core.models.features import load_extractor
from rsic_core.models.runtime import default_device
from rsic_core.text import tokenize
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.intervals import Scored
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import FeatureCache

NEAR_DUPLICATE = 0.99  # cosine of the two pictures' mean features


@dataclass(frozen=True)
class Twin:
    picture: str
    training_picture: str
    similarity: float


@dataclass(frozen=True)
class Retrieval:
    scores: dict[str, float]
    near_duplicates: list[Twin]


@dataclass(frozen=True)
class Baselines:
    one_reference: dict[str, float] | None
    model_on_the_same_references: dict[str, float] | None = None  # which is what `one_reference` can be compared with
    copied_from_training: float | None = None
    nearest_training: Retrieval | None = None


def baselines(
    samples: Sequence[Sample], captions: Sequence[str], train: Sequence[Sample], cider: Cider, retrieval: bool
) -> Baselines:
    random, people, model, rest = np.random.default_rng(0), [], [], []
    for sample, caption in zip(samples, captions, strict=True):
        if len(others := list(sample.captions)) > 1:  # a seeded choice of one, against the others
            people.append(others.pop(random.integers(len(others))))
            model.append(caption)
            rest.append(others)
    return Baselines(
        Scored.of(people, rest, cider).scores() if rest else None,
        Scored.of(model, rest, cider).scores() if rest else None,
        copied_share(captions, train) if train else None,
        nearest_training(samples, train, cider) if train and retrieval else None,
    )


def nearest_training(samples: Sequence[Sample], train: Sequence[Sample], cider: Cider) -> Retrieval | None:
    """Score the first caption of the most similar training picture, and list those that are nearly the same picture."""
    cache = FeatureCache.open(load_extractor(ModelConfig(), None, default_device()), None)  # the same for all models

    def mean_of(sample: Sample) -> np.ndarray | None:
        try:
            cache.fill(content := file_hash(sample.path), partial(read_picture, sample.path))
        except InputError:
            return None
        return mean_feature(cache.features(content))

    means = tqdm(in_parallel(mean_of, train), "training pictures", len(train), disable=None)
    if not (known := {sample: mean for sample, mean in zip(train, means, strict=True) if mean is not None}):
        return None
    train, table = list(known), np.stack(list(known.values()))
    captions, twins = [], []
    for sample, own in zip(samples, in_parallel(mean_of, samples), strict=True):
        similarity = np.zeros(1) if own is None else np.einsum("ps,s->p", table, own)
        nearest = train[similarity.argmax()]
        captions.append(nearest.captions[0])
        if similarity.max() >= NEAR_DUPLICATE:
            twins.append(Twin(sample.name, nearest.name, float(similarity.max())))
    return Retrieval(Scored.of(captions, [sample.captions for sample in samples], cider).scores(), twins)


def copied_share(captions: Sequence[str], train: Sequence[Sample]) -> float:
    known = {tuple(tokenize(caption)) for sample in train for caption in sample.captions}
    return float(np.mean([tuple(tokenize(caption)) in known for caption in captions]))
