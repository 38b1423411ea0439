"""How well `--fit` tells right captions from wrong ones, as the table in docs/evaluation.md."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from benchmarks.timing import row
from rsic_core import Captioner
from rsic_core.files import write_file
from rsic_lab.datasets import Sample, load_captions, spread
from rsic_lab.evaluation.predictions import mean_probability
from rsic_lab.matching import CENTRE_FILE, POOR_FIT, Centre, Matcher
from rsic_lab.scene_names import names_scene

_CHOSEN_ON, _OTHERS = "RSICD", ("UCM_captions", "NWPU_12")
_PICTURES = 150  # of each val split
_CAPTIONER = "objects-paper"  # which knows only UCM, and so makes mistakes enough on the others


def auc(right: np.ndarray, wrong: np.ndarray) -> str:
    """The chance that a right caption is put above a wrong one."""
    if min(len(right), len(wrong)) < 20:
        return "-"
    return f"{(np.sign(right[:, None] - wrong).mean() + 1) / 2:.2f}"


def write_centre(matcher: Matcher, samples: Sequence[Sample]) -> None:
    picture = np.mean([matcher.picture(sample.path) for sample in samples], 0)
    text = np.mean([matcher.caption(sample.captions[0]) for sample in samples], 0)
    write_file(CENTRE_FILE, save(vars(Centre(picture, text, matcher.network.logit_bias.cpu().numpy()))))


def measure(name: str, samples: Sequence[Sample], matcher: Matcher, captioner: Captioner) -> None:
    pictures = np.array([matcher.picture(sample.path) for sample in samples])
    scenes = np.array([sample.scene for sample in samples])
    differs = scenes[:, None] != scenes
    at_random = np.where(differs, np.random.default_rng(0).random(differs.shape), -1).argmax(1)
    most_alike = np.where(differs, pictures @ pictures.T, -1).argmax(1)
    own, swapped, close = (
        matcher.fit(pictures, [samples[index].captions[0] for index in order])
        for order in (range(len(samples)), at_random, most_alike)
    )
    said = list(captioner.explain_many(sample.path for sample in samples))
    right = np.array([names_scene(one.caption, scene) for one, scene in zip(said, scenes.tolist(), strict=True)])
    fit = matcher.fit(pictures, [one.caption for one in said])
    confidence = np.array([mean_probability([word.probability for word in one.words]) for one in said])
    mistakes = (auc(signal[right], signal[~right]) for signal in (fit, confidence))
    poor = f"{np.mean(own < POOR_FIT):.0%}; {np.mean(swapped < POOR_FIT):.0%}"
    row(name, auc(own, swapped), auc(own, close), *mistakes, poor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"holds {_CHOSEN_ON} and {' and '.join(_OTHERS)}")
    parser.add_argument("--write-centre", action="store_true", help=f"first measure the centre again, on {_CHOSEN_ON}")
    options = parser.parse_args()
    sets = {name: spread(load_captions(options.data / name).split("val"), _PICTURES) for name in (_CHOSEN_ON, *_OTHERS)}
    if options.write_centre:
        write_centre(Matcher.load(), sets[_CHOSEN_ON])
    matcher, captioner = Matcher.load(), Captioner.load(_CAPTIONER)
    for name, samples in sets.items():
        measure(name, samples, matcher, captioner)


if __name__ == "__main__":
    main()
