"""Fills a page of the manual from its template here."""

from pathlib import Path

from jinja2 import Environment

from rsic_core.files import read_text, write_file
from rsic_lab.evaluation.intervals import Difference


def paired(change: Difference) -> str:
    return "{:+.2f} ({:.2f} to {:.2f})".format(change.difference, *change.interval)


def verdict(change: Difference) -> str:
    low, high = change.interval
    return "better" if low > 0 else "worse" if high < 0 else "inconclusive"


def write_page(name: str, **values: object) -> None:
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(
        n=lambda value, digits=2: f"{value:.{digits}f}" if isinstance(value, float) else "-",
        share=lambda value: f"{value:.0%}",
        span=lambda bounds: "{:.2f} to {:.2f}".format(*bounds),
        rate=lambda rate: f"{rate.share:.0%} ({rate.count} of {rate.among})" if rate else "-",
    )
    environment.globals.update(paired=paired, verdict=verdict)
    template = environment.from_string(read_text(Path(__file__).with_name(f"{name}.jinja")))
    write_file(Path(__file__).parents[1] / "docs" / name, template.render(values))
