"""Evaluates the bundled models and writes docs/results.md. An evaluation of the same weights is reused."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment

from rsic_core.evaluation.run import Evaluation
from rsic_core.models.checkpoint import Checkpoint, bundled_models
from rsic_core.storage import ASSETS, file_hash, key_of, read_json, write_text


def evaluations(data: Path) -> dict[str, Evaluation]:
    boxes = str(data / "overhead_boxes")
    ucm = Evaluation(str(data / "UCM_captions"), Path(), boxes=boxes)
    return {
        "default, UCM": ucm,
        "default, UCM, no detector": replace(ucm, detector=None),
        **{
            f"{name}, UCM": replace(ucm, model=name, against="default")
            for name in bundled_models()
            if name != "default"
        },
    }


def metrics_of(name: str, evaluation: Evaluation, runs: Path) -> dict[str, Any]:
    out = runs / key_of(name, Checkpoint.open(evaluation.model).hash, file_hash(ASSETS / "detector.pt"))
    return read_json(out / "metrics.json") if (out / "metrics.json").exists() else replace(evaluation, out=out).run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds UCM_captions and overhead_boxes")
    parser.add_argument("--runs", type=Path, default=Path("runs/results"))
    options = parser.parse_args()
    runs = {name: metrics_of(name, evaluation, options.runs) for name, evaluation in evaluations(options.data).items()}
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(
        n=lambda value, digits=2: f"{value:.{digits}f}" if isinstance(value, float) else "-",
        share=lambda value: f"{value:.0%}",
        span=lambda bounds: "{:.2f} to {:.2f}".format(*bounds),
    )
    page = environment.from_string(Path(__file__).with_name("results.md.jinja").read_text(encoding="utf-8"))
    write_text(Path(__file__).parents[1] / "docs" / "results.md", page.render(runs=runs))


if __name__ == "__main__":
    main()
