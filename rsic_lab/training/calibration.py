"""Takes the overconfidence out of a trained model. It is surer of the captions that it learnt than of new ones."""

from collections.abc import Iterable

import torch
from torch import Tensor

from rsic_core.text import PAD
from rsic_lab.training.batches import Batch
from rsic_lab.training.objective import Objective


@torch.no_grad()
def calibrate(model: Objective, batches: Iterable[Batch]) -> None:
    """Shift the confidence's logit by the one number that makes it right on average over held-out captions."""
    network, said, true = model.network, [], []
    for batch in batches:
        decoded = network.read(model.encode(batch), batch.words[..., :-1])
        targets = batch.words[..., 1:, None].expand_as(decoded.taken[..., 1:])
        counted = (targets != PAD) & (decoded.taken[..., 1:] > 0)
        odds = network.decoder.predict(decoded.step_outputs[counted]).softmax(-1)
        said.append(decoded.confidence[..., 1:][counted])
        true.append(odds.gather(1, targets[counted][:, None])[:, 0])
    network.decoder.get_parameter("judge.3.bias").add_(logit_shift(torch.cat(said), torch.cat(true)))


def logit_shift(confidence: Tensor, truth: Tensor) -> Tensor:
    shifts, logits = torch.linspace(-4, 4, 401), confidence.logit(1e-6)
    return min(shifts, key=lambda shift: abs(float((logits + shift).sigmoid().mean() - truth.mean())))
