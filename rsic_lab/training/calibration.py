"""Takes the overconfidence out of a trained model. It is surer of the captions that it learnt than of new ones."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rsic_core.text import UNKNOWN
from rsic_lab.training.batches import Batch
from rsic_lab.training.objective import Objective

_NEWTON_STEPS = 8
_RIDGE = 10.0  # holds the weights near their trained values where there are few captions


@torch.no_grad()
def calibrate(model: Objective, batches: Iterable[Batch]) -> None:
    """Fit the confidence's last layer again, on held-out captions."""
    network, judge, inputs, truths = model.network, model.network.get_submodule("decoder.judge"), [], []
    assert isinstance(judge, nn.Sequential)
    for batch in batches:
        decoded = network.read(model.encode(batch), batch.words[..., :-1])
        targets = batch.words[..., 1:, None].expand_as(decoded.taken[..., 1:])
        counted = (targets > UNKNOWN) & (decoded.taken[..., 1:] > 0)  # words, since no marker is ever shown
        odds = network.decoder.predict(decoded.step_outputs[counted]).softmax(-1)
        inputs.append(judge[:-1](decoded.step_outputs[counted]))
        truths.append(odds.gather(1, targets[counted][:, None])[:, 0])
    refit(cast(nn.Linear, judge[-1]), torch.cat(inputs), torch.cat(truths))


@torch.no_grad()
def refit(layer: nn.Linear, inputs: Tensor, truth: Tensor) -> None:
    """Logistic regression by Newton's method, from the layer's own weights."""
    inputs, start = F.pad(inputs, (0, 1), value=1).double(), torch.cat([layer.weight[0], layer.bias]).double()
    ridge, weights = _RIDGE * torch.eye(len(start)).to(start), start.clone()
    for _ in range(_NEWTON_STEPS):
        said = (inputs @ weights).sigmoid()
        curvature = (inputs.T * (said * (1 - said)).clamp(0.02)) @ inputs + ridge  # the floor keeps a step short
        weights -= torch.linalg.solve(curvature, inputs.T @ (said - truth) + ridge @ (weights - start))
    layer.weight.copy_(weights[:-1])
    layer.bias.copy_(weights[-1])
