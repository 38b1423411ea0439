"""The public API: a picture in, an explained caption out."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation, Observation, Source, Step, Word
from rsic_core.imagery import ImageLike, Raster, read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.cores import BATCH, in_batches
from rsic_core.models.detector import BUNDLED, Detector
from rsic_core.models.features import FeatureExtractor
from rsic_core.models.objects import COLUMNS, object_table
from rsic_core.models.runtime import Blueprint, default_device, eager, load_graph
from rsic_core.models.search import Hypothesis, SearchOptions, Trace, beam_search
from rsic_core.scene import Scene
from rsic_core.text import END, UNKNOWN, tokenize

MAX_TEXT_WORDS = 100
_COARSEST_METRES = 30
_ALTERNATIVES = 6


class Captioner:
    """Holds no state between calls, so threads can share one."""

    def __init__(self, checkpoint: Checkpoint, detector: Detector | None, device: str) -> None:
        self.checkpoint, self.config, self.detector = checkpoint, checkpoint.config, detector
        self.model_source = Source(checkpoint.name, checkpoint.hash)
        self.detector_source = Source(detector.name, detector.hash) if detector else None
        self.encoder = FeatureExtractor(self.config, checkpoint.tuned_encoder, device)
        self._familiarity = checkpoint.familiarity()
        self._graphs = [
            load_graph((checkpoint.hash, part), partial(_blueprint, checkpoint, part), device)
            for part in ("remember", "next word")
        ]

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "default",
        detector: str | os.PathLike[str] | None = BUNDLED,
        device: str | None = None,
    ) -> Captioner:
        """`model` is a bundled name, a checkpoint folder or a Hub id.

        `detector` is "bundled", the name or path of any Ultralytics weights, or None.
        """
        device = device or default_device()
        return cls(Checkpoint.open(model), None if detector is None else Detector(detector, device), device)

    def observe(self, image: ImageLike | Observation, bands: Sequence[int] | None = None) -> Observation:
        if isinstance(image, Observation):
            return image
        picture = read_picture(image, bands).checked()
        return Observation(picture, self.encoder(picture), self.detector(picture) if self.detector else ())

    def explain(
        self,
        image: ImageLike | Observation,
        text: str | None = None,
        *,
        prefix: str = "",
        bands: Sequence[int] | None = None,
        hidden_objects: Collection[int] = (),
        beam_size: int | None = None,
        max_steps: int | None = None,
        epsilon: float | None = None,
    ) -> Explanation:
        """Caption the picture as one, continue `prefix`, or explain `text` instead of the model's own caption.

        The model is not given the objects whose indices are in `hidden_objects`.
        """
        options = self.options(beam_size, max_steps, epsilon)
        given = tokenize(prefix if text is None else text)
        if len(given) > MAX_TEXT_WORDS:
            raise InputError(f"The sentence has {len(given)} words, and the limit is {MAX_TEXT_WORDS}.")
        if text is None:
            options = replace(options, max_words=options.max_words + len(given))
        elif given:
            options = replace(options, beam_size=1, max_words=len(given))
        else:
            raise InputError("The sentence has no words.")
        return self._decode([self.observe(image, bands)], options, given, hidden_objects)[0]

    def explain_many(
        self, images: Iterable[ImageLike | Observation], batch_size: int = BATCH, options: SearchOptions | None = None
    ) -> Iterator[Explanation]:
        """Lazy, batched and in order. A bad picture raises its error after the results before it."""
        if isinstance(images, str | os.PathLike):
            raise InputError("explain_many takes several pictures: use explain for one.")
        # Each is read before the next is asked for, since the caller may then reuse its array or file.
        pictures = (image if isinstance(image, Observation) else read_picture(image).checked() for image in images)
        yield from in_batches(partial(self.explain_batch, options=options), pictures, batch_size)

    def explain_batch(
        self, images: Iterable[ImageLike | Observation], options: SearchOptions | None = None
    ) -> list[Explanation]:
        """All at once and on the caller's thread, for work that is already shared among the cores."""
        batch = list(map(self.observe, images))
        return self._decode(batch, options or self.options()) if batch else []

    def explain_scene(
        self, path: str | os.PathLike[str], tile_size: int | None = None, bands: Sequence[int] | None = None
    ) -> Scene:
        """Caption a large picture file tile by tile, and rank its objects over the whole of it."""
        scene = Scene(self, Raster(path, bands), tile_size)
        while not scene.done:
            scene.advance()
        return scene

    def options(
        self, beam_size: int | None = None, max_steps: int | None = None, epsilon: float | None = None
    ) -> SearchOptions:
        """The model's own search options, with any that are given."""
        if max_steps is not None and max_steps not in range(1, self.config.max_steps + 1):
            raise InputError(f"This model takes from 1 to {self.config.max_steps} steps.")
        given = {"beam_size": beam_size, "max_steps": max_steps, "epsilon": epsilon}
        return SearchOptions.of(replace(self.config, **{k: v for k, v in given.items() if v is not None}))  # type: ignore[arg-type]

    def _decode(
        self, batch: list[Observation], options: SearchOptions, given: Sequence[str] = (), hidden: Collection[int] = ()
    ) -> list[Explanation]:
        tables, read = zip(*(object_table(o.objects, o.picture.size, self.config, hidden) for o in batch), strict=True)
        features = np.stack([seen.features for seen in batch], dtype=np.float32)
        remember, next_word = self._graphs
        found = beam_search(
            remember, next_word, features, np.stack(tables), options, self.checkpoint.vocabulary.encode(given)
        )
        return [self._explanation(*parts, options, given) for parts in zip(batch, read, found, strict=True)]

    def _explanation(
        self, seen: Observation, read: list[int], found: Hypothesis, options: SearchOptions, given: Sequence[str]
    ) -> Explanation:
        texts = [*given, *(self.checkpoint.vocabulary.words[word] for word in found.words[len(given) :])]
        words = [
            self._word(*parts, read, len(seen.objects)) for parts in zip(texts, found.words, found.traces, strict=True)
        ]
        cautions = []
        if (metres := seen.picture.metres_per_pixel or 0) > _COARSEST_METRES:
            cautions.append(
                f"At {metres:.0f} m a pixel this is far coarser than the training pictures: do not trust the caption."
            )
        elif self._familiarity and not self._familiarity.knows(seen.features):
            cautions.append("This looks unlike the pictures that the model was trained on: do not trust the caption.")
        if not found.ended and len(words) > len(given):
            cautions.append(f"The caption was cut off at {len(words)} words.")
        return Explanation(
            words, list(seen.objects), self.config.objects, read, self.config.shortcuts, cautions,
            self.model_source, self.detector_source, options, seen.picture,
        )  # fmt: skip

    def _word(self, text: str, word: int, trace: Trace, read: list[int], object_count: int) -> Word:
        config, vocabulary = self.config, self.checkpoint.vocabulary.words
        count = int(trace.taken.sum()) - 1
        weights = trace.weights[1 : count + 1]
        heatmaps = trace.maps[:count, : config.grid**2].reshape(count, config.grid, config.grid).copy()
        on_objects = trace.maps[:count, config.grid**2 :]
        if config.objects == "tokens":  # from the table's slots to the result's objects
            slots, on_objects = on_objects, np.zeros((count, object_count), np.float32)
            on_objects[:, read] = slots[:, : len(read)]
        confidences = trace.confidence[1:].tolist() if config.decoder == "rethinking" else [None]
        guesses = [vocabulary[index] for index in trace.log_probabilities[1:].argmax(1)]
        own = np.exp(trace.log_probabilities[1:, word]).tolist()
        steps = [
            Step(heatmaps[n], on_objects[n].tolist(), confidences[n], float(weights[n]), guesses[n], own[n])
            for n in range(count)
        ]
        probabilities = np.exp(trace.log_probabilities[0])
        likeliest = END + np.argsort(-probabilities[END:])[:_ALTERNATIVES]
        return Word(
            text=text,
            probability=float(probabilities[word]),
            heatmap=np.einsum("n,nyx->yx", weights, heatmaps),
            object_weights=(weights @ on_objects).tolist(),
            unattended=float(trace.weights[0]),
            steps=steps,
            initial_confidence=float(trace.confidence[0]),
            alternatives=[(vocabulary[index], float(probabilities[index])) for index in likeliest if index > UNKNOWN],
            known=word != UNKNOWN,
        )


def _blueprint(checkpoint: Checkpoint, part: str) -> Blueprint:
    from rsic_core.models.network import NextWord, Remember

    config, network = checkpoint.config, checkpoint.network()
    inputs = [
        np.zeros((2, *shape), np.float32)
        for shape in ((config.grid**2, config.feature_size), (config.max_objects, COLUMNS))
    ]
    if part == "remember":
        return Blueprint(Remember(network), inputs, [(0,), (0,)])
    state, *memory = eager(Remember(network))(*inputs)
    example = [np.zeros((2, 3), np.int64), state.repeat(3, 1), np.array(1, np.int64), np.array(0, np.float32), *memory]
    return Blueprint(NextWord(network), example, [(0, 1), (0, 1), (), (), *[(0,)] * len(memory)])
