"""Anyone's captions, in COCO's result format."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.storage import read_json
from rsic_lab.datasets import Sample
from rsic_lab.datasets.captions import name_some


def read_predictions(path: Path, samples: Sequence[Sample], ignored: Sequence[Sample] = ()) -> list[str]:
    """One caption for each sample. An image_id is the set's own id or the picture's file name."""
    entries = read_json(path)
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and "image_id" in entry and isinstance(entry.get("caption"), str) for entry in entries
    ):
        raise InputError(f'{path.name} must be a list of {{"image_id": ..., "caption": "..."}}.')
    everything = [*ignored, *samples]
    names = Counter(sample.path.name for sample in everything)
    known = {sample.path.name: sample for sample in everything if names[sample.path.name] == 1}
    known |= {key: sample for sample in everything for key in (sample.name, sample.id)}
    ids = [str(entry["image_id"]) for entry in entries]
    counts = Counter(known[key] for key in ids if key in known)
    problems = {
        "missing": [sample.id for sample in samples if sample not in counts],
        "not in this split": [key for key in ids if key not in known],
        "repeated": [sample.id for sample, count in counts.items() if count > 1],
    }
    if listed := [f"{len(found)} {kind} ({name_some(found)})" for kind, found in problems.items() if found]:
        raise InputError(f"The ids in {path.name} do not match the pictures: {'; '.join(listed)}.")
    captions = {known[key]: " ".join(entry["caption"].split()) for key, entry in zip(ids, entries, strict=True)}
    return [captions[sample] for sample in samples]
