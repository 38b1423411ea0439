"""Score a model, or anyone's predictions, on a data set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_detector, add_wording, refuse_options

_SEARCH = {"--beam-size": int, "--max-steps": int, "--epsilon": float}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", required=True, metavar="DIR", help="a folder, a caption file or a Hub id")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets metrics.json, results.jsonl and report.html"
    )
    parser.add_argument(
        "--model", "--predictions", default="default", help="a model, or predictions as .json, .jsonl, .csv or .tsv"
    )
    add_detector(parser)
    add_wording(parser, default="own")
    parser.add_argument("--split", default="val", choices=["train", "val", "test"])
    parser.add_argument("--against", metavar="MODEL", help="another model or file, for a paired test")
    add_detector(parser, "--against-detector")
    add_wording(parser, "--against-wording", "own")
    parser.add_argument("--boxes", metavar="DIR", help="a YOLO-layout set, for pointing, counting and the detector")
    parser.add_argument("--scenes", nargs="+", default=[], metavar="CLASS", help="only these scene classes")
    parser.add_argument("--ids", nargs="+", default=[], metavar="ID", help="only these pictures, by id or name")
    parser.add_argument("--limit", type=int, metavar="N", help="at most so many, evenly spread")
    for flag, kind in _SEARCH.items():
        parser.add_argument(flag, type=kind, help="for --model; by default its own")
    parser.add_argument(
        "--skip",
        nargs="+",
        default=[],
        choices=["java", "retrieval", "deletion", "references"],
        help="leave out slow parts",
    )


def run(options: Namespace) -> None:
    from rsic_lab.datasets.captions import name_some
    from rsic_lab.evaluation.predictions import is_predictions
    from rsic_lab.evaluation.run import REPORT_FILE, Evaluation

    if is_predictions(options.model):
        idle = {
            "--detector": options.detector != "bundled" and not options.boxes,
            "--wording": options.wording != "own",
        }
        idle |= {flag: getattr(options, flag[2:].replace("-", "_")) is not None for flag in _SEARCH}
        refuse_options("a file of predictions", idle | {"--boxes": options.boxes and not options.detector})
    if not options.against or is_predictions(options.against):
        idle = {"--against-detector": options.against_detector != "bundled"}
        refuse_options("this evaluation", idle | {"--against-wording": options.against_wording != "own"})
    metrics = Evaluation(**{name: value for name, value in vars(options).items() if name != "run"}).run()
    for reason, names in {
        "Left out because a model was trained on them": metrics.left_out_as_trained_on,
        "Left out because they cannot be described": metrics.unreadable,
        "Left out because they have no prediction": metrics.without_prediction,
        "Scored with a blank caption": metrics.blank_captions,
    }.items():
        if names:
            print(f"{reason} ({len(names)}): {name_some(names)}")
    if metrics.wording:
        print(f"Wording: {metrics.wording}")
    for name, (low, high) in metrics.intervals.items():
        line = f"{name:8} {metrics.scores[name]:.3f}  ({low:.3f} to {high:.3f})"
        if metrics.against and (pair := metrics.against.differences.get(name)):
            paired = f"{pair.difference:+.3f} ({pair.interval[0]:+.3f} to {pair.interval[1]:+.3f}, p = {pair.p:.3f})"
            line += f"  minus {metrics.against.name}: {paired}"
        print(line)
    for name, reason in metrics.missing.items():
        print(f"{name:8} missing. {reason}")
    for finding in (metrics.findings or [])[:5]:
        print(f"{finding.title} in {finding.rate.count} of {finding.rate.among} pictures.")
    print(f"Report: {options.out / REPORT_FILE}")
