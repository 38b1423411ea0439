"""An evaluation as one self-contained page."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsic_core.imagery import read_picture
from rsic_lab.datasets import spread
from rsic_lab.evaluation.content import telling_reference
from rsic_lab.evaluation.findings import headline
from rsic_lab.evaluation.metrics import Metrics
from rsic_lab.evaluation.results import PictureResult, by_scene
from rsic_lab.evaluation.tables import PRINTED
from rsic_lab.matching import POOR_FIT

_SHOWN = 8
_APP = "http://127.0.0.1:7860"


def render_report(metrics: Metrics, results: Sequence[PictureResult], run: str) -> str:
    """`run` is the hash of the results' file, by which the review page knows it."""
    lines = {result.name: number for number, result in enumerate(results)}

    def link(**wanted: str) -> str:
        return f"{_APP}/review#{urlencode({'run': run, **wanted}, safe=',', quote_via=quote)}"

    def review(names: Iterable[str], label: str) -> str:
        return link(lines=",".join(str(lines[name]) for name in names), label=label)

    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    environment.globals.update(link=link)
    environment.filters.update(
        score=lambda value: f"{value:.3f}",
        share=lambda value: f"{value:.1%}",
        rate=lambda rate: (
            f"{rate.share:.1%} ({rate.count} of {rate.among}; {rate.interval[0]:.1%} to {rate.interval[1]:.1%})"
        ),
        span=lambda bounds: "{:.3f} to {:.3f}".format(*bounds),
        shares=lambda bounds: "{:.0%} to {:.0%}".format(*bounds),
        result=lambda name: results[lines[name]],
        review=review,
        spread=spread,
        reference=lambda one, subject: telling_reference(one.references, one.caption, subject),
        thumbnail=cache(lambda file: read_picture(file).to_data_url(224)),
    )
    scored = (result for result in results if _main_score(result) is not None)
    ordered = sorted(scored, key=lambda result: _main_score(result) or 0)
    shown = min(_SHOWN, len(ordered) // 2)
    return environment.get_template("report.html").render(
        m=metrics,
        app=_APP,
        printed=PRINTED,
        poor_fit=POOR_FIT,
        classes={scene: [results[line] for line in own] for scene, own in by_scene(results).items()},
        headline=headline(metrics.findings or ()),
        poor_fits=[one.name for one in sorted(results, key=lambda one: one.fit or 0) if (one.fit or 1) < POOR_FIT],
        groups={"Worst pictures": ordered[:shown], "Best pictures": ordered[::-1][:shown]},
        plots={axes.get_title(): _data_url(axes) for axes in _plots(metrics, results)},
    )


def _main_score(result: PictureResult) -> float | None:
    return result.score if result.references else result.fit


def _axes(title: str, xlabel: str, ylabel: str) -> Axes:
    axes = Figure(figsize=(3.6, 2.8), layout="constrained").subplots()
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    return axes


def _plots(metrics: Metrics, results: Sequence[PictureResult]) -> Iterator[Axes]:
    if scores := [result.score for result in results if result.score is not None]:
        axes = _axes("CIDEr by picture", "CIDEr", "pictures")
        axes.hist(scores, 20, range=(0, 10.001))
        yield axes
    if fits := [result.fit for result in results if result.fit is not None]:
        axes = _axes("Fit by picture", "fit", "pictures")
        axes.hist(fits, 20, range=(min(-0.2, *fits), max(0.5, *fits)))
        axes.axvline(POOR_FIT, color="k", linestyle=":")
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
