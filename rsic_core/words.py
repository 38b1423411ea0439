"""A word with the looks that led to it, read off the decoder's trace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsic_core.models.config import ModelConfig
from rsic_core.models.search import Trace
from rsic_core.text import END, UNKNOWN

_ALTERNATIVES = 6


@dataclass(frozen=True, eq=False)
class Step:
    """One look. Its heatmap and its weights on objects add up to 1."""

    heatmap: np.ndarray  # (rows, columns), spanning the whole picture
    object_weights: list[float]  # see CaptionRecord.object_input
    confidence: float | None  # None for a model that always looks once
    weight: float  # its share in the word
    guess: str  # the likeliest word from this step alone
    probability: float  # that this step alone gives the word


@dataclass(frozen=True)
class Effects:
    """Changes in a word's probability, measured by running the decoder again on the same words."""

    objects: list[float]  # when each of the result's objects is withheld
    steps: list[float]  # when a second look is allowed, then a third, and so on


@dataclass(frozen=True, eq=False)
class Word:
    """Its heatmap, its weights on objects and `unattended` add up to 1."""

    text: str
    probability: float  # 0 for a word that the model does not know, since it can never write it
    heatmap: np.ndarray  # the weighted sum of its steps'
    object_weights: list[float]
    unattended: float  # the weight of the state that has not looked
    steps: list[Step]
    initial_confidence: float  # before any look; 0 for a model that has to look
    alternatives: list[tuple[str, float]]  # the likeliest words at this place
    known: bool  # False for a given word outside the vocabulary, which the model reads as "unknown"
    given: bool = False  # by the user, and not chosen by the model
    effects: Effects | None = None  # if they were asked for

    @property
    def marked(self) -> str:
        return f"[{self.text}]" if self.given else self.text


def probability_of(word: int, trace: Trace) -> np.ndarray:
    """(M + 1,): the word's own, then each step's."""
    return np.exp(trace.log_probabilities[:, word]) * (word != UNKNOWN)


def traced_word(
    word: int, trace: Trace, config: ModelConfig, vocabulary: Sequence[str], read: list[int], object_count: int
) -> Word:
    """`read` names the object in each slot of the model's table."""
    count = int(trace.taken.sum()) - 1
    weights = trace.weights[1 : count + 1]
    heatmaps = trace.maps[:count, : config.grid**2].reshape(count, config.grid, config.grid).copy()
    on_objects = trace.maps[:count, config.grid**2 :]
    if config.objects == "tokens":
        slots, on_objects = on_objects, np.zeros((count, object_count), np.float32)
        on_objects[:, read] = slots[:, : len(read)]
    confidences = trace.confidence[1:].tolist() if config.rethinks else [None]
    guesses = [vocabulary[index] for index in trace.log_probabilities[1:].argmax(1)]
    probability, *own = probability_of(word, trace).tolist()
    steps = [
        Step(heatmaps[n], on_objects[n].tolist(), confidences[n], float(weights[n]), guesses[n], own[n])
        for n in range(count)
    ]
    odds = np.exp(trace.log_probabilities[0])
    likeliest = END + np.argsort(-odds[END:])[:_ALTERNATIVES]
    return Word(
        text=vocabulary[word],
        probability=probability,
        heatmap=np.einsum("n,nyx->yx", weights, heatmaps),
        object_weights=(weights @ on_objects).tolist(),
        unattended=float(trace.weights[0]),
        steps=steps,
        initial_confidence=float(trace.confidence[0]),
        alternatives=[(vocabulary[index], float(odds[index])) for index in likeliest if index > UNKNOWN],
        known=word != UNKNOWN,
    )
