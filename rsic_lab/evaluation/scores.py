"""BLEU, ROUGE-L and CIDEr as pycocoevalcap gives them, without its Java tokenizer."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.rouge.rouge import Rouge

from rsic_core.errors import InputError

type NGram = tuple[str, ...]
type References = Sequence[Sequence[str]]  # for each picture

_ORDERS = (1, 2, 3, 4)
_SIGMA = 6  # of CIDEr-D's penalty for a difference in length
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|re|ve|ll|d|m))\b")
_TOKEN = re.compile(r"n't\b|'(?:s|re|ve|ll|d|m)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/.]\w+)*|[][(){}#$%&*+/<=>@]")


def treebank(text: str) -> str:
    """A caption as the COCO pipeline leaves it: Penn Treebank tokens in lower case, without punctuation."""
    text = _CLITIC.sub(r" \1", text.lower().replace("\u2019", "'")).replace("cannot", "can not")
    return " ".join(_BRACKETS.get(token, token) for token in _TOKEN.findall(text))


def _ngrams(text: str) -> list[Counter[NGram]]:
    words = tuple(treebank(text).split())
    return [Counter(words[start : start + n] for start in range(len(words) - n + 1)) for n in _ORDERS]


@dataclass(frozen=True)
class _Weighted:
    """A sentence as TF-IDF vectors, one for each length of n-gram."""

    vectors: list[dict[NGram, float]]
    norms: list[float]
    length: int  # in word pairs, as pycocoevalcap counts it

    def similarity(self, reference: _Weighted) -> float:
        cosines = (
            sum(min(weight, theirs[gram]) * theirs[gram] for gram, weight in own.items() if gram in theirs) / norms
            for own, theirs, norm, their_norm in zip(
                self.vectors, reference.vectors, self.norms, reference.norms, strict=True
            )
            if (norms := norm * their_norm)
        )
        return sum(cosines) / len(_ORDERS) * math.exp(-((self.length - reference.length) ** 2) / (2 * _SIGMA**2))


@dataclass(frozen=True)
class Cider:
    """CIDEr-D, with n-grams weighted by their rarity in a stated corpus, where pycocoevalcap takes what it scores."""

    pictures_with: Mapping[NGram, int]
    pictures: int

    @classmethod
    def of(cls, corpus: References) -> Cider:
        if len(corpus) < 2:
            raise InputError("CIDEr weighs words by their rarity among pictures, so it needs at least two pictures.")
        held = ({gram for text in set(texts) for grams in _ngrams(text) for gram in grams} for texts in corpus)
        return cls(Counter(gram for grams in held for gram in grams), len(corpus))

    def __call__(self, captions: Sequence[str], references: References) -> np.ndarray:
        """Each picture's score."""
        pairs = zip(captions, references, strict=True)
        return np.array([self.for_picture([caption], texts)[0] for caption, texts in pairs])

    def for_picture(self, captions: Sequence[str], references: Sequence[str]) -> list[float]:
        """The scores of several captions of one picture."""
        weighted = {text: self._weighted(text) for text in {*captions, *references}}
        totals = (sum(weighted[caption].similarity(weighted[text]) for text in references) for caption in captions)
        return [10 * total / len(references) for total in totals]

    def _weighted(self, text: str) -> _Weighted:
        counts = _ngrams(text)
        vectors = [
            {gram: count * math.log(self.pictures / self.pictures_with.get(gram, 1)) for gram, count in grams.items()}
            for grams in counts
        ]
        return _Weighted(vectors, [math.hypot(*vector.values()) for vector in vectors], counts[1].total())


def rouge(captions: Sequence[str], references: References) -> np.ndarray:
    """Each picture's ROUGE-L."""
    pairs = zip(captions, references, strict=True)
    return np.array(
        [Rouge().calc_score([treebank(caption)], [treebank(text) for text in texts]) for caption, texts in pairs]
    )


def bleu_counts(captions: Sequence[str], references: References) -> np.ndarray:
    """For each picture: its length, the closest reference's, its 1- to 4-grams, and how many of them match."""
    rows = []
    for caption, texts in zip(captions, references, strict=True):
        counts = cook_test(treebank(caption), cook_refs([treebank(text) for text in texts]), eff="closest")
        rows.append([counts["testlen"], counts["reflen"], *counts["guess"], *counts["correct"]])
    return np.array(rows, float)


def bleu(totals: np.ndarray) -> np.ndarray:
    """BLEU-1 to 4 from summed counts, (..., 10) -> (..., 4). Resampling sums the counts again, not the text."""
    precision = (totals[..., 6:] + 1e-15) / (totals[..., 2:6] + 1e-9)
    brevity = np.exp(np.minimum(0, 1 - (totals[..., 1:2] + 1e-9) / (totals[..., :1] + 1e-15)))
    return brevity * precision.cumprod(-1) ** (1 / np.arange(1, 5))
