"""Options that several commands share."""

from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path

from rsic_core.errors import InputError


def refuse_options(work: str, given: Mapping[str, object]) -> None:
    """An option that would be ignored is an error."""
    if flags := [flag for flag, value in given.items() if value]:
        raise InputError(
            f"{' and '.join(flags)} would have no effect on {work}: leave {'them' if flags[1:] else 'it'} out."
        )


def name_or_none(text: str) -> str | None:
    return None if text.lower() == "none" else text


def add_detector(parser: ArgumentParser, flag: str = "--detector") -> None:
    choices = "'bundled' (the default), 'none', or the name or path of Ultralytics weights"
    parser.add_argument(flag, default="bundled", type=name_or_none, metavar="WEIGHTS", help=choices)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="default", help="a bundled name, a checkpoint folder or a Hub id")
    add_detector(parser)


def add_bands(parser: ArgumentParser) -> None:
    parser.add_argument("--bands", type=int, nargs="+", metavar="N", help="the red, green and blue bands, from 1")


def add_wording(parser: ArgumentParser, flag: str = "--wording", default: str | None = None) -> None:
    choices = "write like one of the model's training sets"
    if default:
        choices += ", 'none', or the data's 'own' (the default)"
    parser.add_argument(flag, default=default, type=name_or_none, metavar="SET", help=choices)


def add_effects(parser: ArgumentParser) -> None:
    parser.add_argument("--effects", action="store_true", help="also measure what each box and look did to each word")


def add_destination(parser: ArgumentParser) -> None:
    parser.add_argument("repository", metavar="OWNER/NAME")
    parser.add_argument("--public", action="store_true", help="create it public instead of private")
    parser.add_argument("--update", action="store_true", help="replace the files of one that exists")
    parser.add_argument("--dry-run", type=Path, metavar="DIR", help="only put the files in this empty folder")
