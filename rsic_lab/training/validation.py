"""What is measured after each epoch, and its curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rsic_core.models.network import CaptionNetwork, NextWord, Remember
from rsic_core.models.runtime import eager
from rsic_core.models.search import SearchOptions, beam_search
from rsic_core.storage import atomic
from rsic_core.text import Vocabulary
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.maps import map_entropy
from rsic_lab.evaluation.scores import Cider

_BATCH = 32


@dataclass(frozen=True)
class Epoch:
    loss: float
    cider: dict[str, float]  # on each set's val split
    steps: list[float]  # the share of words with 0, 1, ... M steps
    entropy: float  # of a step's map: 1 is flat, 0 is one cell

    @property
    def score(self) -> float:
        return sum(self.cider.values()) / max(1, len(self.cider))

    @property
    def on_val(self) -> str:
        cider = ", ".join(f"{name} {value:.3f}" for name, value in self.cider.items())
        steps = " ".join(f"{count}:{share:.0%}" for count, share in enumerate(self.steps))
        return f"val CIDEr {cider} | steps {steps} | map entropy {self.entropy:.2f}"

    def __str__(self) -> str:
        return f"loss {self.loss:.3f}" + f" | {self.on_val}" * bool(self.cider)


def validate(
    network: CaptionNetwork,
    vocabulary: Vocabulary,
    sets: Mapping[str, tuple[Sequence[Sample], Cider]],
    inputs: Callable[[Sample], tuple[np.ndarray, np.ndarray]],
    loss: float,
) -> Epoch:
    config, cells = network.config, network.config.grid**2
    graphs = eager(Remember(network).eval()), eager(NextWord(network).eval())
    scores, steps, entropies = {}, [], []
    for name, (samples, cider) in sets.items():
        captions = []
        for batch in batched(samples, _BATCH, strict=False):
            features, tables = zip(*map(inputs, batch), strict=True)
            for found in beam_search(
                *graphs, np.stack(features, dtype=np.float32), np.stack(tables), SearchOptions.of(config)
            ):
                captions.append(" ".join(vocabulary.words[word] for word in found.words))
                steps += [int(trace.taken.sum()) - 1 for trace in found.traces]
                entropies += [map_entropy(trace.maps[0, :cells]) for trace in found.traces]
        scores[name] = float(cider(captions, [sample.captions for sample in samples]).mean())
    if not sets:
        return Epoch(loss, {}, [], 0)
    shares = np.bincount(steps, minlength=config.max_steps + 1) / len(steps)
    return Epoch(loss, scores, shares.tolist(), float(np.mean(entropies)))


def save_curves(history: Sequence[Epoch], path: Path) -> None:
    figure = Figure(figsize=(13, 3), layout="constrained")
    panels = {
        "Training loss": {"": [epoch.loss for epoch in history]},
        "Validation CIDEr": {name: [epoch.cider[name] for epoch in history] for name in history[0].cider},
        "Share of words by steps": {
            str(n): [epoch.steps[n] for epoch in history] for n in range(len(history[0].steps))
        },
        "Map entropy (1 is flat)": {"": [epoch.entropy for epoch in history]},
    }
    for axes, (title, curves) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for label, values in curves.items():
            axes.plot(range(1, len(history) + 1), values, ".-", label=label)
        axes.set(title=title, xlabel="epoch")
        if any(curves):
            axes.legend()
    with atomic(path) as partial:
        figure.savefig(partial)
