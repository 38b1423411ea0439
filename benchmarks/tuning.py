"""Fine-tunes the default on 60 pictures whose captions bring new words, and checks it on val."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.sets import write_set
from rsic_core import Captioner
from rsic_lab.datasets import load_captions, spread
from rsic_lab.scene_names import names_scene
from rsic_lab.training.captioner import train_captioner
from rsic_lab.training.plan import RunOptions

# For three of UCM's classes: a word that the default lacks, and a caption with it.
_NEW = {
    "golfcourse": ("fairway", "a mown fairway curves past sandy hazards"),
    "chaparral": ("scrubland", "arid scrubland is dotted with sagebrush"),
    "mobilehomepark": ("caravans", "static caravans stand on a crowded campsite"),
}
_EACH = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="UCM-Captions")
    captions = load_captions(parser.parse_args().data)
    corrected = [
        replace(sample, captions=(caption,))
        for scene, (_, caption) in _NEW.items()
        for sample in spread([s for s in captions.split("train") if s.scene == scene], _EACH)
    ]
    with tempfile.TemporaryDirectory() as folder:
        data, tuned = write_set(corrected, Path(folder, "set")), Path(folder, "tuned")
        train_captioner(RunOptions([str(data)], tuned, init="default"))
        for name, model in (("Before", "default"), ("After", str(tuned))):
            val = captions.split("val")
            said = list(zip(val, Captioner.load(model).explain_many(sample.path for sample in val), strict=True))
            learnt = [_NEW[s.scene][0] in result.caption for s, result in said if s.scene in _NEW]
            kept = [names_scene(result.caption, s.scene) for s, result in said if s.scene not in _NEW]
            print(f"{name}: new words {sum(learnt)} of {len(learnt)}, other scenes named {sum(kept)} of {len(kept)}")


if __name__ == "__main__":
    main()
