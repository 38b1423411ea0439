"""Puts every picture through the systems, and writes each result as it comes."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TextIO

import numpy as np
from tqdm import tqdm

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.imagery import read_picture
from rsic_core.models.cores import in_parallel
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.attention import deletion_falls, object_words
from rsic_lab.evaluation.results import PictureResult, read_references
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.steps import StepStatistics
from rsic_lab.evaluation.suspicion import Suspicion
from rsic_lab.evaluation.systems import Model, Predictions

_DELETION_PICTURES = 300  # evenly spread; each object word costs two more runs of everything


@dataclass(frozen=True)
class Outcome:
    sample: Sample
    result: PictureResult
    plain_caption: str  # with no wording asked for
    other_caption: str | None
    has_boxes: bool = False


@dataclass
class Examination:
    outcomes: list[Outcome] = field(default_factory=list)  # without their maps
    unreadable: dict[str, str] = field(default_factory=dict)
    steps: StepStatistics = field(default_factory=StepStatistics)
    falls: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class _Examined:
    outcome: Outcome
    explanation: Explanation | None = None
    readings: Sequence[Explanation] = ()
    falls: Sequence[list[float]] = ()


@dataclass(frozen=True)
class Examiner:
    system: Model | Predictions
    other: Model | Predictions | None
    samples: Sequence[Sample]
    cider: Cider
    suspicion: Suspicion
    skip: Collection[str]

    def run(self, results: TextIO) -> Examination:
        found, count = Examination(), len(self.samples)
        examined = tqdm(in_parallel(self._attempt, range(count)), "captions", count, disable=None)
        for sample, one in zip(self.samples, examined, strict=True):
            if isinstance(one, InputError):
                found.unreadable[sample.name] = str(one)
                continue
            results.write(json.dumps(vars(one.outcome.result), separators=(",", ":")) + "\n")
            found.outcomes.append(replace(one.outcome, result=replace(one.outcome.result, explanation=None)))
            if one.explanation:
                found.steps.add_caption(one.explanation)
                found.steps.add_references(one.readings)
                found.falls += one.falls
        return found

    def _attempt(self, number: int) -> _Examined | InputError:
        sample, system, other = self.samples[number], self.system, self.other
        try:
            theirs = other.caption(sample) if other else None
            if isinstance(system, Model):
                return self._explain(system, number, theirs)
            read_picture(sample.path)  # so that the report and the review page can show it
        except InputError as error:
            return error
        said = system.by_sample[sample]
        result = replace(PictureResult.of(sample, said.caption, self.cider), confidence=said.confidence)
        return _Examined(Outcome(sample, result, said.caption, theirs))

    def _explain(self, model: Model, number: int, theirs: str | None) -> _Examined:
        sample, captioner, random = self.samples[number], model.captioner, np.random.default_rng(number)
        seen = captioner.observe(sample.path)
        explanation = model.explain(seen)
        plain = model.explain(seen, plainly=True) if model.wording else explanation
        tested = "deletion" not in self.skip and number % -(-len(self.samples) // _DELETION_PICTURES) == 0
        falls = [deletion_falls(captioner, explanation, index, random) for index in object_words(explanation) if tested]
        readings = read_references(
            captioner, seen, () if "references" in self.skip else sample.captions, model.wording, **model.search
        )
        result = PictureResult.explained(sample, explanation, self.suspicion(readings), self.cider)
        outcome = Outcome(sample, result, plain.caption, theirs, bool(seen.objects))
        return _Examined(outcome, explanation, readings, falls)
