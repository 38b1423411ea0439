"""An evaluation's rows as tables for a spreadsheet, and for a paper."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from rsic_lab.evaluation.findings import headline
from rsic_lab.evaluation.metrics import SCORE_NAMES
from rsic_lab.evaluation.rows import DifferenceRow, FindingRow, PictureRow, Results, ScoreRow
from rsic_lab.spreadsheets import as_text

PRINTED = {name: name.replace("Bleu", "BLEU").replace("_", "-") for name in SCORE_NAMES} | {"fit": "Fit"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "“": "``", "”": "''"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}

type _Cells = Sequence[str]


def _csv(kind: Any, rows: Sequence[object]) -> str:
    columns, writer = [column.name for column in fields(kind)], csv.writer(buffer := io.StringIO())
    writer.writerow(columns)
    writer.writerows([_cell(getattr(row, column)) for column in columns] for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = " | ".join(value)
    return as_text(value) if isinstance(value, str) else value


def _latex(header: _Cells, *sections: Sequence[_Cells]) -> str:
    """For booktabs. The cells are LaTeX already."""
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule", " & ".join(header) + r" \\"]
    for rows in filter(None, sections):
        lines += [r"\midrule", *(" & ".join(cells) + r" \\" for cells in rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^“”<>|[*&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)


def _number(value: float | None) -> str:
    return "--" if value is None else f"{value:.3f}".replace("-", "$-$")


def _span(low: float, high: float) -> str:
    return f"[{_number(low)}, {_number(high)}]"


def _scores_latex(results: Results) -> str | None:
    """A row for each system, and for their difference, in the metrics that were measured."""
    metrics = results.metrics
    if not (names := [name for name in SCORE_NAMES if metrics.scores[name] is not None]):
        return None
    systems = [[_escaped(r.system), *(_number(getattr(r, n)) for n in names)] for r in results.scores if not r.scene]
    pairs = [metrics.against.differences.get(name) for name in names] if metrics.against else []
    paired = [
        ["Difference", *(_number(pair.difference if pair else None) for pair in pairs)],
        ["$p$", *("--" if not pair else "$<$0.001" if pair.p < 0.001 else _number(pair.p) for pair in pairs)],
    ]
    return _latex(["System", *map(PRINTED.__getitem__, names)], systems, paired if pairs else [])


def _differences_latex(results: Results) -> str | None:
    metric = results.metrics.main_score
    rows = {
        row.scene: [
            _escaped(row.scene) or "All",
            str(row.pictures),
            *map(_number, (row.score, row.other_score, row.difference)),
            _span(row.low, row.high),
        ]
        for row in results.differences
        if row.metric == metric
    }
    if not rows:
        return None
    systems, whole = map(_escaped, results.metrics.systems), rows.pop("")
    header = ["Class", "Pictures", *systems, f"Difference in {PRINTED[metric]}", r"95\% interval"]
    return _latex(header, list(rows.values()), [whole])


def _findings_latex(results: Results) -> str | None:
    rates = {one.title: one.rate for one in headline(results.metrics.findings or ())}
    rows = [
        [_escaped(title), f"{r.count} of {r.among}", _number(r.share), _span(*r.interval)] for title, r in rates.items()
    ]
    return _latex(["Fault", "Pictures", "Share", r"95\% interval"], rows) if rows else None


# A table with nothing to show is None.
TABLES: dict[str, Callable[[Results], str | None]] = {
    "scores.csv": lambda results: _csv(ScoreRow, results.scores),
    "differences.csv": lambda results: _csv(DifferenceRow, results.differences) if results.differences else None,
    "findings.csv": lambda results: _csv(FindingRow, results.findings),
    "pictures.csv": lambda results: _csv(PictureRow, results.pictures),
    "scores.tex": _scores_latex,
    "differences.tex": _differences_latex,
    "findings.tex": _findings_latex,
}
