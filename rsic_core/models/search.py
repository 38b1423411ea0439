"""Batched, length-normalised beam search that keeps how each word was reached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsic_core.models.config import BeamSize, Count, ModelConfig, Share, Weight
from rsic_core.models.runtime import Graph
from rsic_core.text import END, PAD, START, UNKNOWN


@dataclass(frozen=True)
class SearchOptions:
    beam_size: BeamSize
    max_steps: Count
    epsilon: Share
    max_words: Count
    length_exponent: Weight
    wording: str | None = None  # one of the model's `wordings`

    @classmethod
    def of(cls, config: ModelConfig, wording: str | None = None) -> SearchOptions:
        return cls(
            config.beam_size, config.max_steps, config.epsilon, config.max_words, config.length_exponent, wording
        )


class Trace(NamedTuple):
    """The decoder's record of one word. See `DecoderOutput` for the shapes."""

    log_probabilities: np.ndarray  # (M + 1, vocabulary): the word's, then each step's own
    maps: np.ndarray
    confidence: np.ndarray
    weights: np.ndarray
    taken: np.ndarray


@dataclass(frozen=True)
class Hypothesis:
    words: tuple[int, ...] = ()
    traces: tuple[Trace, ...] = ()
    score: float = -np.inf
    ended: bool = False


class NetworkGraphs(NamedTuple):
    encode: Graph
    decode: Graph
    config: ModelConfig


def beam_search(
    graphs: NetworkGraphs,
    features: np.ndarray,
    tables: np.ndarray,
    options: SearchOptions,
    prefix: Sequence[int] = (),
    max_steps: np.ndarray | None = None,
) -> list[Hypothesis]:
    """The best caption of each picture that starts with `prefix`. If no beam ends, the likeliest open one.

    `max_steps` gives each picture a limit of its own.
    """
    wording = np.full(len(features), graphs.config.wording_number(options.wording))
    state, *memory = graphs.encode(features, tables, wording)
    limits = (np.full(len(features), options.max_steps) if max_steps is None else max_steps)[:, None, None]
    epsilon = np.array(options.epsilon, np.float32)
    best = [Hypothesis()] * len(features)
    pictures = np.arange(len(features))  # those still being searched
    beams = [[Hypothesis()] for _ in pictures]
    words = np.full((len(pictures), 1), START, np.int64)
    scores = np.zeros((len(pictures), 1))  # -inf marks a beam that has ended
    room = np.full(len(pictures), options.beam_size)  # an ended beam keeps its place, so the search narrows

    for length in range(1, options.max_words + 1):
        state, *record = graphs.decode(words, state, limits, epsilon, *memory)
        totals = scores[..., None] + record[0][:, :, 0]  # (pictures, beams, vocabulary)
        if length <= len(prefix):
            totals[..., np.arange(totals.shape[-1]) != prefix[length - 1]] = -np.inf
        else:
            totals[..., [PAD, START, UNKNOWN, END] if length == 1 else [PAD, START, UNKNOWN]] = -np.inf
        flat = totals.reshape(len(pictures), -1)
        count = min(room.max(), flat.shape[1])
        top = np.argpartition(-flat, count - 1, axis=1)[:, :count]
        rows = np.arange(len(pictures))[:, None]
        top = top[rows, np.argsort(-flat[rows, top], axis=1, kind="stable")]
        scores = np.where(np.arange(count) < room[:, None], flat[rows, top], -np.inf)
        parents, words = np.divmod(top, totals.shape[-1])
        state = state[rows, parents]

        grown = [[Hypothesis()] * count for _ in pictures]
        for row, beam in zip(*np.nonzero(scores > -np.inf), strict=True):
            parent, word = parents[row, beam], int(words[row, beam])
            before, score = beams[row][parent], scores[row, beam] / length**options.length_exponent
            if word != END:
                trace = Trace(*(field[row, parent] for field in record))
                grown[row][beam] = Hypothesis((*before.words, word), (*before.traces, trace), score)
                continue
            scores[row, beam] = -np.inf
            room[row] -= 1
            if score > best[pictures[row]].score:
                best[pictures[row]] = Hypothesis(before.words, before.traces, score, ended=True)
        beams = grown

        ceiling = scores.max(1) / options.max_words**options.length_exponent  # no open beam can end higher
        if not (going := ceiling > [best[picture].score for picture in pictures]).all():
            beams = [beams[row] for row in np.flatnonzero(going)]
            pictures, words, scores, room, limits, state, *memory = (
                x[going] for x in (pictures, words, scores, room, limits, state, *memory)
            )
            if not len(pictures):
                break

    for picture, open_beams in zip(pictures, beams, strict=True):
        if not best[picture].ended:
            best[picture] = max(open_beams, key=lambda beam: beam.score)
    return best
