"""The explain page's questions and exports as its server answers them, at a usual size and at ten times the pixels."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.scene import write_scene
from benchmarks.timing import milliseconds, row, seconds
from rsic_app.answers import Answers
from rsic_app.exports import PICTURE_KINDS, SCENE_KINDS, export
from rsic_app.first_page import first_question
from rsic_app.guards import uploads_folder
from rsic_app.limits import PRIVATE
from rsic_app.questions import Question
from rsic_app.registry import Registry
from rsic_app.workbench import Workbench

_PICTURES, _SCENES = (640, 2024), (2560, 8096)  # sides
_REPEATS = range(3)
_OPTIONS = {"words": [0, 1, 2], "steps": True, "boxes": True, "picture": True, "columns": 2}
_CHANGES: dict[str, dict[str, Any]] = {
    "Your sentence": {"text": "many buildings and green trees are near a river"},
    "Effects": {"effects": True},
    "Compare with objects-paper, once both have seen it": {"other_model": "objects-paper"},
}


def upload_path(name: str) -> Path:
    """As Gradio would place it."""
    (folder := uploads_folder() / secrets.token_hex(32)).mkdir()
    return folder / name


def picture_times(answers: Answers, question: Question) -> dict[str, float]:
    ask, sizes = partial(answers.answer, ""), count(100)

    def opened() -> None:
        (copy := upload_path("copy.tif")).hardlink_to(question.file)
        ask(replace(question, file=str(copy)))

    features: dict[str, Callable[[], object]] = {
        "Open": opened,
        "Cover a place": lambda: ask(replace(question, covered=((0, 0, next(sizes), 100),))),
        **{name: partial(ask, replace(question, **change)) for name, change in _CHANGES.items()},
    }
    return _timed(features | _exports(answers, question, PICTURE_KINDS))


def scene_times(answers: Answers, question: Question) -> dict[str, float]:
    def scan() -> None:
        have = 0
        while (scanned := answers.scan("", question, have)).objects is None:
            have = scanned.start + len(scanned.tiles)

    return {"Scan": 1000 * seconds(scan)} | _timed(_exports(answers, question, SCENE_KINDS))


def _exports(answers: Answers, question: Question, kinds: dict[str, str]) -> dict[str, Callable[[], object]]:
    saved = partial(export, answers, "", question, options=_OPTIONS, folder=uploads_folder())
    return {f"Export: {name}": partial(saved, kind) for kind, name in kinds.items()}


def _timed(features: dict[str, Callable[[], object]]) -> dict[str, float]:
    return {name: milliseconds(lambda _, work=work: work(), _REPEATS) for name, work in features.items()}  # type: ignore[misc]


def main() -> None:
    registry = Registry.of("default", "bundled")
    answers = Answers(Workbench(registry, PRIVATE))
    for kind, sides, measure in (("picture", _PICTURES, picture_times), ("scene", _SCENES, scene_times)):
        times = []
        for side in sides:
            write_scene(path := upload_path(f"{side}.tif"), side)
            times.append(measure(answers, replace(first_question(registry), file=str(path), whole=kind == "picture")))
        row(f"A {kind}", *(f"{side:,} px" for side in sides), "Ratio")
        for name, usual in times[0].items():
            row(name, f"{usual:,.0f} ms", f"{times[1][name]:,.0f} ms", f"{times[1][name] / usual:.1f}")


if __name__ == "__main__":
    main()
