"""How often a caution marks a caption that names the wrong scene, and how often one that names the right one."""

import argparse

from benchmarks.timing import row
from rsic_core import Captioner
from rsic_lab.datasets import load_captions, spread
from rsic_lab.evaluation.intervals import Rate
from rsic_lab.scene_names import names_scene


def print_rates(name: str, marked: dict[bool, list[bool]]) -> None:
    rates = [Rate.of(marked[right]) for right in (False, True)]
    row(name, *(f"{rate.share:.0%} ({rate.count} of {rate.among})" for rate in rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="caption sets with scene classes")
    parser.add_argument("--model", default="default")
    parser.add_argument("--split", default="val")
    parser.add_argument("--pictures", type=int, default=300, help="of each set")
    options = parser.parse_args()
    captioner, together = Captioner.load(options.model), {False: list[bool](), True: list[bool]()}
    for data in map(load_captions, options.data):
        samples = spread([sample for sample in data.split(options.split) if sample.scene], options.pictures)
        marked: dict[bool, list[bool]] = {False: [], True: []}
        for sample, result in zip(samples, captioner.explain_many(s.path for s in samples), strict=True):
            for group in (marked, together):
                group[names_scene(result.caption, sample.scene)].append(bool(result.cautions))
        print_rates(data.name, marked)
    print_rates("Together", together)


if __name__ == "__main__":
    main()
