"""Puts every picture through the systems, and writes each result as it comes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO

import numpy as np
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import json_line
from rsic_core.imagery import read_picture
from rsic_core.models.cores import in_batches
from rsic_core.records import Observation
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.attention import deletion_falls, object_words
from rsic_lab.evaluation.results import PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.steps import StepStatistics
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.evaluation.systems import Model, Predictions, System
from rsic_lab.listing import printable
from rsic_lab.matching import Matcher
from rsic_lab.scene_names import COMMON

_DELETION_PICTURES = 300  # evenly spread; each object word costs two more runs of everything


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    result: PictureResult
    plain_caption: str  # with no wording asked for
    has_boxes: bool = False
    looks_like: str = ""  # to the matcher, if the picture has no references


@dataclass
class Examination:
    outcomes: list[Outcome] = field(default_factory=list)  # without their maps
    unreadable: dict[str, str] = field(default_factory=dict)
    steps: StepStatistics = field(default_factory=StepStatistics)
    falls: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class _Opened:
    """A picture as each model sees it. A file of predictions sees nothing."""

    number: int
    sample: Sample
    seen: Observation | None
    seen_by_other: Observation | None
    embedding: np.ndarray | None  # the matcher's


@dataclass(frozen=True)
class _Examined:
    outcome: Outcome
    explanation: Explanation | None = None
    readings: Sequence[Explanation] = ()
    falls: Sequence[list[float]] = ()


@dataclass(frozen=True)
class Examiner:
    system: System
    other: System | None
    samples: Sequence[Sample]
    cider: Cider | None
    suspicion: Suspicion
    matcher: Matcher | None
    skip: Collection[str]

    def run(self, results: TextIO) -> Examination:
        found, count = Examination(), len(self.samples)
        examined = tqdm(in_batches(self._examine, range(count)), "captions", count, disable=None)
        for sample, one in zip(self.samples, examined, strict=True):
            if isinstance(one, InputError):
                found.unreadable[sample.name] = printable(str(one))
                continue
            results.write(json_line(vars(one.outcome.result)) + "\n")
            found.outcomes.append(replace(one.outcome, result=replace(one.outcome.result, explanation=None)))
            if one.explanation:
                found.steps.add_caption(one.explanation)
                found.steps.add_references(one.readings)
                found.falls += one.falls
        return found

    def _examine(self, numbers: list[int]) -> list[_Examined | InputError]:
        tried = list(map(self._open, numbers))
        opened = [one for one in tried if isinstance(one, _Opened)]
        mine = (
            self._explain(self.system, opened) if isinstance(self.system, Model) else self._quote(self.system, opened)
        )
        done = map(self._complete, opened, mine, self._other_captions(opened), strict=True)
        return [one if isinstance(one, InputError) else next(done) for one in tried]

    def _open(self, number: int) -> _Opened | InputError:
        sample, system, other = self.samples[number], self.system, self.other
        try:
            picture = read_picture(sample.path)  # even for predictions, so that the report and the review can show it
            seen = system.captioner.observe(picture) if isinstance(system, Model) else None
            shared = seen if seen and other and other.detector == system.detector else picture
            seen_by_other = other.captioner.observe(shared) if isinstance(other, Model) else None
            embedding = self.matcher.picture(sample.path) if self.matcher else None
            return _Opened(number, sample, seen, seen_by_other, embedding)
        except InputError as error:
            return error

    def _quote(self, predictions: Predictions, batch: list[_Opened]) -> list[_Examined]:
        examined = []
        for one in batch:
            said = predictions.by_sample[one.sample]
            result = replace(PictureResult.of(one.sample, said.caption, self.cider), confidence=said.confidence)
            examined.append(_Examined(Outcome(one.sample, result, said.caption)))
        return examined

    def _explain(self, model: Model, batch: list[_Opened]) -> list[_Examined]:
        captioner, search, examined = model.captioner, model.search, []
        observations = [one.seen for one in batch if one.seen]
        worded = captioner.explain_batch(observations, search)
        plain = captioner.explain_batch(observations, replace(search, wording=None)) if search.wording else worded
        for one, seen, explanation, plainly in zip(batch, observations, worded, plain, strict=True):
            references = () if "references" in self.skip else one.sample.captions
            readings = read_references(captioner, seen, references, search.wording, search.max_steps, search.epsilon)
            result = PictureResult.explained(one.sample, explanation, self.suspicion(readings), self.cider)
            outcome = Outcome(one.sample, result, plainly.caption, bool(seen.objects))
            examined.append(_Examined(outcome, explanation, readings, self._falls(model, one.number, explanation)))
        return examined

    def _falls(self, model: Model, number: int, explanation: Explanation) -> list[list[float]]:
        if "deletion" in self.skip or number % -(-len(self.samples) // _DELETION_PICTURES):
            return []
        random = np.random.default_rng(number)
        return [deletion_falls(model.captioner, explanation, index, random) for index in object_words(explanation)]

    def _other_captions(self, batch: list[_Opened]) -> Sequence[str | None]:
        match self.other:
            case Model(captioner, search):
                observations = [one.seen_by_other for one in batch if one.seen_by_other]
                return [result.caption for result in captioner.explain_batch(observations, search)]
            case Predictions(by_sample=said):
                return [said[one.sample].caption for one in batch]
        return [None] * len(batch)

    def _complete(self, opened: _Opened, examined: _Examined, theirs: str | None) -> _Examined:
        result = replace(examined.outcome.result, fit=self._fit(opened, examined.outcome.result.caption))
        if theirs is not None:
            score = self.cider.for_picture([theirs], opened.sample.captions)[0] if self.cider else None
            result = replace(result, other_caption=theirs, other_score=score, other_fit=self._fit(opened, theirs))
        return replace(examined, outcome=replace(examined.outcome, result=result, looks_like=self._look(opened)))

    def _look(self, opened: _Opened) -> str:
        if opened.sample.captions or not self.matcher:
            return ""
        return max(COMMON, key=lambda scene: self._fit(opened, scene) or 0)

    def _fit(self, opened: _Opened, caption: str) -> float | None:
        if not self.matcher or opened.embedding is None:
            return None
        return float(self.matcher.fit(opened.embedding[None], [caption])[0])
