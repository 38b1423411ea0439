"""Score a model, or anyone's predictions, on a data set or a folder of pictures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rsic_cli.options import add_detector, add_wording, refuse_options

if TYPE_CHECKING:
    from rsic_lab.evaluation.metrics import Metrics

_SEARCH = {"beam-size": int, "max-steps": int, "epsilon": float}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", required=True, metavar="DIR", help="a folder, a caption file or a Hub id")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets report.html, results and tables")
    parser.add_argument(
        "--model", "--predictions", default="default", help="a model, or predictions as .json, .jsonl, .csv or .tsv"
    )
    parser.add_argument("--against", metavar="MODEL", help="another model or file, for a paired test")
    parser.add_argument("--names", nargs="+", default=[], metavar="NAME", help="what the report and tables call them")
    parser.add_argument("--fit", action="store_true", help="also match captions with pictures; needs no references")
    parser.add_argument("--no-references", action="store_true", help="read only the folder's pictures")
    parser.add_argument("--boxes", metavar="DIR", help="a YOLO-layout set, for pointing, counting and the detector")
    slow = ["java", "retrieval", "deletion", "references"]
    parser.add_argument("--skip", nargs="+", default=[], choices=slow, help="leave out slow parts")
    pictures = parser.add_argument_group("which pictures")
    pictures.add_argument(
        "--split", choices=["train", "val", "test", "all"], help="by default val, or all if the set names no splits"
    )
    pictures.add_argument("--scenes", nargs="+", default=[], metavar="CLASS", help="only these scene classes")
    pictures.add_argument("--ids", nargs="+", default=[], metavar="ID", help="only these pictures, by id or name")
    pictures.add_argument("--limit", type=int, metavar="N", help="at most so many, evenly spread")
    for prefix, side in (("--", "--model"), ("--against-", "--against")):
        add_detector(parser, f"{prefix}detector")
        add_wording(parser, f"{prefix}wording", "own")
        for name, kind in _SEARCH.items():
            parser.add_argument(prefix + name, type=kind, metavar="N", help=f"for {side}; by default its own")


def run(options: Namespace) -> None:
    from rsic_lab.evaluation.predictions import is_predictions
    from rsic_lab.evaluation.run import REPORT_FILE, Evaluation

    if is_predictions(options.model):
        idle = _settings_given(options, "--")
        if options.boxes:  # they score the detector alone
            idle |= {"--detector": False, "--boxes": not options.detector}
        refuse_options("a file of predictions", idle)
    if not options.against or is_predictions(options.against):
        refuse_options("this evaluation", _settings_given(options, "--against-"))
    metrics = Evaluation(**{name: value for name, value in vars(options).items() if name != "run"}).run().metrics
    _print_summary(metrics)
    print(f"Report: {options.out / REPORT_FILE}\nReview: rsic app --runs {options.out}")


def _settings_given(options: Namespace, prefix: str) -> dict[str, bool]:
    defaults = {"detector": "bundled", "wording": "own"} | dict.fromkeys(_SEARCH)
    return {
        prefix + name: getattr(options, (prefix + name)[2:].replace("-", "_")) != default
        for name, default in defaults.items()
    }


def _print_summary(metrics: Metrics) -> None:
    from rsic_lab.datasets.captions import name_some
    from rsic_lab.evaluation.findings import headline

    print(f"{metrics.systems[0]} on {metrics.pictures:,} pictures (split: {metrics.split})")
    for caveat, names in metrics.caveats().items():
        print(f"{caveat} ({len(names)}): {name_some(names)}")
    if metrics.predictions_elsewhere:
        print(f"Predictions for {metrics.predictions_elsewhere:,} pictures of other splits are not scored.")
    if metrics.wording:
        print(f"Wording: {metrics.wording}")
    for name, (low, high) in metrics.intervals.items():
        line = f"{name:8} {metrics.scores[name]:.3f}  ({low:.3f} to {high:.3f})"
        if metrics.against and (pair := metrics.against.differences.get(name)):
            paired = f"{pair.difference:+.3f} ({pair.interval[0]:+.3f} to {pair.interval[1]:+.3f}, {pair.significance})"
            line += f"  minus {metrics.systems[1]}: {paired}"
        print(line)
    for name, reason in metrics.missing.items() if metrics.cider_corpus else ():
        print(f"{name:8} missing. {reason}")
    if not metrics.intervals:
        print("There are no references to score against: add --fit to match the captions with the pictures.")
    for finding in headline(metrics.findings or ()):
        print(f"{finding.title}: {finding.rate.count} of {finding.rate.among} pictures")
