"""The faults that a system makes more often than the references' own writers do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from rsic_core.text import OBJECT_NOUNS, tokenize
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.content import checked_counts, content_words
from rsic_lab.evaluation.intervals import Rate, wilson
from rsic_lab.evaluation.scenes import AGREED, Scenes
from rsic_lab.matching import POOR_FIT
from rsic_lab.scene_names import COMMON, scenes_named

type Kind = Literal["scene", "count", "missed", "invented", "fit"]

_LEAST_PICTURES = 3
_LEAST_SHARE = 0.01  # of all pictures, for a word
_WITHOUT_WRITERS = 0.1
_POOR_FITS = 0.25  # right captions of the scenes that the matcher knows least come near it
_SAME_PICTURES = 0.8
_HEADLINE = 8


@dataclass(frozen=True)
class Finding:
    kind: Kind
    title: str
    rate: Rate  # among the pictures where the fault could occur
    writers: float | None  # the same rate for one reference against the others
    pictures: list[str]
    subject: str = ""  # the scene, or the word's stem
    part_of: str | None = None  # the title of a finding on the same pictures, under which this one is shown


class Match(NamedTuple):
    """What the picture-text model makes of a picture."""

    fit: float  # of its caption
    scene: str  # the common one that fits it best


class _Fault(NamedTuple):
    kind: Kind
    subject: str  # a scene or a word's stem; empty for the counts of all nouns together
    instead: str = ""

    def title(self, written: Mapping[str, str]) -> str:
        word = written.get(self.subject, self.subject)
        match self.kind:
            case "scene":
                return f"{self.subject} is taken for {self.instead}"
            case "count" if not self.subject:
                return "A count is wrong"
            case "count":  # "tennis" stands for a tennis court
                nouns = OBJECT_NOUNS.get(self.subject)
                return f"The count of “{self.subject if nouns and len(nouns) == 1 else word}” is wrong"
            case "fit":
                look = f", mostly of what looks like {self.instead}" if self.instead else ""
                return f"“{self.subject if self.subject in COMMON else word}” is said where it does not fit{look}"
            case _:
                return f"“{word}” is {self.kind}"


@dataclass
class _Tally:
    """Where some captions make each fault, and how often they could have."""

    made: dict[_Fault, list[str]] = field(default_factory=lambda: defaultdict(list))
    chances: Counter[_Fault] = field(default_factory=Counter)
    captions: int = 0  # that have references
    supported: Counter[str] = field(default_factory=Counter)  # for how many of them a reference has each word

    def add(self, picture: str, caption: str, references: Sequence[str], scene: str, scenes: Scenes) -> None:
        said, theirs = content_words(caption), Counter(word for text in references for word in content_words(text))
        agreed = (word for word, count in theirs.items() if count >= AGREED * len(references))
        chances = {_Fault("missed", word): word not in said for word in agreed}
        if counts := checked_counts(caption, references):
            chances |= {_Fault("count", noun): not agrees for noun, agrees in counts.items()}
            chances[_Fault("count", "")] = not all(counts.values())
        if scene:
            instead = scenes.instead(scene, caption, references)
            chances |= {_Fault("scene", scene, other): other in instead for other in scenes.names}
        self.chances.update(chances.keys())
        made = [fault for fault, happens in chances.items() if happens]
        if references:
            self.captions += 1
            self.supported.update(theirs.keys())
            made += [_Fault("invented", word) for word in said if word not in theirs]
        if tokenize(caption) not in map(tokenize, references):  # what a reference says is no fault
            for fault in made:
                self.made[fault].append(picture)

    def add_fit(self, picture: str, caption: str, fit: float) -> None:
        for subject in sorted(scenes_named(caption, COMMON) or content_words(caption)):
            self.chances[fault := _Fault("fit", subject)] += 1
            if fit < POOR_FIT:
                self.made[fault].append(picture)

    def rate(self, fault: _Fault) -> Rate | None:
        among = self.captions - self.supported[fault.subject] if fault.kind == "invented" else self.chances[fault]
        return Rate.counted(len(self.made.get(fault, ())), among) if among else None


def findings(
    samples: Sequence[Sample], captions: Sequence[str], scenes: Scenes, matches: Mapping[str, Match] | None = None
) -> list[Finding]:
    """The commonest first. For pictures with no references, the matcher's view of each, by name, stands in."""
    system, writers = _Tally(), _Tally()
    for sample, caption in zip(samples, captions, strict=True):
        if not tokenize(caption):  # blank captions are reported as such
            continue
        scene, distinct = scenes.shown(sample), list(dict.fromkeys(sample.captions))
        system.add(sample.name, caption, sample.captions, scene, scenes)
        if matches and not distinct:
            system.add_fit(sample.name, caption, matches[sample.name].fit)
        for own in distinct if len(distinct) > 1 else ():
            writers.add(sample.name, own, [text for text in distinct if text != own], scene, scenes)
    written, found = _usual_forms([*captions, *(text for sample in samples for text in sample.captions)]), []
    for fault, pictures in system.made.items():
        rate, usual = system.rate(fault), writers.rate(fault)
        ordinary = usual.interval[1] if usual else _rate_to_beat(fault, system)
        if rate and _stands_out(fault, rate, ordinary, len(samples)):
            told = fault._replace(instead=_look_of(pictures, matches)) if matches and fault.kind == "fit" else fault
            share = usual.share if usual else None
            found.append(Finding(fault.kind, told.title(written), rate, share, pictures, fault.subject))
    return sorted(_grouped(found), key=lambda finding: -finding.rate.count)


def _look_of(pictures: Sequence[str], matches: Mapping[str, Match]) -> str:
    ((scene, count),) = Counter(matches[name].scene for name in pictures).most_common(1)
    return scene if count > len(pictures) / 2 else ""


def headline(found: Iterable[Finding]) -> list[Finding]:
    """The commonest few of each kind, so that common words do not crowd out scenes and counts."""
    leaders = [one for one in found if not one.part_of]
    kinds = {one.kind for one in leaders}
    each = max(2, _HEADLINE // max(1, len(kinds)))
    shown = {one.title for kind in kinds for one in [own for own in leaders if own.kind == kind][:each]}
    return [one for one in leaders if one.title in shown]


def _rate_to_beat(fault: _Fault, system: _Tally) -> float:
    """Where no second reference shows how often people differ."""
    if fault.kind == "invented":  # as often as the references use the word at all
        return system.supported[fault.subject] / system.captions
    return _POOR_FITS if fault.kind == "fit" else _WITHOUT_WRITERS


def _stands_out(fault: _Fault, rate: Rate, ordinary: float, pictures: int) -> bool:
    if rate.count < _LEAST_PICTURES:
        return False
    if fault.kind in ("scene", "count") or (fault.kind == "fit" and fault.subject in COMMON):
        return rate.interval[0] > ordinary
    # Hundreds of words are tried, so a word must be clearer: its 99% interval counts.
    return rate.count >= _LEAST_SHARE * pictures and wilson(rate.count, rate.among, z=2.58)[0] > ordinary


def _usual_forms(sentences: Iterable[str]) -> dict[str, str]:
    """How each stem is most often written."""
    forms = Counter(pair for sentence in sentences for pair in content_words(sentence).items())
    return dict(pair for pair, _ in reversed(forms.most_common()))


def _grouped(found: Sequence[Finding]) -> Iterator[Finding]:
    """One mistake shows in several ways: a wrong scene is also a missed and an invented word."""
    leaders_of: dict[str, list[Finding]] = defaultdict(list)  # by picture
    for one in sorted(found, key=lambda one: (one.kind != "scene", not _is_thing(one), -one.rate.count)):
        leaders = {leader.title: leader for name in one.pictures for leader in leaders_of[name]}
        shared = Counter(leader.title for name in one.pictures for leader in leaders_of[name])
        whole = next((title for title, count in shared.most_common() if _explains(leaders[title], one, count)), None)
        for name in () if whole else one.pictures:
            leaders_of[name].append(one)
        yield replace(one, part_of=whole)


def _is_thing(finding: Finding) -> bool:
    """Of "banks" and "river", the second says more."""
    return finding.subject in OBJECT_NOUNS or bool(scenes_named(finding.subject, COMMON))


def _explains(leader: Finding, other: Finding, shared: int) -> bool:
    """A scene's finding explains what lies within it, and any other only what has the same pictures."""
    compared = other.rate.count if leader.kind == "scene" else max(leader.rate.count, other.rate.count)
    return shared >= _SAME_PICTURES * compared
