"""Caption pictures, or all the pictures in folders. The exit status is 1 if any of them failed."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from rsic_cli.options import add_bands, add_effects, add_model, add_wording, refuse_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON line a picture")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="also write JSON and GeoJSON files here; a rerun resumes"
    )
    add_bands(parser)
    add_wording(parser)
    add_effects(parser)
    tiling = parser.add_mutually_exclusive_group()
    tiling.add_argument(
        "--tile-size", type=_tile_size, metavar="PX", help="by default, scenes over 1,024 px are tiled by resolution"
    )
    tiling.add_argument(
        "--whole", action="store_const", const=0, dest="tile_size", help="describe a large scene as one"
    )


def run(options: Namespace) -> int:
    from rsic_core.captioner import Captioner
    from rsic_lab.batch import Failure, Job, find_pictures, own_rank, own_share
    from rsic_lab.output_folder import claimed

    if not (options.json or options.out):
        refuse_options("captions without --json or --out", {"--effects": options.effects})
    files, failed = own_share(find_pictures(options.paths)), False
    with claimed(options.out, writes=(), rank=own_rank()) if options.out else nullcontext():
        captioner = Captioner.load(options.model, options.detector)
        search = captioner.options(wording=options.wording)
        for result in Job(captioner, search, options.out, options.tile_size, options.bands, options.effects).run(files):
            if isinstance(result, Failure):
                failed = True
                print(result.error, file=sys.stderr)
            if options.json:
                _print_line(result.json)
            elif not isinstance(result, Failure):
                for tile in result.tiles:
                    place = f"{result.file} {list(tile.box)}" if result.tiled else result.file
                    _print_line([f"{place}: {tile.caption or '(empty)'}", *(f" ({one})" for one in tile.cautions)])
    return int(failed)


def _tile_size(text: str) -> int:
    from rsic_core.imagery.tiles import MIN_TILE

    if not text.isdecimal() or int(text) < MIN_TILE:
        raise ArgumentTypeError(f"a tile must be at least {MIN_TILE} pixels wide")
    return int(text)


def _print_line(pieces: Iterable[str]) -> None:
    """Processes of one launch share their output, and a pipe would interleave their long lines."""
    from filelock import FileLock

    from rsic_core.paths import cache_folder

    launch = os.environ.get("MASTER_PORT")
    with FileLock(cache_folder() / f"output-{launch}.lock") if launch else nullcontext():
        sys.stdout.writelines(pieces)
        print(flush=True)
