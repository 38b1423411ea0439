"""Caption pictures, or all the pictures in folders. The exit status is 1 if any of them failed."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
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
    from rsic_lab.batch import Failure, Job, find_pictures, own_share
    from rsic_lab.blanks import load_captioner

    if not (options.json or options.out):
        refuse_options("captions without --json or --out", {"--effects": options.effects})
    files, failed = own_share(find_pictures(options.paths)), False
    with _held(options.out) if options.out else nullcontext():
        captioner = load_captioner(options.model, options.detector)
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
    from rsic_core.tiles import MIN_TILE

    if not text.isdecimal() or int(text) < MIN_TILE:
        raise ArgumentTypeError(f"a tile must be at least {MIN_TILE} pixels wide")
    return int(text)


def _held(folder: Path) -> AbstractContextManager[None]:
    from rsic_lab.batch import own_rank
    from rsic_lab.output_folder import claimed

    return claimed(folder, writes=(), rank=own_rank())  # a result's name is this command's own


def _print_line(pieces: Iterable[str]) -> None:
    with _turn_to_print() if "MASTER_PORT" in os.environ else nullcontext():
        sys.stdout.writelines(pieces)
        print(flush=True)


def _turn_to_print() -> AbstractContextManager[object]:
    """Processes of one launch share their output, and a pipe would interleave their long lines."""
    from filelock import FileLock

    from rsic_core.paths import cache_folder

    return FileLock(cache_folder() / f"output-{os.environ['MASTER_PORT']}.lock")
