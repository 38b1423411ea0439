"""The models and detectors that a server offers. Visitors choose by labels, which hold no path."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.models.checkpoint import Checkpoint, bundled_models
from rsic_core.models.detector import BUNDLED, DOTA, locate_weights
from rsic_lab.blanks import load_captioner

_NONE = "none"
_HEAD_START = 3  # seconds


@dataclass(frozen=True)
class Registry:
    models: dict[str, str]  # the first of each is the default
    detectors: dict[str, str]
    loaded: dict[tuple[str, str], Captioner] = field(default_factory=dict)
    loading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, model: str, detector: str | None) -> Registry:
        """Each is loaded on its first use."""
        own = _NONE if detector is None else BUNDLED if detector == BUNDLED else locate_weights(detector).name
        return cls(
            _labelled(Checkpoint.open(model).name, model, bundled_models()),
            _labelled(own, detector or _NONE, [BUNDLED, DOTA, _NONE]),
        )

    def load_soon(self) -> None:
        """The default, unless a visitor asks first. Loading stalls other threads, so the first page goes before it."""

        def load() -> None:
            try:
                self.captioner()
            except InputError as error:  # the next question tries again
                logging.getLogger("rsic").error("%s", error)

        timer = threading.Timer(_HEAD_START, load)
        timer.daemon = True
        timer.start()

    def captioner(self, model: str | None = None, detector: str | None = None) -> Captioner:
        key = model, detector = model or next(iter(self.models)), detector or next(iter(self.detectors))
        if model not in self.models or detector not in self.detectors:
            raise InputError("Choose one of the models and detectors that are offered.")
        if key not in self.loaded:
            with self.loading:
                weights = self.detectors[detector]
                if key not in self.loaded:
                    self.loaded[key] = load_captioner(self.models[model], None if weights == _NONE else weights)
        return self.loaded[key]


def _labelled(label: str, chosen: str, others: Sequence[str]) -> dict[str, str]:
    if label in others and chosen != label:
        label += " (yours)"
    return {label: chosen} | {name: name for name in others}
