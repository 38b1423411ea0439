"""Score a model, or anyone's predictions, on a data set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rsic_cli.options import add_detector


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", required=True, metavar="DIR", help="a folder, a caption file or a Hub id")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets metrics.json, results.jsonl and report.html"
    )
    parser.add_argument(
        "--model", "--predictions", default="default", help="a model, or a .json file in COCO's result format"
    )
    add_detector(parser)
    parser.add_argument("--split", default="val", choices=["train", "val", "test"])
    parser.add_argument("--against", metavar="MODEL", help="another model or .json file, for a paired test")
    parser.add_argument("--boxes", metavar="DIR", help="a YOLO-layout set, for pointing and the detector's mAP50")
    parser.add_argument(
        "--skip",
        nargs="+",
        default=[],
        choices=["java", "retrieval", "deletion", "references"],
        help="leave out slow parts",
    )


def run(options: Namespace) -> None:
    from rsic_lab.evaluation.run import Evaluation

    metrics = Evaluation(**{name: value for name, value in vars(options).items() if name != "run"}).run()
    for name, (low, high) in metrics["intervals"].items():
        line = f"{name:8} {metrics[name]:.3f}  ({low:.3f} to {high:.3f})"
        if pair := metrics.get("against", {}).get(name):
            paired = "{difference:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f}, p = {p:.3f})".format(**pair)
            line += f"  minus {metrics['against']['name']}: {paired}"
        print(line)
    for name, reason in metrics["missing"].items():
        print(f"{name:8} missing. {reason}")
    print(f"Report: {options.out / 'report.html'}")
