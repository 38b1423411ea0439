"""How unlikely a model finds a picture's references, beyond what their wording explains."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rsic_core.explanation import Explanation
from rsic_core.text import tokenize
from rsic_lab.evaluation.scores import References


@dataclass(frozen=True)
class Suspicion:
    """Compares the model, which sees the picture, with word-pair counts over the set, which do not.

    Likelihood alone would flag rare wording, and miss a common sentence put on the wrong picture.
    """

    pairs: Counter[tuple[str, str]]
    firsts: Counter[str]

    @classmethod
    def of(cls, corpus: References) -> Suspicion:
        pairs = Counter(pair for texts in corpus for text in texts for pair in pairwise(["", *tokenize(text)]))
        return cls(pairs, Counter(first for first, _ in pairs.elements()))

    def __call__(self, readings: Sequence[Explanation]) -> float | None:
        """In nats a reference, for the model's readings of references from the corpus. Higher is more suspect."""
        if not readings:
            return None
        total = 0.0
        for reading in readings:
            for word, pair in zip(reading.words, pairwise(["", *reading.caption.split()]), strict=True):
                if word.known:
                    blind = max(1, self.pairs[pair]) / max(1, self.firsts[pair[0]])
                    total += math.log(blind / max(word.probability, 1e-30))
        return total / len(readings)
