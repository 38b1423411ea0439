"""BLEU, ROUGE-L and CIDEr from pycocoevalcap, without its Java tokenizer."""

import re
from collections.abc import Sequence

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider_scorer import CiderScorer
from pycocoevalcap.rouge.rouge import Rouge

from rsic_core.errors import InputError

References = Sequence[Sequence[str]]  # for each picture

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|re|ve|ll|d|m))\b")
_TOKEN = re.compile(r"n't\b|'(?:s|re|ve|ll|d|m)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/.]\w+)*|[][(){}#$%&*+/<=>@]")


def treebank(text: str) -> str:
    """A caption as the COCO pipeline leaves it: Penn Treebank tokens in lower case, without punctuation."""
    text = _CLITIC.sub(r" \1", text.lower().replace("\u2019", "'")).replace("cannot", "can not")
    return " ".join(_BRACKETS.get(token, token) for token in _TOKEN.findall(text))


class Cider:
    """CIDEr-D, with n-grams weighted by their rarity in a stated corpus."""

    def __init__(self, corpus: References) -> None:
        if len(corpus) < 2:
            raise InputError("CIDEr weighs words by their rarity among pictures, so it needs at least two pictures.")
        counter = CiderScorer()
        for sentences in corpus:
            counter.cook_append(None, [treebank(text) for text in sentences])
        counter.compute_doc_freq()
        self._frequencies, self._size = counter.document_frequency, len(corpus)

    def __call__(self, captions: Sequence[str], references: References) -> np.ndarray:
        """Each picture's score."""
        pairs, scores = list(zip(captions, references, strict=True)), []
        for start in range(0, len(pairs), self._size):
            scorer = CiderScorer()
            for caption, sentences in pairs[start : start + self._size]:
                scorer.cook_append(treebank(caption), [treebank(text) for text in sentences])
            scorer.crefs += [[]] * (self._size - len(scorer.crefs))  # it takes this length for the corpus's size
            scorer.document_frequency = self._frequencies
            scores += scorer.compute_cider()
        return np.array(scores)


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
