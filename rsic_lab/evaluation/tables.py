"""An evaluation's scores as a table for a spreadsheet, and as one for a paper."""

import csv
import io
import re

from rsic_lab.evaluation.metrics import SCORE_NAMES, Metrics
from rsic_lab.spreadsheets import as_text

_PRINTED = {"Bleu_1": "BLEU-1", "Bleu_2": "BLEU-2", "Bleu_3": "BLEU-3", "Bleu_4": "BLEU-4", "ROUGE_L": "ROUGE-L"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def _rows(metrics: Metrics) -> list[tuple[str, str, int, dict[str, float | None]]]:
    """System, scene class, pictures and scores."""
    rows = [(metrics.model.name, "", metrics.pictures, metrics.scores)]
    if against := metrics.against:
        rows.append((against.name, "", metrics.pictures, {name: d.other for name, d in against.differences.items()}))
    return rows + [(metrics.model.name, scene, int(s["pictures"]), dict(s)) for scene, s in metrics.by_scene.items()]


def csv_table(metrics: Metrics) -> str:
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(["system", "scene", "pictures", *SCORE_NAMES])
    for system, scene, pictures, scores in _rows(metrics):
        writer.writerow([as_text(system), as_text(scene), pictures, *map(scores.get, SCORE_NAMES)])
    return buffer.getvalue()


def latex_table(metrics: Metrics) -> str:
    """For booktabs. It has the systems' rows, and the metrics that were measured."""
    names = [name for name in SCORE_NAMES if metrics.scores[name] is not None]
    lines = [rf"\begin{{tabular}}{{l{'r' * len(names)}}}", r"\toprule"]
    lines += [" & ".join(["System", *(_PRINTED.get(name, name) for name in names)]) + r" \\", r"\midrule"]
    for system, scene, _, scores in _rows(metrics):
        if not scene:
            cells = ("--" if (score := scores.get(name)) is None else f"{score:.3f}" for name in names)
            lines.append(" & ".join([_escaped(system), *cells]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
