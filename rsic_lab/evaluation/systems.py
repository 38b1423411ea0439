"""What can be evaluated: a model with its settings, or a file of someone's captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.models.cores import in_parallel
from rsic_core.models.search import SearchOptions
from rsic_lab.datasets import CaptionSet, Sample, spread
from rsic_lab.datasets.captions import name_some
from rsic_lab.evaluation.predictions import Prediction, read_predictions
from rsic_lab.evaluation.results import read_references

OWN_WORDING = "own"
_PICTURES_TO_CHOOSE_BY = 16


@dataclass(frozen=True)
class Named:
    name: str
    hash: str | None = None  # a file of predictions has none


@dataclass(frozen=True)
class Settings:
    """A model's, as they were asked for."""

    detector: str | Path | None
    wording: str | None
    beam_size: int | None
    max_steps: int | None
    epsilon: float | None
    device: str | None = None


@dataclass(frozen=True)
class Model:
    captioner: Captioner
    search: SearchOptions

    @classmethod
    def open(cls, source: str | Path, settings: Settings, data: CaptionSet) -> Model:
        captioner = Captioner.load(source, settings.detector, settings.device)
        wording = own_wording(captioner, data) if settings.wording == OWN_WORDING else settings.wording
        search = captioner.options(
            wording, beam_size=settings.beam_size, max_steps=settings.max_steps, epsilon=settings.epsilon
        )
        return cls(captioner, search)

    @property
    def named(self) -> Named:
        return Named(**vars(self.captioner.model_source))

    @property
    def detector(self) -> Named | None:
        return Named(**vars(source)) if (source := self.captioner.detector_source) else None

    @property
    def wording(self) -> str | None:
        return self.search.wording


@dataclass(frozen=True)
class Predictions:
    path: Path
    by_sample: dict[Sample, Prediction]
    detector: None = None
    wording: None = None
    search: None = None

    @classmethod
    def open(cls, path: Path, data: CaptionSet) -> Predictions:
        return cls(path, read_predictions(path, [*data.absent, *data.uncaptioned, *data.samples]))

    @property
    def named(self) -> Named:
        return Named(self.path.name)

    def summary(self) -> str:
        said = self.by_sample.values()
        columns, sure = name_some(repr(one.column) for one in said), sum(one.confidence is not None for one in said)
        return f"{self.path.name}: {len(said):,} captions under {columns}, {sure:,} with a confidence"


type System = Model | Predictions


def distinct_names(systems: Sequence[System]) -> list[str]:
    """Two that have one name are told apart by the settings in which they differ."""
    names = [system.named.name for system in systems]
    if len(set(names)) == len(names):
        return names
    first, second = map(_settings, systems)
    own = (", ".join(one for one in mine if one not in theirs) for mine, theirs in ((first, second), (second, first)))
    return [f"{names[0]} ({differs or place})" for differs, place in zip(own, ("first", "second"), strict=True)]


def _settings(system: System) -> list[str]:
    if isinstance(system, Predictions):
        return [f"in {system.path.resolve().parent.name}"]
    search = system.search
    return [
        system.captioner.model_source.hash[:8],
        f"detector {system.detector.name if system.detector else 'none'}",
        f"wording {search.wording or 'none'}",
        f"beam {search.beam_size}",
        f"steps {search.max_steps}",
        f"epsilon {search.epsilon}",
    ]


def own_wording(captioner: Captioner, data: CaptionSet) -> str | None:
    """The one of this set's name, else the one, or none, in which the model finds its training captions likeliest."""
    wordings = [None, *captioner.config.wordings]
    if data.name in wordings:
        return data.name
    if len(wordings) == 1 or not data.has_references:
        return None

    def likelihoods(sample: Sample) -> Sequence[float]:
        try:
            seen = captioner.observe(sample.path)
        except InputError:
            return [0] * len(wordings)
        readings = (read_references(captioner, seen, sample.captions[:2], wording) for wording in wordings)
        return [sum(np.log(w.probability + 1e-30) for one in own for w in one.words if w.known) for own in readings]

    rows = list(in_parallel(likelihoods, spread(data.split("train"), _PICTURES_TO_CHOOSE_BY)))
    return wordings[int(np.sum(rows, 0).argmax())] if rows else None
