"""Start the app in the browser."""

import gc
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_model


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--port", type=int)
    parser.add_argument("--host", help="by default 127.0.0.1; any other address makes the app public")
    parser.add_argument("--share", action="store_true", help="make the app public through a Gradio link")
    parser.add_argument(
        "--accounts", type=Path, metavar="FILE", help="a team's logins: lines of name:password, or name:password:lead"
    )
    parser.add_argument(
        "--store", type=Path, metavar="DIR", help="where reviews are kept (default: your user data folder)"
    )
    parser.add_argument(
        "--records",
        type=Path,
        default=os.environ.get("RSIC_RECORDS") or None,
        metavar="DIR",
        help="keep reviews as append-only files instead, for a bucket or a network drive",
    )
    parser.add_argument("--runs", type=Path, nargs="+", default=[], metavar="DIR", help="evaluation runs to review")
    parser.add_argument("--tags", type=Path, metavar="FILE", help="the review page's word tags, one a line")


def run(options: Namespace) -> None:
    gc.disable()  # the imports make many objects and no garbage
    from rsic_app.server import Server

    gc.freeze()
    gc.enable()
    Server(**{name: value for name, value in vars(options).items() if name != "run"}).serve()
