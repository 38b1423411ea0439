"""Caption pictures, or all the pictures in folders. The exit status is 1 if any of them failed."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from rsic_cli.options import add_bands, add_model, add_wording


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON line a picture")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="also write JSON and GeoJSON files here; a rerun resumes"
    )
    add_bands(parser)
    add_wording(parser)
    tiling = parser.add_mutually_exclusive_group()
    tiling.add_argument(
        "--tile-size", type=int, metavar="PX", help="by default, scenes over 1,024 px are tiled by resolution"
    )
    tiling.add_argument(
        "--whole", action="store_const", const=0, dest="tile_size", help="describe a large scene as one"
    )


def run(options: Namespace) -> int:
    from rsic_core.captioner import Captioner
    from rsic_lab.batch import Failure, Job, find_pictures, own_share

    files = own_share(find_pictures(options.paths))
    captioner = Captioner.load(options.model, options.detector)
    job = Job(captioner, captioner.options(wording=options.wording), options.out, options.tile_size, options.bands)
    failed = False
    for result in job.run(files):
        if isinstance(result, Failure):
            failed = True
            print(result.error, file=sys.stderr)
        if options.json:
            _print_whole(result.json)
        elif not isinstance(result, Failure):
            for tile in result.tiles:
                place = f"{result.file} {list(tile.box)}" if result.tiled else result.file
                cautions = "".join(f" ({caution})" for caution in tile.cautions)
                _print_whole(f"{place}: {tile.caption or '(empty)'}{cautions}")
    return int(failed)


def _print_whole(line: str) -> None:
    """Processes of one launch share their output, and a pipe would interleave their long lines."""
    from filelock import FileLock

    from rsic_core.paths import cache_folder

    with (
        FileLock(cache_folder() / f"output-{os.environ['MASTER_PORT']}.lock")
        if "MASTER_PORT" in os.environ
        else nullcontext()
    ):
        print(line, flush=True)
