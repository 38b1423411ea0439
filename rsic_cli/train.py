"""Train a captioner or the detector. The same command resumes a run that was stopped."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_detector, refuse_options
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
    captioner = parser.add_argument_group("for a captioner")
    captioner.add_argument("--boxes", nargs="+", default=[], metavar="DIR", help="box sets, whose crops teach counting")
    captioner.add_argument("--leave-out", nargs="+", default=[], metavar="NAME", help="pictures not to train on")
    detector = parser.add_argument_group("with --preset detector")
    detector.add_argument(
        "--captioned", nargs="+", default=[], metavar="DIR", help="caption sets that lend more pictures"
    )
    detector.add_argument("--crops", type=int, help="crops in an epoch (default: 16000)")


def run(options: Namespace) -> None:
    given = {name: value for name in ("epochs", "seed", "crops") if (value := getattr(options, name)) is not None}
    if options.preset != "detector":
        refuse_options("a captioner's training", {"--captioned": options.captioned, "--crops": "crops" in given})
        from rsic_lab.training.captioner import train_captioner
        from rsic_lab.training.plan import RunOptions

        settings = [*options.set, *(f"{name}={value}" for name, value in given.items())]
        chosen = {name: getattr(options, name) for name in ("preset", "init", "detector", "boxes", "leave_out")}
        train_captioner(RunOptions(options.data, options.out, settings=settings, **chosen))
        return
    unused = {"--set": options.set, "--boxes": options.boxes, "--leave-out": options.leave_out}
    refuse_options("the detector's training", unused | {"--detector": options.detector != "bundled"})
    if min(given.get("crops", 1), given.get("epochs", 1)) < 1:
        raise InputError("--epochs and --crops must be at least 1.")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("The detector trains in one process: start it with python, not torchrun.")
    for name in ("RANK", "LOCAL_RANK"):  # with these, Ultralytics waits for others even when torchrun started one
        os.environ.pop(name, None)
    os.environ.setdefault("YOLO_VERBOSE", "1")  # Ultralytics' progress bars
    from rsic_lab.training.detector import train_detector

    print(train_detector(options.data, options.out, options.captioned, options.init, **given))
