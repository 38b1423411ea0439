"""How often the caution appears, for each folder of pictures given."""

import argparse
from pathlib import Path

from rsic_core import Captioner
from rsic_lab.batch import find_pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="default")
    options = parser.parse_args()
    captioner = Captioner.load(options.model, None)
    for folder in options.folders:
        results = captioner.explain_many(find_pictures([folder]))
        warned = [any("do not trust" in caution for caution in result.cautions) for result in results]
        print(f"{folder}: {sum(warned)} of {len(warned)}")


if __name__ == "__main__":
    main()
