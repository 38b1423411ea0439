"""Caption pictures, or all the pictures in folders. The exit status is 1 if any of them failed."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rsic_cli.options import add_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON line a picture")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="also write JSON and GeoJSON files here; a rerun resumes"
    )
    parser.add_argument(
        "--bands", type=int, nargs="+", metavar="N", help="the red, green and blue bands, counted from 1"
    )
    tiling = parser.add_mutually_exclusive_group()
    tiling.add_argument(
        "--tile-size", type=int, metavar="PX", help="by default, scenes over 1,024 px are tiled by resolution"
    )
    tiling.add_argument(
        "--whole", action="store_const", const=0, dest="tile_size", help="describe a large scene as one"
    )


def run(options: Namespace) -> int:
    from rsic_core.captioner import Captioner
    from rsic_core.storage import json_line
    from rsic_lab.batch import Job, find_pictures, own_share

    files = own_share(find_pictures(options.paths))
    job = Job(Captioner.load(options.model, options.detector), options.out, options.tile_size, options.bands)
    failed = False
    for result in job.run(files):
        if "error" in result:
            failed = True
            print(result["error"], file=sys.stderr)
        if options.json:
            _print_whole(json_line(result))
        elif "error" not in result:
            _print_text(result)
    return int(failed)


def _print_text(result: dict[str, Any]) -> None:
    for part in result.get("tiles", [result]):
        place = result["file"] + (" [{}, {}, {}, {}]".format(*part["box"]) if "box" in part else "")
        cautions = "".join(f" ({caution})" for caution in part["cautions"])
        _print_whole(f"{place}: {part['caption'] or '(empty)'}{cautions}")


def _print_whole(line: str) -> None:
    """Processes of one launch share their output, and a pipe would interleave their long lines."""
    from filelock import FileLock

    from rsic_core.storage import cache_folder

    with (
        FileLock(cache_folder() / f"output-{os.environ['MASTER_PORT']}.lock")
        if "MASTER_PORT" in os.environ
        else nullcontext()
    ):
        print(line, flush=True)
