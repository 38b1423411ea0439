"""Takes the overconfidence out of a trained model. It is surer of the captions that it learnt than of new ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.text import UNKNOWN
from rsic_lab.training.batches import Batch, Sampler
from rsic_lab.training.examples import Example
from rsic_lab.training.objective import Objective

_STEPS, _RATE = 300, 3e-3


def every_caption(examples: Sequence[Example], sampler: Sampler) -> Iterator[Batch]:
    """Each distinct caption once in its set's wording and once in none, with all the cells and boxes that users get."""
    singles = [
        replace(example, captions=[caption], odds=np.ones(1), plain_odds=np.ones(1), wording=wording)
        for example in examples
        for wording in {0, example.wording}
        for caption in example.captions
    ]
    recipe = replace(sampler.recipe, captions=1, least_pictures=0, cells=0, object_dropout=0, wording_dropout=0)
    sampler, random = replace(sampler, recipe=recipe), np.random.default_rng(0)
    return (sampler.load(draw, random) for draw in sampler.epoch([singles], random))


@torch.no_grad()
def calibrate(model: Objective, batches: Iterable[Batch]) -> None:
    """Fit the confidence again, on held-out captions."""
    network, inputs, truths = model.network, [], []
    for batch in batches:
        decoded = network.read(model.encode(batch), batch.words[..., :-1])
        targets = batch.words[..., 1:, None].expand_as(decoded.taken[..., 1:])
        counted = (targets > UNKNOWN) & (decoded.taken[..., 1:] > 0)  # words, since no marker is ever shown
        odds = network.decoder.predict(decoded.step_outputs[counted]).softmax(-1)
        inputs.append(decoded.step_outputs[counted])
        truths.append(odds.gather(1, targets[counted][:, None])[:, 0])
    refit(network.get_submodule("decoder.judge"), torch.cat(inputs), torch.cat(truths))


@torch.enable_grad()
def refit(judge: nn.Module, states: Tensor, truth: Tensor) -> None:
    """All its layers, since the last cannot tell a set where it is too sure from one where it is too unsure."""
    optimizer = torch.optim.Adam(judge.requires_grad_().parameters(), _RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
    shape = _STEPS, math.ceil(len(truth) / _STEPS)  # one pass: more would learn these pictures by heart
    for rows in torch.randint(len(truth), shape, generator=torch.Generator().manual_seed(0)):
        F.binary_cross_entropy_with_logits(judge(states[rows])[:, 0], truth[rows]).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
