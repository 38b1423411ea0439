"""Trains the papers' ablations in short equal runs, and compares them picture by picture on val."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.doc_pages import write_page
from rsic_core import Captioner
from rsic_core.files import read_json, write_json
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import read_picture
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_core.models.search import SearchOptions
from rsic_core.records import Observation
from rsic_lab.datasets import CaptionSet, load_captions
from rsic_lab.evaluation.baselines import copied_share
from rsic_lab.evaluation.intervals import Difference, Scored
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import FeatureCache
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions
from rsic_lab.training.presets import PRESETS, apply_settings


@dataclass(frozen=True)
class Study:
    preset: str
    data: str
    settings: list[str]  # that its arms share
    arms: dict[str, tuple[list[str], int]]  # each one's own settings and number of seeds


STUDIES = {
    "rethinking": Study(
        "rethinking-paper",
        "NWPU_12",
        ["epochs=8"],
        {"A1": (["A1"], 3), "A4": (["A4"], 3)},
    ),
    "objects": Study(
        "objects-paper",
        "UCM_captions",
        ["epochs=8", "encoder=resnet50.a1_in1k"],
        {
            "No objects": (["no-objects"], 1),
            "Objects without importance": (["no-importance"], 1),
            "Objects with importance": ([], 1),
        },
    ),
}
SWEEP: dict[str, Sequence[Any]] = {"max_steps": (1, 2, 3), "epsilon": (0, 2e-4, 4e-4, 0.01, 0.1)}


def observed(captioner: Captioner, captions: CaptionSet) -> Iterator[Observation]:
    """The val pictures, through the cache that training fills, so that each is encoded once for all the arms."""
    cache = FeatureCache.open(captioner.encoder, captioner.detector)
    for sample in captions.split("val"):
        key, read = file_hash(sample.path), partial(read_picture, sample.path)
        cache.fill(key, read)
        yield Observation(read(), cache.features(key), cache.objects(key)[0], captioner.encoder.identity)


@dataclass(frozen=True)
class Output:
    """What one model wrote for the val pictures."""

    captions: list[str]
    steps: float  # a word
    unattended: float

    @classmethod
    def of(cls, captioner: Captioner, captions: CaptionSet, options: SearchOptions | None = None) -> Output:
        results = list(captioner.explain_many(observed(captioner, captions), options=options))
        steps, unattended = np.mean([(len(w.steps), w.unattended) for r in results for w in r.words], 0).tolist()
        return cls([result.caption for result in results], steps, unattended)


@dataclass(frozen=True)
class Row:
    """Means over an arm's seeds."""

    scores: dict[str, float]
    by_seed: list[float]  # CIDEr
    paired: Difference | None  # minus the first row
    same_captions: bool  # as the first row
    steps: float
    unattended: float
    copied: float


def trained_output(study: Study, own: Sequence[str], seed: int, data: Path, runs: Path) -> Output:
    """A run is named for all that shapes it, so a finished one is reused."""
    settings, location = [*study.settings, *own, f"seed={seed}"], str(data / study.data)
    config, recipe = apply_settings(*PRESETS[study.preset], settings)
    detector = None if config.objects == "none" else BUNDLED
    key = key_of(study.data, config, recipe, detector and file_hash(locate_weights(detector)))
    out = runs / f"{study.preset}-{key[:8]}"
    if not (path := out.with_suffix(".json")).exists():
        train_captioner(RunOptions([location], out, study.preset, settings, detector=detector))
        write_json(path, vars(Output.of(Captioner.load(out, detector), load_captions(location))))
    return Output(**read_json(path))


def studied(study: Study, data: Path, runs: Path) -> dict[str, Row]:
    outputs = {
        name: [trained_output(study, own, seed, data, runs) for seed in range(seeds)]
        for name, (own, seeds) in study.arms.items()
    }
    return compared(outputs, load_captions(data / study.data))


def swept(captions: CaptionSet) -> dict[str, Row]:
    captioner = Captioner.load("rethinking-paper", None)
    changes = [{}, *({name: value} for name, values in SWEEP.items() for value in values)]
    searches = [captioner.options(**change) for change in changes]
    outputs = {f"M = {o.max_steps}, ε = {o.epsilon:g}": [Output.of(captioner, captions, o)] for o in searches}
    return compared(outputs, captions)


def compared(arms: dict[str, list[Output]], captions: CaptionSet) -> dict[str, Row]:
    references = [sample.captions for sample in captions.split("val")]
    cider, rows = Cider.of(references), {}
    scored = {name: [Scored.of(one.captions, references, cider) for one in own] for name, own in arms.items()}
    means = {name: Scored({"CIDEr": np.mean([s.each["CIDEr"] for s in own], 0)}) for name, own in scored.items()}
    first = next(iter(arms))
    for name, outputs in arms.items():
        scores = [one.scores() for one in scored[name]]
        rows[name] = Row(
            scores={metric: float(np.mean([own[metric] for own in scores])) for metric in scores[0]},
            by_seed=[own["CIDEr"] for own in scores],
            paired=None if name == first else means[name].minus(means[first])["CIDEr"],
            same_captions=[one.captions for one in outputs] == [one.captions for one in arms[first]],
            steps=float(np.mean([one.steps for one in outputs])),
            unattended=float(np.mean([one.unattended for one in outputs])),
            copied=copied_share([said for one in outputs for said in one.captions], captions.split("train")),
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds UCM_captions and NWPU_12")
    parser.add_argument("--runs", type=Path, default=Path("runs/ablations"))
    options = parser.parse_args()
    rows = {name: studied(study, options.data, options.runs) for name, study in STUDIES.items()}
    write_page("ablations.md", rows=rows, studies=STUDIES, sweep=swept(load_captions(options.data / "UCM_captions")))


if __name__ == "__main__":
    main()
