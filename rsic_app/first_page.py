"""The first example's answer, saved, so that the page opens playing before any model is loaded.

After a change to the default model, the detector or that example, run `python -m rsic_app.first_page`.
"""

from dataclasses import dataclass

from rsic_app.answers import Answer, Answers
from rsic_app.limits import PRIVATE
from rsic_app.questions import FIRST_EXAMPLE, Question
from rsic_app.registry import Registry
from rsic_app.workbench import Workbench
from rsic_core.files import json_line, parse_json, read_text, write_file
from rsic_core.hashing import file_hash
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_core.paths import EXAMPLES
from rsic_core.validation import validated

SAVED = EXAMPLES[FIRST_EXAMPLE].with_name("first_page.json")
_MODEL = "default"


@dataclass(frozen=True)
class _Saved:
    fingerprint: str
    answer: Answer


def first_question(registry: Registry) -> Question:
    return Question(model=next(iter(registry.models)), detector=next(iter(registry.detectors)))


def saved_answer(registry: Registry) -> Answer | None:
    """None unless it was made from the very files that this server would use."""
    question = first_question(registry)
    if (registry.models[question.model], registry.detectors[question.detector]) != (_MODEL, BUNDLED):
        return None
    saved = parse_json(read_text(SAVED), SAVED.name)
    if saved["fingerprint"] != _fingerprint():
        return None
    return validated(_Saved, saved, f"{SAVED.name} is out of date (run python -m rsic_app.first_page)").answer


def save() -> None:
    registry = Registry.of(_MODEL, BUNDLED)
    answer = Answers(Workbench(registry, PRIVATE)).answer("", first_question(registry))
    write_file(SAVED, json_line(_Saved(_fingerprint(), answer)) + "\n")


def _fingerprint() -> str:
    model = sorted(Checkpoint.open(_MODEL).folder.glob("[!.]*.*"))
    return file_hash(*model, locate_weights(BUNDLED), EXAMPLES[FIRST_EXAMPLE])


if __name__ == "__main__":
    save()
