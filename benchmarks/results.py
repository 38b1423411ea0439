"""Evaluates the bundled models, and writes docs/results.md. Finished work is reused."""

import argparse
import platform
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Final

from benchmarks.doc_pages import write_page
from rsic_core.hashing import file_hash, key_of
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_lab.evaluation.metrics import METRICS_FILE, Metrics
from rsic_lab.evaluation.run import Evaluation

_QUICK: Final = ("java", "retrieval", "deletion", "references")
_SETS = {"UCM": "UCM_captions", "RSICD": "RSICD", "NWPU_12": "NWPU_12"}


def evaluations(data: Path, one_look: str | None) -> dict[str, dict[str, Evaluation]]:
    """The page's groups of rows."""
    val = {
        f"default, {name}": Evaluation(str(data / folder), Path(), against=one_look) for name, folder in _SETS.items()
    }
    ucm, quick = val["default, UCM"], replace(val["default, UCM"], skip=_QUICK, against=None)
    val["default, UCM"] = replace(ucm, boxes=str(data / "overhead_boxes"))
    papers = {f"{name}, UCM": replace(ucm, model=name, against=None) for name in ("rethinking-paper", "objects-paper")}
    tested = {name: replace(val[name], against=None) for name in ("default, UCM", "default, RSICD")} | papers
    return {
        "val": val | papers,
        "test": {n: replace(e, split="test", boxes=None, against=None, skip=_QUICK[2:]) for n, e in tested.items()},
        "others": {
            "tanks": replace(quick, boxes=str(data / "airbus_tanks")),
            "no detector": replace(quick, detector=None),
        },
    }


def metrics_of(evaluation: Evaluation, runs: Path) -> Metrics:
    models = [Checkpoint.open(name).hash for name in (evaluation.model, evaluation.against) if name]
    out = runs / key_of(replace(evaluation, model="", against=None), models, file_hash(locate_weights(BUNDLED)))
    if not (out / METRICS_FILE).exists():
        replace(evaluation, out=out).run()
    return Metrics.load(out / METRICS_FILE)


def processor() -> str:
    if platform.system() != "Linux":
        return platform.processor()
    facts = subprocess.run(["lscpu"], capture_output=True, text=True, check=True).stdout
    name = facts.partition("Model name:")[2].strip().splitlines()[0]
    return f"{name} with AVX-512 VNNI and bfloat16" if "avx512_vnni" in facts and "avx512_bf16" in facts else name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the three caption sets, overhead_boxes and airbus_tanks")
    parser.add_argument("--one-look", help="the default's recipe trained with --set one-look")
    parser.add_argument("--runs", type=Path, default=Path("runs/results"))
    options = parser.parse_args()
    groups = {
        group: {name: metrics_of(evaluation, options.runs) for name, evaluation in rows.items()}
        for group, rows in evaluations(options.data, options.one_look).items()
    }
    write_page("results.md", **groups, processor=processor())


if __name__ == "__main__":
    main()
