"""Options that several commands share."""

from argparse import ArgumentParser
from pathlib import Path


def add_detector(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--detector",
        default="bundled",
        type=lambda name: None if name.lower() == "none" else name,
        help="'bundled' (the default), 'none', or the name or path of Ultralytics weights",
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="default", help="a bundled name, a checkpoint folder or a Hub id")
    add_detector(parser)


def add_destination(parser: ArgumentParser) -> None:
    parser.add_argument("repository", metavar="OWNER/NAME")
    parser.add_argument("--public", action="store_true", help="create it public instead of private")
    parser.add_argument("--update", action="store_true", help="replace the files of one that exists")
    parser.add_argument("--dry-run", type=Path, metavar="DIR", help="only put the files in this empty folder")
