"""Train a captioner, the detector or the encoder's adapter. The same command resumes a run that was stopped."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_detector, name_or_none, refuse_options
from rsic_core.errors import InputError
from rsic_lab.training.presets import PRESETS, SWITCHES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", nargs="+", required=True, metavar="DIR", help="folders, caption files or Hub ids")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="becomes the checkpoint")
    parser.add_argument(
        "--preset", choices=[*PRESETS, "detector", "adapter"], help="by default 'default', or that of --init"
    )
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
    captioner.add_argument(
        "--adapter",
        default="bundled",
        type=name_or_none,
        metavar="DIR",
        help="'bundled' (the default), 'none', or a run of --preset adapter",
    )
    captioner.add_argument("--leave-out", nargs="+", default=[], metavar="NAME", help="pictures not to train on")
    detector = parser.add_argument_group("with --preset detector")
    detector.add_argument(
        "--captioned", nargs="+", default=[], metavar="DIR", help="caption sets that lend more pictures"
    )
    detector.add_argument(
        "--tight", nargs="+", default=[], metavar="DIR", help="more box sets, whose boxes are given a margin"
    )
    detector.add_argument("--crops", type=int, help="crops in an epoch (default: 16000)")


def run(options: Namespace) -> None:
    given = {name: value for name in ("epochs", "seed", "crops") if (value := getattr(options, name)) is not None}
    if options.preset == "detector":
        _detector(options, given)
        return
    unused = {"--captioned": options.captioned, "--tight": options.tight, "--crops": "crops" in given}
    refuse_options("any training but the detector's", unused)
    refuse_options("a fine-tune, which keeps its model's", {"--adapter": options.init and options.adapter != "bundled"})
    from rsic_lab.training.plan import RunOptions

    settings = [*options.set, *(f"{name}={value}" for name, value in given.items())]
    names = ("preset", "init", "detector", "adapter", "boxes", "leave_out")
    chosen = RunOptions(options.data, options.out, settings=settings, **{n: getattr(options, n) for n in names})
    if options.preset == "adapter":
        _require_alone(options, {"--init": options.init, "--boxes": options.boxes})
        from rsic_lab.training.adapter import train_adapter

        print(train_adapter(chosen))
    else:
        from rsic_lab.training.captioner import train_captioner

        train_captioner(chosen)


def _require_alone(options: Namespace, unused: dict[str, object]) -> None:
    """The detector and the adapter each train in one process, and without the other."""
    others = {"--detector": options.detector != "bundled", "--adapter": options.adapter != "bundled"}
    refuse_options(f"the {options.preset}'s training", unused | others)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(f"The {options.preset} trains in one process: start it with python, not torchrun.")


def _detector(options: Namespace, given: dict[str, int]) -> None:
    _require_alone(options, {"--set": options.set, "--boxes": options.boxes, "--leave-out": options.leave_out})
    if min(given.get("crops", 1), given.get("epochs", 1)) < 1:
        raise InputError("--epochs and --crops must be at least 1.")
    for name in ("RANK", "LOCAL_RANK"):  # with these, Ultralytics waits for others even when torchrun started one
        os.environ.pop(name, None)
    os.environ.setdefault("YOLO_VERBOSE", "1")  # Ultralytics' progress bars
    from rsic_lab.training.detector import train_detector

    print(train_detector(options.data, options.out, options.captioned, options.init, tight=options.tight, **given))
