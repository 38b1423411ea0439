"""Which of a set's pictures an evaluation scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rsic_core.errors import InputError
from rsic_core.hashing import file_hash
from rsic_lab.checkpoints import HASH_LENGTH, trained_on
from rsic_lab.datasets import CaptionSet, Sample, spread
from rsic_lab.datasets.captions import name_some
from rsic_lab.evaluation.scores import Cider
from rsic_lab.evaluation.systems import Model, Predictions, System

type Split = Literal["train", "val", "test", "all"]


@dataclass(frozen=True)
class Slice:
    scenes: Sequence[str] = ()
    ids: Sequence[str] = ()
    limit: int | None = None

    def __str__(self) -> str:
        asked = {"scenes": name_some(self.scenes), "ids": name_some(self.ids), "limit": self.limit}
        return "; ".join(f"{name} {value}" for name, value in asked.items() if value)

    def of(self, samples: Sequence[Sample], where: str) -> list[Sample]:
        """Before the limit, which counts only pictures that can be scored."""
        classes, ids = sorted({sample.scene for sample in samples} - {""}), set(self.ids)
        if unknown := [scene for scene in self.scenes if scene not in classes]:
            raise InputError(f"{where} has no class {name_some(unknown)}. It has {name_some(classes, 50) or 'none'}.")
        if strange := ids.difference(*map(_keys, samples)):
            raise InputError(f"{where} has no picture {name_some(sorted(strange))}.")
        named = [sample for sample in samples if not ids or not ids.isdisjoint(_keys(sample))]
        if not (chosen := [sample for sample in named if not self.scenes or sample.scene in self.scenes]):
            raise InputError("None of those pictures is of those scene classes.")
        return chosen


def _keys(sample: Sample) -> tuple[str, ...]:
    """Where pictures have ids of their own, a number is one of those: UCM's 1.tif has the id 0."""
    keys, stem = (sample.id, sample.name, sample.path.name), sample.path.stem
    return keys if stem.isdigit() and sample.id != sample.name else (*keys, stem)


@dataclass(frozen=True)
class Selection:
    data: CaptionSet
    split: Split
    samples: list[Sample]
    trained_on: list[str]  # left out, if the set has references
    without_prediction: list[str]
    absent: list[str]  # listed in the caption file, but not on the disk
    predictions_elsewhere: int
    cider: Cider | None
    cider_corpus: str | None


def select(data: CaptionSet, systems: Sequence[System], split: Split | None, wanted: Slice) -> Selection:
    """The pictures that every system has a caption for and, unless the split is train, was not trained on."""
    files = [system.by_sample for system in systems if isinstance(system, Predictions)]
    unsplit = split is None and (data.held_out or not data.has_references)
    split = split or ("all" if unsplit else "val")
    whole = split == "all"
    if not (everything := _in(split, data.samples)):
        raise InputError(f"{data.name} has no pictures in its {split} split. {_other_splits(data.samples)}")
    asked = wanted.of(everything, data.name if whole else f"The {split} split")
    learnt = _learnt(asked, systems) if split != "train" else set()
    withheld = learnt if data.has_references else set()
    unsaid = {sample for sample in asked for said in files if sample not in said} - withheld
    if not (samples := [sample for sample in asked if sample not in withheld and sample not in unsaid]):
        if not unsaid:
            raise InputError(f"A model was trained on every one of these pictures. {_other_splits(data.samples)}")
        predicted = [sample for sample in data.samples if all(sample in said for said in files)]
        raise InputError(f"None of these pictures (split: {split}) has a prediction. {_other_splits(predicted)}")
    if unsplit and data.held_out and asked != samples == _in("val", asked):
        return select(data, systems, "val", wanted)  # the systems were made for the tenth that training holds out
    corpus, described = (everything, "this split") if len(everything) > 1 else (data.samples, "the whole set")
    samples = spread(samples, wanted.limit or len(samples))
    return Selection(
        data=data,
        split=split,
        samples=samples,
        trained_on=[sample.name for sample in (asked if withheld else samples) if sample in learnt],
        without_prediction=[sample.name for sample in asked if sample in unsaid],
        absent=[sample.name for sample in (data.absent if data.held_out else _in(split, data.absent))],
        predictions_elsewhere=len({s for said in files for s in said if s.captions and not whole and s.split != split}),
        cider=Cider.of([sample.captions for sample in corpus]) if data.has_references else None,
        cider_corpus=f"the references of {described}" if data.has_references else None,
    )


def _in(split: Split, samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if split in (sample.split, "all")]


def _learnt(samples: Sequence[Sample], systems: Sequence[System]) -> set[Sample]:
    seen = set().union(*(trained_on(one.captioner.checkpoint.folder) for one in systems if isinstance(one, Model)))
    return {
        sample for sample in samples if seen and sample.path.is_file() and file_hash(sample.path)[:HASH_LENGTH] in seen
    }


def _other_splits(samples: Sequence[Sample]) -> str:
    counts = ", ".join(f"{count} in {split}" for split, count in Counter(sample.split for sample in samples).items())
    return f"There are {counts}: choose with --split." if counts else ""
