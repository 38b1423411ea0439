"""Times calls, and prints each result as a row of a Markdown table."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def milliseconds(work: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """The median over the inputs, after one call that warms up."""
    work(inputs[0])
    return 1000 * median(seconds(lambda value=value: work(value)) for value in inputs)  # type: ignore[misc]
