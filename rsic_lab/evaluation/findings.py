"""The faults that a system makes more often than the references' own writers do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rsic_core.text import OBJECT_OF_NOUN, tokenize
from rsic_lab.counts import NUMERALS
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.intervals import Interval, Rate, interval
from rsic_lab.evaluation.mistakes import checked_counts, unsupported_objects
from rsic_lab.evaluation.scores import Cider
from rsic_lab.scene_names import names_scene

_FUNCTION_WORDS = """a an the this that these those it its there here they them is are was were be been being has have
    of in on at to by with from for and or while which as near next beside around between some several many lots lot
    few very piece area picture image"""
_IGNORED = {*_FUNCTION_WORDS.split(), *NUMERALS}
_PLURAL = re.compile(r"(?<=ch|sh|ss)es$|(?<![su])s$")
_AGREED = 0.6  # of a picture's references hold a word, for a caption to miss it
_LEAST_PICTURES = 3
_WITHOUT_WRITERS = 0.1  # the rate to beat where pictures have one reference each
_SHOWN = 12


class _Fault(NamedTuple):
    kind: Literal["scene", "missed", "invented", "count"]
    subject: str
    instead: str = ""

    def __str__(self) -> str:
        return {
            "scene": f"{self.subject} is taken for {self.instead}",
            "missed": f"“{self.subject}” is missed",
            "invented": f"“{self.subject}” is invented",
            "count": f"The count of {self.subject}s is wrong",
        }[self.kind]


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    rate: Rate  # among the pictures where the fault could occur
    writers: float | None  # the same rate for one reference against the others
    pictures: list[str]


@dataclass(frozen=True)
class LossSplit:
    """Of the CIDEr lost against each picture's best reference. The rest is lost to wording alone."""

    content: float  # on pictures with a wrong scene, object or count
    interval: Interval
    pictures: list[str]


def findings(samples: Sequence[Sample], captions: Sequence[str]) -> list[Finding]:
    """The commonest first. Each one's interval lies wholly above the writers'."""
    scenes = sorted({sample.scene for sample in samples} - {""})
    system: dict[_Fault, list[tuple[str, bool]]] = defaultdict(list)
    writers: dict[_Fault, list[bool]] = defaultdict(list)
    for sample, caption in zip(samples, captions, strict=True):
        for fault, made in _chances(caption, sample.captions, sample.scene, scenes):
            system[fault].append((sample.name, made))
        distinct = list(dict.fromkeys(sample.captions))
        for own in distinct if len(distinct) > 1 else ():
            for fault, made in _chances(own, [text for text in distinct if text != own], sample.scene, scenes):
                writers[fault].append(made)
    found = []
    for fault, chances in system.items():
        rate, usual = Rate.of([made for _, made in chances]), Rate.of(writers[fault]) if writers[fault] else None
        if rate.count >= _LEAST_PICTURES and rate.interval[0] > (usual.interval[1] if usual else _WITHOUT_WRITERS):
            pictures = [name for name, made in chances if made]
            found.append(Finding(fault.kind, str(fault), rate, usual.share if usual else None, pictures))
    return sorted(found, key=lambda finding: -finding.rate.count)[:_SHOWN]


def _chances(caption: str, references: Sequence[str], scene: str, scenes: list[str]) -> Iterator[tuple[_Fault, bool]]:
    """Each fault that this caption could make, and whether it does."""
    said, theirs = _content(caption), list(map(_content, references))
    for word in sorted(said.union(*theirs)):
        share = sum(word in words for words in theirs) / len(theirs)
        if share >= _AGREED:
            yield _Fault("missed", word), word not in said
        if word in said:
            yield _Fault("invented", word), not share
    for label, agrees in checked_counts(caption, references).items():
        yield _Fault("count", label), not agrees
    if scene:
        wrong, written = not names_scene(caption, scene), " . ".join(references)
        for other in scenes:
            taken = wrong and names_scene(caption, other) and not names_scene(written, other)
            yield _Fault("scene", scene, other), taken


def _content(sentence: str) -> set[str]:
    """Words that say something, with a plural and an object's other names as one."""
    words = (OBJECT_OF_NOUN.get(word, word) for word in tokenize(sentence) if word not in _IGNORED)
    return {_PLURAL.sub("", word) for word in words} - _IGNORED - {""}


def loss_split(samples: Sequence[Sample], captions: Sequence[str], cider: Cider) -> LossSplit | None:
    rows, faulty = [], []
    for sample, caption in zip(samples, captions, strict=True):
        references, scene = sample.captions, sample.scene
        *best, own = cider([*references, caption], [references] * (len(references) + 1))
        unnamed = bool(scene) and names_scene(" . ".join(references), scene) and not names_scene(caption, scene)
        wrong = (
            unnamed or unsupported_objects(caption, references) or not all(checked_counts(caption, references).values())
        )
        faulty += [sample.name] * bool(wrong)
        rows.append([(loss := max(0, max(best) - own)) * bool(wrong), loss])
    if (totals := np.sum(rows, 0))[1] < 1e-6:
        return None
    return LossSplit(float(totals[0] / totals[1]), interval(rows, lambda m: m[:, 0] / m[:, 1].clip(1e-12)), faulty)
