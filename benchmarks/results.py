"""Evaluates the bundled models, trains the ablations, and writes docs/results.md. Finished work is reused."""

import argparse
import platform
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment

from benchmarks.ablations import STUDIES, SWEEPS, Comparisons
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.detector import locate_weights
from rsic_core.storage import file_hash, key_of, read_json, read_text, write_text
from rsic_lab.evaluation.run import Evaluation

_QUICK = ("java", "retrieval", "deletion", "references")


def evaluations(data: Path, dota: str) -> dict[str, dict[str, Evaluation]]:
    """The page's groups of rows."""
    ucm = Evaluation(str(data / "UCM_captions"), Path(), boxes=str(data / "overhead_boxes"))
    val = {"default, UCM": ucm, "default, RSICD": Evaluation(str(data / "RSICD"), Path())}
    variants = {
        f"{name}, {variant}": replace(evaluation, skip=_QUICK, **change)  # type: ignore[arg-type]
        for name, evaluation in val.items()
        for variant, change in {
            "no detector": {"detector": None},
            "yolo26n-obb": {"detector": dota},
            "float32 PyTorch": {"device": "cpu"},
        }.items()
    }
    val |= {f"{name}, UCM": replace(ucm, model=name, against="default") for name in STUDIES if name != "default"}
    test = {
        name: replace(each, split="test", boxes=None, skip=["deletion", "references"]) for name, each in val.items()
    }
    return {"val": val, "variants": variants, "test": test}


def metrics_of(evaluation: Evaluation, runs: Path) -> dict[str, Any]:
    models = [Checkpoint.open(name).hash for name in (evaluation.model, evaluation.against) if name]
    detector = evaluation.detector and file_hash(locate_weights(evaluation.detector))
    out = runs / key_of(Path(evaluation.data).name, evaluation.split, evaluation.device, models, detector)
    return read_json(out / "metrics.json") if (out / "metrics.json").exists() else replace(evaluation, out=out).run()


def processor() -> str:
    if platform.system() != "Linux":
        return platform.processor()
    facts = subprocess.run(["lscpu"], capture_output=True, text=True, check=True).stdout
    name = facts.partition("Model name:")[2].strip().splitlines()[0]
    return name + " with AVX-512 VNNI and bfloat16" * ("avx512_vnni" in facts and "avx512_bf16" in facts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds UCM_captions, RSICD and overhead_boxes")
    parser.add_argument("--runs", type=Path, default=Path("runs/results"))
    parser.add_argument("--dota", default="yolo26n-obb.pt", help="a local copy spares the download")
    options = parser.parse_args()
    groups = {
        group: {name: metrics_of(evaluation, options.runs) for name, evaluation in rows.items()}
        for group, rows in evaluations(options.data, options.dota).items()
    }
    comparisons = Comparisons(str(options.data / "UCM_captions"), options.runs)
    studies = {preset: comparisons.study(preset) for preset in STUDIES}
    sweeps = {model: comparisons.sweep(model) for model in SWEEPS}

    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(
        n=lambda value, digits=2: f"{value:.{digits}f}" if isinstance(value, float) else "-",
        share=lambda value: f"{value:.0%}",
        span=lambda bounds: "{:.2f} to {:.2f}".format(*bounds),
    )
    page = environment.from_string(read_text(Path(__file__).with_name("results.md.jinja")))
    text = page.render(**groups, studies=studies, settings=STUDIES, sweeps=sweeps, processor=processor())
    write_text(Path(__file__).parents[1] / "docs" / "results.md", text)


if __name__ == "__main__":
    main()
