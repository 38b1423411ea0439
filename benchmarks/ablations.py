"""Trains the papers' ablations in short equal runs on UCM, and compares them picture by picture on its val split."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.doc_pages import write_page
from rsic_core import Captioner
from rsic_core.files import read_json, write_json
from rsic_core.hashing import file_hash, key_of
from rsic_core.models.search import SearchOptions
from rsic_core.paths import ASSETS
from rsic_lab.datasets import CaptionSet, load_captions
from rsic_lab.evaluation.baselines import copied_share
from rsic_lab.evaluation.intervals import Difference, Scored
from rsic_lab.evaluation.scores import Cider
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions
from rsic_lab.training.presets import PRESETS, apply_settings

# For each preset: the settings that its arms share, and each arm's own. Arms are compared with the first.
STUDIES: dict[str, tuple[list[str], dict[str, list[str]]]] = {
    "rethinking-paper": (["epochs=8"], {name: [name] for name in ("A1", "A2", "A3", "A4")}),
    "objects-paper": (
        ["epochs=8", "encoder=resnet50.a1_in1k"],
        {"No objects": ["no-objects"], "Objects without importance": ["no-importance"], "Objects with importance": []},
    ),
}
SWEEP: dict[str, Sequence[Any]] = {"max_steps": (1, 2, 3), "epsilon": (0, 2e-4, 4e-4, 0.01, 0.1)}


@dataclass(frozen=True)
class Output:
    captions: list[str]
    steps: float  # a word
    unattended: float


@dataclass(frozen=True)
class Arm(Output):
    Bleu_4: float
    CIDEr: float
    paired: Difference | None  # minus the first arm
    copied: float


def trained(data: str, preset: str, settings: Sequence[str], runs: Path) -> Path:
    """The run's folder. It is named for all that shapes it, so a finished one is reused."""
    parts = apply_settings(*PRESETS[preset], settings)
    out = runs / f"{preset}-{key_of(*parts, file_hash(ASSETS / 'detector.pt'))[:8]}"
    if not (out / "familiarity.safetensors").exists():
        train_captioner(RunOptions([data], out, preset, settings))
    return out


@dataclass(frozen=True)
class Comparisons:
    data: str
    captions: CaptionSet
    runs: Path

    def study(self, preset: str) -> dict[str, Arm]:
        shared, arms = STUDIES[preset]
        folders = {name: trained(self.data, preset, [*shared, *own], self.runs) for name, own in arms.items()}
        return self._compared({name: self._output(Captioner.load(folder)) for name, folder in folders.items()})

    def sweep(self) -> dict[str, Arm]:
        captioner = Captioner.load("rethinking-paper")
        changes = [{}, *({name: value} for name, values in SWEEP.items() for value in values)]
        searches = [captioner.options(**change) for change in changes]
        return self._compared({f"M = {o.max_steps}, ε = {o.epsilon:g}": self._output(captioner, o) for o in searches})

    def _output(self, captioner: Captioner, options: SearchOptions | None = None) -> Output:
        path = self.runs / f"{key_of(captioner.model_source.hash, captioner.detector_source, options)}.json"
        if not path.exists():
            pictures = (sample.path for sample in self.captions.split("val"))
            results = list(captioner.explain_many(pictures, options=options))
            steps, unattended = np.mean([(len(w.steps), w.unattended) for r in results for w in r.words], 0).tolist()
            write_json(path, vars(Output([result.caption for result in results], steps, unattended)))
        return Output(**read_json(path))

    def _compared(self, outputs: dict[str, Output]) -> dict[str, Arm]:
        references = [sample.captions for sample in self.captions.split("val")]
        scored, arms = [Scored.of(one.captions, references, Cider.of(references)) for one in outputs.values()], {}
        for (name, output), own in zip(outputs.items(), scored, strict=True):
            paired = None if own is scored[0] else own.minus(scored[0])["CIDEr"]
            copied = copied_share(output.captions, self.captions.split("train"))
            scores = own.scores()
            arms[name] = Arm(
                **vars(output), Bleu_4=scores["Bleu_4"], CIDEr=scores["CIDEr"], paired=paired, copied=copied
            )
        return arms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="UCM-Captions")
    parser.add_argument("--runs", type=Path, default=Path("runs/ablations"))
    options = parser.parse_args()
    comparisons = Comparisons(options.data, load_captions(options.data), options.runs)
    studies = {preset: comparisons.study(preset) for preset in STUDIES}
    write_page("ablations.md", studies=studies, settings=STUDIES, sweep=comparisons.sweep())


if __name__ == "__main__":
    main()
