"""Error analysis at its usual size and at ten times that, and a comparison beside captioning the pictures twice."""

import argparse
import contextlib
import io
import json
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.running import rsic
from benchmarks.sets import write_set
from benchmarks.timing import row, seconds
from rsic_lab.datasets import Sample, load_captions, spread
from rsic_lab.evaluation.run import Evaluation

_SLOW = ("java", "retrieval", "deletion", "references")


def write_repeated(samples: Sequence[Sample], count: int, folder: Path) -> Path:
    """Each picture is FOLDER/001.jpg, and a tenth of those that the table lists are missing."""
    rows, said = [], []
    for number, sample in enumerate(islice(cycle(samples), count)):
        file = f"{number}/001{sample.path.suffix}"
        rows.append({"file": file, "captions": sample.captions, "scene": sample.scene, "split": "val"})
        said.append({"file": file, "caption": samples[(number + 1) % len(samples)].captions[0]})
        if number % 10:
            (folder / file).parent.mkdir(parents=True)
            os.symlink(sample.path, folder / file)
    (folder / "captions.json").write_text(json.dumps(rows))
    (folder / "said.json").write_text(json.dumps(said))
    return folder


def growth(samples: Sequence[Sample], count: int, scratch: Path) -> None:
    for size in (count, 10 * count):
        data = write_repeated(samples, size, scratch / str(size))
        row("Loading captions", size, f"{seconds(partial(load_captions, data)):.2f} s")
        said = data / "said.json"
        with contextlib.redirect_stdout(io.StringIO()):
            taken = seconds(Evaluation(data, data / "run", model=said, against=said, skip=["java"]).run)
        row("Comparing two files of predictions", size, f"{taken:.1f} s")


def comparison(samples: Sequence[Sample], scratch: Path) -> None:
    data, sides = write_set(samples, scratch / "set"), (["--model", "default"], ["--detector", "none"])
    rsic("caption", samples[0].path)  # exports the graphs
    twice = sum(seconds(partial(rsic, "caption", data, "--json", *side)) for side in sides)
    row("Captioning with the detector, then without", len(samples), f"{twice:.1f} s")
    command = ["evaluate", "--data", data, "--out", scratch / "run", "--against", "default", "--against-detector"]
    row("Comparing those two", len(samples), f"{seconds(partial(rsic, *command, 'none', '--skip', *_SLOW)):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="RSICD, or another set with 1,000 pictures in its val split")
    parser.add_argument("--pictures", type=int, default=1000)
    options = parser.parse_args()
    samples = spread(load_captions(options.data).split("val"), options.pictures)
    with tempfile.TemporaryDirectory() as folder:
        growth(samples, options.pictures, Path(folder))
        comparison(samples, Path(folder))


if __name__ == "__main__":
    main()
