"""Fine-tunes the default on 60 pictures whose captions bring new words, and checks it on val."""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.sets import write_set
from benchmarks.timing import row
from rsic_core import Captioner
from rsic_lab.datasets import CaptionSet, Sample, load_captions, spread
from rsic_lab.scene_names import names_scene
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions

_EACH, _CHECKED_EACH, _OTHERS = 20, 20, 300


@dataclass(frozen=True)
class Correction:
    scene: str
    word: str  # that the default lacks
    captions: Callable[[Sample], tuple[str, ...]]


def rewritten(scene: str, word: str, *captions: str) -> Correction:
    return Correction(scene, word, lambda _: captions)


def renamed(scene: str, word: str) -> Correction:
    return Correction(scene, word, lambda sample: tuple(c.replace(scene, word) for c in sample.captions if scene in c))


CORRECTIONS = {
    "UCM_captions": [
        rewritten("harbor", "marina", "sleek motorboats berth along marina pontoons"),
        rewritten("agricultural", "furrows", "tilled furrows stripe an arable holding"),
        rewritten("overpass", "flyover", "a concrete flyover straddles the carriageway"),
    ],
    "RSICD": [renamed("desert", "erg"), renamed("bridge", "causeway"), renamed("stadium", "colosseum")],
    "NWPU_12": [
        rewritten("mountain", "massif", "a massif with many ridges", "there are deep valleys in the massif"),
        rewritten("airport", "aerodrome", "an aerodrome with long runways", "there are some runways in the aerodrome"),
        rewritten("forest", "taiga", "many green trees are in the taiga", "a dense taiga with many trees"),
    ],
}


def checked(model: str, captions: CaptionSet, corrections: list[Correction]) -> tuple[str, str]:
    """How many val pictures of the corrected scenes get their word, and how many others have their scene named."""
    val, words = captions.split("val"), {correction.scene: correction.word for correction in corrections}
    own = [sample for scene in words for sample in spread([s for s in val if s.scene == scene], _CHECKED_EACH)]
    others = spread([sample for sample in val if sample.scene not in words], _OTHERS)
    results = Captioner.load(model).explain_many(sample.path for sample in (*own, *others))
    said = {sample: result.caption for sample, result in zip((*own, *others), results, strict=True)}
    learnt = sum(words[sample.scene] in said[sample] for sample in own)
    kept = sum(names_scene(said[sample], sample.scene) for sample in others)
    return f"{learnt} of {len(own)}", f"{kept} of {len(others)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"holds {', '.join(CORRECTIONS)}")
    data = parser.parse_args().data
    for name, corrections in CORRECTIONS.items():
        captions, corrected = load_captions(data / name), []
        for one in corrections:
            own = [replace(s, captions=one.captions(s)) for s in captions.split("train") if s.scene == one.scene]
            corrected += spread([sample for sample in own if sample.captions], _EACH)
        with tempfile.TemporaryDirectory() as folder:
            tuned = Path(folder, "tuned")
            train_captioner(RunOptions([str(write_set(corrected, Path(folder, "set")))], tuned, init="default"))
            for stage, model in (("before", "default"), ("after", str(tuned))):
                row(f"{name}, {stage}", *checked(model, captions, corrections))


if __name__ == "__main__":
    main()
