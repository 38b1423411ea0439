"""The models and detectors that a server offers. Visitors choose by labels, which hold no path."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.models.checkpoint import bundled_models
from rsic_core.models.detector import BUNDLED, DOTA

_NONE = "none"


@dataclass(frozen=True)
class Registry:
    models: dict[str, str]  # the first of each is the default
    detectors: dict[str, str]
    loaded: dict[tuple[str, str], Captioner]
    loading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def load(cls, model: str, detector: str | None) -> Registry:
        first = Captioner.load(model, detector)
        models = _labelled(first.model_source.name, model, bundled_models())
        own = first.detector.name if first.detector else _NONE
        detectors = _labelled(own, detector or _NONE, [BUNDLED, DOTA, _NONE])
        return cls(models, detectors, {(next(iter(models)), next(iter(detectors))): first})

    def captioner(self, model: str | None = None, detector: str | None = None) -> Captioner:
        key = model, detector = model or next(iter(self.models)), detector or next(iter(self.detectors))
        if model not in self.models or detector not in self.detectors:
            raise InputError("Choose one of the models and detectors that are offered.")
        if key not in self.loaded:
            with self.loading:
                weights = self.detectors[detector]
                if key not in self.loaded:
                    self.loaded[key] = Captioner.load(self.models[model], None if weights == _NONE else weights)
        return self.loaded[key]


def _labelled(label: str, chosen: str, others: Sequence[str]) -> dict[str, str]:
    if label in others and chosen != label:
        label += " (yours)"
    return {label: chosen} | {name: name for name in others}
