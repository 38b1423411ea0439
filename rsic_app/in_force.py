"""Names each part of a question that is in force, so that the page can show it and remove it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import PurePath

from rsic_app.answers import Answer
from rsic_app.questions import Question
from rsic_core.imagery.picture import Box

# A field that is not here is shown by its name and value.
_LABELS = {
    "other_model": "beside {}",
    "text": "your sentence",
    "prefix": "starts with “{}”",
    "beam_size": "beam {}",
    "max_steps": "most steps {}",
    "stop_at": "stop at {:g}%",
    "effects": "effects measured",
}


@dataclass(frozen=True)
class Part:
    label: str
    field: str
    box: Box | None = None  # where the field is a list, the one that this part is


def parts_in_force(answer: Answer, default: Question) -> Iterator[Part]:
    question = answer.question
    for name in (field.name for field in fields(Question)):
        if (value := getattr(question, name)) == getattr(default, name):
            continue
        match name:
            case "file":
                yield Part(PurePath(value).name, name)
            case "tile":
                yield Part(f"tile {value + 1}", name)
            case "whole":
                yield Part("described as one" if value else "tiled", name)
            case "covered":
                yield from (Part(f"cover {number}", name, box) for number, box in enumerate(value, 1))
            case "hidden":
                for box, index in zip(value, answer.facts.hidden_objects, strict=False):
                    label = "a withheld box, not found now" if index is None else f"box {index + 1} withheld"
                    yield Part(label, name, box)
            case "other_model" | "effects" if answer.scene:
                yield Part(f"{_LABELS[name].format(value)}, in a tile", name)
            case _:
                yield Part(_LABELS.get(name, name.replace("_", " ") + " {}").format(value), name)
