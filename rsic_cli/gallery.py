"""Write a static site of explained pictures. The exit status is 1 if any of them failed."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_bands, add_model, add_wording


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE_OR_FOLDER", help="by default, the examples")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="an empty folder")
    parser.add_argument("--title", default="Captions, and why")
    add_model(parser)
    add_bands(parser)
    add_wording(parser)


def run(options: Namespace) -> int:
    from rsic_core.paths import EXAMPLES
    from rsic_lab.batch import find_pictures
    from rsic_lab.blanks import load_captioner
    from rsic_lab.publishing.gallery import Gallery

    files = find_pictures(options.paths or EXAMPLES.values())
    captioner = load_captioner(options.model, options.detector)
    search = captioner.options(wording=options.wording)
    problems = Gallery(captioner, search, options.out, options.title, options.bands).write(files)
    for problem in problems:
        print(problem, file=sys.stderr)
    print(options.out / "index.html")
    return int(bool(problems))
