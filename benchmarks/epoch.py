"""A training epoch on cached features: the default beside the plain model of `plain.py`, over as many captions."""

import argparse
import tempfile
from pathlib import Path

import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence

from benchmarks.plain import PlainDecoder, PlainEncoder
from benchmarks.sets import write_set
from benchmarks.timing import row, seconds
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.network import CaptionNetwork
from rsic_core.text import END, START, tokenize
from rsic_lab.datasets import Sample, load_captions, spread
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions

_PICTURES = 384


def plain_epoch(decoder: PlainDecoder, pairs: list[tuple[torch.Tensor, torch.Tensor]]) -> None:
    optimizer = torch.optim.Adam(decoder.parameters(), 4e-4)
    for chosen in torch.randperm(len(pairs)).split(32):
        features, words = zip(*sorted((pairs[index] for index in chosen), key=lambda pair: -len(pair[1])), strict=True)
        decoder.loss(torch.cat(features), pad_sequence(list(words), batch_first=True)).backward()
        optimizer.step()
        optimizer.zero_grad()


def default_epoch(samples: list[Sample], init: str | None) -> float:
    """The whole run is timed: planning, building the model, one epoch, and saving it."""
    with tempfile.TemporaryDirectory() as name:
        data = write_set(samples, Path(name, "set"))
        settings = ["epochs=1", "least_pictures=0", "views=0", "rehearsal=0", f"captions={len(samples[0].captions)}"]
        first, second = (RunOptions([str(data)], Path(name, out), "default", settings, init) for out in "ab")
        train_captioner(first)  # fills the cache
        return seconds(lambda: train_captioner(second))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="UCM-Captions")
    samples = spread(load_captions(parser.parse_args().data).split("train"), _PICTURES)
    paper = Checkpoint.open("rethinking-paper")
    encoder, pairs = PlainEncoder(paper.config.encoder), []
    for sample in samples:
        features = encoder(Image.open(sample.path).convert("RGB"))
        pairs += [
            (features, torch.tensor([START, *paper.vocabulary.encode(tokenize(c)), END])) for c in sample.captions
        ]
    torch.manual_seed(0)
    for name, network, init in (
        ("from new weights", CaptionNetwork(paper.config, len(paper.vocabulary)), None),
        ("from the bundled weights", paper.network(), "default"),
    ):
        plain = seconds(lambda network=network: plain_epoch(PlainDecoder(network), pairs))  # type: ignore[misc]
        ours = default_epoch(samples, init)
        row(f"{len(pairs):,} captions, {name}", f"{plain:.1f} s", f"{ours:.1f} s", f"{plain / ours:.1f}x")


if __name__ == "__main__":
    main()
