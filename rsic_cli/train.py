"""Train a captioner or the detector. The same command resumes a run that was stopped."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_detector
from rsic_core.errors import InputError
from rsic_lab.training.presets import PRESETS, SWITCHES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", nargs="+", required=True, metavar="DIR", help="folders, caption files or Hub ids")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="becomes the checkpoint")
    parser.add_argument("--preset", choices=[*PRESETS, "detector"], help="by default 'default', or that of --init")
    parser.add_argument("--init", metavar="MODEL", help="fine-tune this model or detector")
    add_detector(parser)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int)
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help=f"settings, or switches: {', '.join(SWITCHES)}",
    )
    detector = parser.add_argument_group("with --preset detector")
    detector.add_argument(
        "--captioned", nargs="+", default=[], metavar="DIR", help="caption sets that lend more pictures"
    )
    detector.add_argument("--crops", type=int, default=16_000, help="crops in an epoch (default: %(default)s)")


def run(options: Namespace) -> None:
    given = {name: value for name in ("epochs", "seed") if (value := getattr(options, name)) is not None}
    if options.preset != "detector":
        from rsic_lab.training.captioner import train_captioner

        settings = [*options.set, *(f"{name}={value}" for name, value in given.items())]
        train_captioner(options.data, options.out, options.preset, settings, options.init, options.detector)
        return
    if options.set or min(options.crops, given.get("epochs", 1)) < 1:
        raise InputError("The detector takes positive --epochs and --crops, and no --set.")
    os.environ.setdefault("YOLO_VERBOSE", "1")  # Ultralytics' progress bars
    from rsic_lab.training.detector import train_detector

    print(train_detector(options.data, options.out, options.captioned, options.init, crops=options.crops, **given))
