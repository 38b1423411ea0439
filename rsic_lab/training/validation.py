"""What is measured after each epoch, and its curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rsic_core.files import atomic
from rsic_core.models.network import CaptionNetwork, DecodeGraph, EncodeGraph
from rsic_core.models.objects import object_table
from rsic_core.models.runtime import eager
from rsic_core.models.search import Hypothesis, NetworkGraphs, SearchOptions, beam_search
from rsic_lab.evaluation.maps import map_entropy
from rsic_lab.training.examples import Example
from rsic_lab.training.objective import Objective
from rsic_lab.training.plan import Plan
from rsic_lab.training.views import View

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
        return f"loss {self.loss:.3f} | {self.on_val}" if self.cider else f"loss {self.loss:.3f}"


def eager_graphs(network: CaptionNetwork) -> NetworkGraphs:
    return NetworkGraphs(eager(EncodeGraph(network).eval()), eager(DecodeGraph(network).eval()), network.config)


def inputs_of(plan: Plan, model: Objective, view: View) -> tuple[np.ndarray, np.ndarray]:
    """A picture's features and object table, as the model that is being trained sees them."""
    config, features = plan.checkpoint.config, plan.cache.features(view.key)
    if model.encoder:
        features = eager(model.encoder)(view.read().resized(config.image_size, config.image_size)[None])[0][0]
    return features, object_table(*plan.cache.objects(view.key), config)[0]


def search(plan: Plan, model: Objective, examples: Sequence[Example], wording: str | None) -> Iterator[Hypothesis]:
    graphs, options = eager_graphs(model.network), SearchOptions.of(plan.checkpoint.config, wording)
    for batch in batched(examples, _BATCH, strict=False):
        features, tables = zip(*(inputs_of(plan, model, example.views[0]) for example in batch), strict=True)
        yield from beam_search(graphs, np.stack(features, dtype=np.float32), np.stack(tables), options)


def validate(plan: Plan, model: Objective, loss: float) -> Epoch:
    config, vocabulary = plan.checkpoint.config, plan.checkpoint.vocabulary
    scores, steps, entropies = {}, [], []
    for name, val in plan.val.items():
        captions = []
        for found in search(plan, model, val.examples, val.wording):
            captions.append(" ".join(vocabulary.words[word] for word in found.words))
            steps += [int(trace.taken.sum()) - 1 for trace in found.traces]
            entropies += [map_entropy(trace.maps[0, : config.grid**2]) for trace in found.traces]
        scores[name] = float(val.cider(captions, [sample.captions for sample in val.samples]).mean())
    if not plan.val:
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
