"""What can be evaluated: a model with its settings, or a file of someone's captions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.models.cores import in_parallel
from rsic_core.records import Observation
from rsic_lab.datasets import CaptionSet, Sample, spread
from rsic_lab.evaluation.metrics import Named
from rsic_lab.evaluation.predictions import Prediction, is_predictions, read_predictions
from rsic_lab.evaluation.results import read_references

OWN_WORDING = "own"
_PICTURES_TO_CHOOSE_BY = 16


@dataclass(frozen=True)
class Model:
    captioner: Captioner
    wording: str | None
    search: Mapping[str, Any]  # settings of `explain`

    def explain(self, picture: Path | Observation, plainly: bool = False) -> Explanation:
        return self.captioner.explain(picture, wording=None if plainly else self.wording, **self.search)

    @property
    def named(self) -> Named:
        return Named(**vars(self.captioner.model_source))

    @property
    def detector(self) -> Named | None:
        return Named(**vars(source)) if (source := self.captioner.detector_source) else None

    def caption(self, sample: Sample) -> str:
        return self.explain(sample.path).caption


@dataclass(frozen=True)
class Predictions:
    named: Named
    by_sample: dict[Sample, Prediction]
    detector: None = None
    wording: None = None

    def caption(self, sample: Sample) -> str:
        return self.by_sample[sample].caption


def open_system(
    source: str, data: CaptionSet, detector: str | None, wording: str | None, device: str | None = None, **search: Any
) -> Model | Predictions:
    if is_predictions(source):
        return Predictions(Named(Path(source).name), read_predictions(Path(source), [*data.samples, *data.uncaptioned]))
    captioner = Captioner.load(source, detector, device)
    wording = own_wording(captioner, data) if wording == OWN_WORDING else wording
    captioner.options(wording, **search)  # refuses a wrong setting before any picture is blamed for it
    return Model(captioner, wording, search)


def own_wording(captioner: Captioner, data: CaptionSet) -> str | None:
    """The one of this set's name, else the one, or none, in which the model finds its training captions likeliest."""
    wordings = [None, *captioner.config.wordings]
    if data.name in wordings or len(wordings) == 1:
        return data.name if data.name in wordings else None

    def likelihoods(sample: Sample) -> Sequence[float]:
        try:
            seen = captioner.observe(sample.path)
        except InputError:
            return [0] * len(wordings)
        readings = (read_references(captioner, seen, sample.captions[:2], wording) for wording in wordings)
        return [sum(np.log(w.probability + 1e-30) for one in own for w in one.words if w.known) for own in readings]

    rows = list(in_parallel(likelihoods, spread(data.split("train"), _PICTURES_TO_CHOOSE_BY)))
    return wordings[int(np.sum(rows, 0).argmax())] if rows else None
