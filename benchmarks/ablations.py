"""Trains the papers' ablations in short equal runs on UCM, and compares them picture by picture on its val split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsic_core import Captioner
from rsic_core.explanation import Observation
from rsic_core.models.cores import in_parallel
from rsic_core.storage import ASSETS, file_hash, key_of, read_json, write_json
from rsic_lab.datasets import load_captions
from rsic_lab.evaluation.baselines import copied_share
from rsic_lab.evaluation.intervals import Scored
from rsic_lab.evaluation.scores import Cider
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.presets import PRESETS, apply_settings

# For each preset: the settings that its arms share, and each arm's own. Arms are compared with the first.
STUDIES: dict[str, tuple[list[str], dict[str, list[str]]]] = {
    "rethinking-paper": (["epochs=8"], {name: [name] for name in ("A1", "A2", "A3", "A4")}),
    "objects-paper": (
        ["epochs=8", "encoder=resnet50.a1_in1k"],
        {"No objects": ["no-objects"], "Objects without importance": ["no-importance"], "Objects with importance": []},
    ),
    "default": (["epochs=5"], {"Whole": [], "No object tokens": ["no-objects"], "M = 1": ["max_steps=1"]}),
}
SWEEPS: dict[str, dict[str, Sequence[Any]]] = {
    "rethinking-paper": {"max_steps": (1, 2, 3), "epsilon": (0, 2e-4, 4e-4, 0.01, 0.1)},
    "default": {"max_steps": (1, 2, 3), "epsilon": (0, 0.02, 0.3)},
}


def trained(data: str, preset: str, settings: Sequence[str], runs: Path) -> Path:
    """The run's folder. It is named for all that shapes it, so a finished one is reused."""
    parts = apply_settings(*PRESETS[preset], settings)
    out = runs / f"{preset}-{key_of(*parts, file_hash(ASSETS / 'detector.pt'))[:8]}"
    if not (out / "familiarity.safetensors").exists():
        train_captioner([data], out, preset, settings)
    return out


class Comparisons:
    def __init__(self, data: str, runs: Path) -> None:
        self._data, self._runs = data, runs
        self._train, self._samples = map(load_captions(data).split, ("train", "val"))
        self._references = [sample.captions for sample in self._samples]
        self._cider = Cider(self._references)
        self._seen: dict[object, list[Observation]] = {}

    def study(self, preset: str) -> dict[str, dict[str, Any]]:
        shared, arms = STUDIES[preset]
        folders = {name: trained(self._data, preset, [*shared, *own], self._runs) for name, own in arms.items()}
        return self._compared({name: self._outputs(Captioner.load(folder)) for name, folder in folders.items()})

    def sweep(self, model: str) -> dict[str, dict[str, Any]]:
        captioner = Captioner.load(model)
        changes = [{}, *({name: value} for name, values in SWEEPS[model].items() for value in values)]
        names = [f"M = {o.max_steps}, ε = {o.epsilon:g}" for o in (captioner.options(**change) for change in changes)]
        return self._compared({name: self._outputs(captioner, **c) for name, c in zip(names, changes, strict=True)})

    def _outputs(self, captioner: Captioner, **change: Any) -> dict[str, Any]:
        path = self._runs / f"{key_of(captioner.model_source.hash, captioner.detector_source, change)}.json"
        if not path.exists():
            if (encoder := captioner.encoder.identity) not in self._seen:
                self._seen[encoder] = list(in_parallel(captioner.observe, (sample.path for sample in self._samples)))
            results = list(captioner.explain_many(self._seen[encoder], options=captioner.options(**change)))
            steps, unattended = np.mean([(len(w.steps), w.unattended) for r in results for w in r.words], 0).tolist()
            write_json(path, {"captions": [r.caption for r in results], "steps": steps, "unattended": unattended})
        return read_json(path)

    def _compared(self, outputs: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        scored = [Scored(output["captions"], self._references, self._cider) for output in outputs.values()]
        for output, own in zip(outputs.values(), scored, strict=True):
            output |= own.scores() | {
                "paired": own is not scored[0] and own.minus(scored[0])["CIDEr"],
                "copied": copied_share(output["captions"], self._train),
            }
        return outputs
