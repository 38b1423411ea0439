"""One picture's result, as evaluation writes it and the review page reads it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsic_core.captioner import MAX_TEXT_WORDS, Captioner
from rsic_core.explanation import Explanation
from rsic_core.files import JSON
from rsic_core.hashing import file_hash
from rsic_core.records import Observation
from rsic_core.text import tokenize
from rsic_core.viewer.pages import viewer_data
from rsic_lab.datasets import Sample
from rsic_lab.evaluation.mistakes import detector_disagreement
from rsic_lab.evaluation.predictions import mean_probability
from rsic_lab.evaluation.scores import Cider

RESULTS_FILE = "results.jsonl"
RESULTS_VERSION = 1


@dataclass(frozen=True)
class PictureResult:
    name: str
    path: str
    content: str  # the picture's SHA-256
    split: str
    scene: str
    references: Sequence[str]
    caption: str
    score: float | None  # CIDEr
    # The rest needs a model, so a file of predictions has at most a confidence of its own.
    confidence: float | None = None  # the geometric mean of the words' probabilities
    steps: float | None = None  # a word, on average
    disagreement: int | None = None  # with the detector
    suspicion: float | None = None  # see `Suspicion`
    explanation: JSON | None = None  # the viewer's data, without the picture
    fit: float | None = None  # see `Matcher.fit`
    other_caption: str | None = None  # of the system that this one is compared with
    other_score: float | None = None
    other_fit: float | None = None
    format_version: int = RESULTS_VERSION

    @classmethod
    def of(cls, sample: Sample, caption: str, cider: Cider | None) -> PictureResult:
        score = cider.for_picture([caption], sample.captions)[0] if cider and sample.captions else None
        return cls(
            sample.name,
            str(sample.path),
            file_hash(sample.path),
            sample.split,
            sample.scene,
            sample.captions,
            caption,
            score,
        )

    @classmethod
    def explained(
        cls, sample: Sample, result: Explanation, suspicion: float | None, cider: Cider | None
    ) -> PictureResult:
        return replace(
            cls.of(sample, result.caption, cider),
            confidence=mean_probability([word.probability for word in result.words]),
            steps=float(np.mean([len(word.steps) for word in result.words])),
            disagreement=detector_disagreement(result.caption, result.objects) if result.detector else None,
            suspicion=suspicion,
            explanation=viewer_data(result, with_picture=False),
        )


def by_scene(results: Sequence[PictureResult]) -> dict[str, list[int]]:
    """The positions of each class's results."""
    groups = defaultdict(list)
    for position, result in enumerate(results):
        groups[result.scene].append(position)
    return {scene: groups[scene] for scene in sorted(groups) if scene}


def read_references(
    captioner: Captioner,
    seen: Observation,
    references: Sequence[str],
    wording: str | None = None,
    max_steps: int | None = None,
    epsilon: float | None = None,
) -> list[Explanation]:
    """Make the model read each distinct reference."""
    sentences = dict.fromkeys(" ".join(tokenize(reference)[:MAX_TEXT_WORDS]) for reference in references)
    return [captioner.explain(seen, text, wording=wording, max_steps=max_steps, epsilon=epsilon) for text in sentences]
