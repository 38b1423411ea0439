"""An evaluation as one self-contained page."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Environment
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsic_core.files import read_text
from rsic_core.imagery import read_picture
from rsic_lab.evaluation.metrics import SCORE_NAMES, Metrics
from rsic_lab.evaluation.results import PictureResult

_SHOWN = 8
_REVIEW = "http://127.0.0.1:7860/review"


def render_report(metrics: Metrics, results: Sequence[PictureResult], run: str) -> str:
    """`run` is the hash of the results' file, by which the review page knows it."""
    lines = {result.name: number for number, result in enumerate(results)}
    ordered = sorted(results, key=lambda result: result.score or 0)
    environment = Environment(autoescape=True)
    environment.filters.update(
        score=lambda value: f"{value:.3f}",
        share=lambda value: f"{value:.1%}",
        rate=lambda rate: (
            f"{rate.share:.1%} ({rate.count} of {rate.among}; {rate.interval[0]:.1%} to {rate.interval[1]:.1%})"
        ),
        span=lambda bounds: "{:.3f} to {:.3f}".format(*bounds),
        result=lambda name: results[lines[name]],
        review=lambda names: f"{_REVIEW}#run={run}&lines={','.join(str(lines[name]) for name in names)}",
        thumbnail=lambda file: read_picture(file).to_data_url(224),
    )
    page = environment.from_string(read_text(Path(__file__).with_name("report.html")))
    groups = {"Best pictures": ordered[::-1][:_SHOWN], "Worst pictures": ordered[:_SHOWN]}
    plots = {axes.get_title(): _data_url(axes) for axes in _plots(metrics, results)}
    return page.render(m=metrics, names=SCORE_NAMES, groups=groups, plots=plots)


def _axes(title: str, xlabel: str, ylabel: str) -> Axes:
    axes = Figure(figsize=(3.6, 2.8), layout="constrained").subplots()
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    return axes


def _plots(metrics: Metrics, results: Sequence[PictureResult]) -> Iterator[Axes]:
    axes = _axes("CIDEr by picture", "CIDEr", "pictures")
    axes.hist([result.score or 0 for result in results], 20, range=(0, 10.001))
    yield axes
    if steps := metrics.steps:
        axes = _axes("Steps a word", "steps", "share of words")
        axes.bar([str(count) for count in range(len(steps.histogram))], steps.histogram)
        yield axes
        if steps.calibration:
            said, true, _ = zip(*steps.calibration.bins, strict=True)
            axes = _axes("Calibration", "a step's confidence", "probability of the true word")
            axes.plot([0, 1], [0, 1], "k:", said, true, "o-")
            yield axes


def _data_url(axes: Axes) -> str:
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="svg")  # type: ignore[union-attr]
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
