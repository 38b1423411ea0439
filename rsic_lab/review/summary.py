"""The lead's view: progress, disagreements, errors and agreement. Every rate carries its denominator."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import krippendorff
import numpy as np

from rsic_core.errors import InputError
from rsic_core.text import tokenize
from rsic_lab.evaluation.intervals import Rate
from rsic_lab.review.comparison import Preference, preference_in
from rsic_lab.review.labels import VERDICTS, Answer, Judged, judged_items
from rsic_lab.review.sampling import RandomSample, samples_of
from rsic_lab.review.store import Store

_WORDS_SHOWN = 25
_BANDS = 12  # at most, across a measure


@dataclass(frozen=True)
class Tally:
    name: str
    items: list[int]
    of: int

    @property
    def rate(self) -> Rate | None:
        return Rate.of([True] * len(self.items) + [False] * (self.of - len(self.items))) if self.of else None


@dataclass(frozen=True)
class Progress:
    name: str
    done: int
    assigned: int | None


@dataclass(frozen=True)
class Agreement:
    name: str
    alpha: float | None


@dataclass(frozen=True)
class Summary:
    basis: str
    samples: list[RandomSample]
    progress: list[Progress]
    disputed: list[int]
    waiting: list[int]  # for another annotator
    errors: Tally
    verdicts: list[Tally]
    by_tag: list[Tally]
    by_word: list[Tally]
    by_scene: list[Tally]
    by_steps: list[Tally]
    by_confidence: list[Tally]
    by_fit: list[Tally]
    overlapping: int
    agreement: list[Agreement]
    preference: Preference | None  # of a comparison, which has no errors to count


def summarize(store: Store, collection: int, sample: int | None = None) -> Summary:
    """Over one random sample, or with None over whatever has been judged."""
    judged = judged_items(store, collection)
    samples = {one.id: one for one in samples_of(store, collection)}
    with store.reading() as database:
        assigned = database.execute("SELECT item, annotator FROM assignments WHERE sample = ?", [sample]).fetchall()
        query = "SELECT caption, scene, steps, confidence, fit FROM items LEFT JOIN fits ON item = id WHERE id = ?"
        items = {item: database.execute(query, [item]).fetchone() for item in judged}
    if sample is None:
        basis = "everything judged so far, which is not a random sample and is no estimate of the whole collection"
    elif sample in samples:
        basis = "random sample {0.id} ({0.size} of {0.population} items, seed {0.seed})".format(samples[sample])
        judged = {item: judged[item] for item, _ in assigned if item in judged}
    else:
        raise InputError("This collection has no such sample.")
    settled = {item: answer for item, entry in judged.items() if (answer := entry.settled)}
    faulty = {item for item, answer in settled.items() if answer.verdict in ("partly", "wrong")}
    with store.reading() as database:
        preference = preference_in(database, collection, {item: answer.verdict for item, answer in settled.items()})

    def errors_by[T: (str, int)](group_of: dict[int, T], name: Callable[[T], str]) -> list[Tally]:
        groups = defaultdict(list)
        for item, group in group_of.items():
            groups[group].append(item)
        return [_rate(name(group), faulty.intersection(own), len(own)) for group, own in sorted(groups.items())]

    def errors_against(measure: str, narrowest: float) -> list[Tally]:
        values = {item: items[item][measure] for item in settled if items[item][measure] is not None}
        width = _band_width(list(values.values()), narrowest)
        bands = {item: math.floor(value / width + 1e-9) for item, value in values.items()}
        return errors_by(bands, lambda band: f"{band * width:g} to {(band + 1) * width:g}")

    tags = sorted(
        {
            tag
            for entry in judged.values()
            for answer in (*entry.answers.values(), entry.ruling)
            if answer
            for tag in answer.tags
        }
    )
    among = len(settled)
    by_tag = [_rate(tag, (item for item, answer in settled.items() if tag in answer.tags), among) for tag in tags]
    return Summary(
        basis=basis,
        samples=list(samples.values()),
        progress=_progress(judged, assigned),
        disputed=[item for item, entry in judged.items() if entry.state == "disputed"],
        waiting=[item for item, entry in judged.items() if entry.state == "waiting"],
        errors=_rate("not correct", faulty, among),
        verdicts=[_rate(name, (i for i, a in settled.items() if a.verdict == name), among) for name in VERDICTS],
        by_tag=sorted(by_tag, key=lambda tally: -len(tally.items)),
        by_word=_by_word(settled, {item: items[item]["caption"].split() for item in settled}),
        by_scene=errors_by({item: items[item]["scene"] for item in settled if items[item]["scene"]}, str),
        by_steps=errors_against("steps", 0.5),
        by_confidence=errors_against("confidence", 0.1),
        by_fit=errors_against("fit", 0.01),
        overlapping=sum(len(entry.answers) > 1 for entry in judged.values()),
        agreement=[
            Agreement("verdict", alpha(judged.values(), lambda answer: answer.verdict)),
            *(Agreement(tag, alpha(judged.values(), partial(_has_tag, tag))) for tag in tags),
        ],
        preference=preference,
    )


def alpha(judged: Iterable[Judged], value: Callable[[Answer], object]) -> float | None:
    """Krippendorff's nominal alpha on the annotators' own answers. None if none overlap or none vary."""
    units = [Counter(map(value, entry.answers.values())) for entry in judged if len(entry.answers) > 1]
    values = list({seen for unit in units for seen in unit})
    if len(values) < 2:
        return None
    counts = np.array([[unit[seen] for seen in values] for unit in units])
    return float(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))


def _has_tag(tag: str, answer: Answer) -> bool:
    return tag in answer.tags


def _rate(name: str, items: Iterable[int], of: int) -> Tally:
    return Tally(name, sorted(items), of)


def _band_width(values: list[float], narrowest: float) -> float:
    """Someone else's confidence may be on any scale."""
    span = max(values, default=0) - min(values, default=0)
    widths = (narrowest * 10**power * step for power in count() for step in (1, 2, 5))
    return next(width for width in widths if span / _BANDS <= width)


def _by_word(settled: dict[int, Answer], captions: dict[int, list[str]]) -> list[Tally]:
    """Items in which a word was tagged, out of those whose caption has it."""
    plain = {item: [" ".join(tokenize(word)) for word in words] for item, words in captions.items()}
    uses, tagged = Counter(word for words in plain.values() for word in set(words)), defaultdict(set)
    for item, answer in settled.items():
        for index, _ in answer.word_tags:
            tagged[plain[item][index]].add(item)
    return [
        _rate(word, tagged[word], uses[word])
        for word in sorted(tagged, key=lambda word: -len(tagged[word]))[:_WORDS_SHOWN]
    ]


def _progress(judged: dict[int, Judged], assigned: Sequence[sqlite3.Row]) -> list[Progress]:
    answered = {(item, name) for item, entry in judged.items() for name in entry.answers}
    due = {(item, name) for item, name in assigned}
    done, share = Counter(name for _, name in (answered & due if due else answered)), Counter(name for _, name in due)
    return [Progress(name, done[name], share.get(name)) for name in sorted(done | share)]
