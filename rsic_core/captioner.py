"""The public API: a picture in, an explained caption out."""

import operator
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.imagery import ImageLike, Raster, read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import BATCH, in_batches
from rsic_core.models.detector import BUNDLED, Detector, load_detector
from rsic_core.models.familiarity import Familiarity
from rsic_core.models.features import FeatureExtractor, load_extractor
from rsic_core.models.graphs import load_network_graphs
from rsic_core.models.objects import object_table
from rsic_core.models.runtime import default_device
from rsic_core.models.search import Hypothesis, NetworkGraphs, SearchOptions, beam_search
from rsic_core.records import LookRules, Observation, Source
from rsic_core.scene import Scene
from rsic_core.text import tokenize
from rsic_core.validation import validated
from rsic_core.words import Effects, probability_of, traced_word

MAX_TEXT_WORDS = 100
_COARSEST_METRES = 30


@dataclass(frozen=True)
class _Request:
    options: SearchOptions
    given: Sequence[str] = ()  # the sentence's first words
    typed: bool = False  # and all of them
    hidden: Collection[int] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Captioner:
    """Holds no state between calls, so threads can share one."""

    checkpoint: Checkpoint
    encoder: FeatureExtractor
    detector: Detector | None
    graphs: NetworkGraphs
    familiarity: Familiarity | None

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
        device, checkpoint = device or default_device(), Checkpoint.open(model)
        return cls(
            checkpoint,
            load_extractor(checkpoint.config, checkpoint.tuned_encoder, device),
            None if detector is None else load_detector(detector, device),
            load_network_graphs(checkpoint, device),
            checkpoint.familiarity(),
        )

    @property
    def config(self) -> ModelConfig:
        return self.checkpoint.config

    @property
    def model_source(self) -> Source:
        return Source(self.checkpoint.name, self.checkpoint.hash)

    @property
    def detector_source(self) -> Source | None:
        return Source(self.detector.name, self.detector.hash) if self.detector else None

    def observe(self, image: ImageLike | Observation, bands: Sequence[int] | None = None) -> Observation:
        """Another model's observation keeps its boxes, and gets this model's features."""
        if not isinstance(image, Observation):
            picture = read_picture(image, bands).checked()
            objects = self.detector(picture) if self.detector else ()
        elif bands is not None:
            raise InputError("An observation's bands are already chosen: give them to `observe`.")
        elif image.encoder == self.encoder.identity:
            return image
        else:
            picture, objects = image.picture, image.objects
        return Observation(picture, self.encoder(picture), objects, self.encoder.identity)

    def explain(
        self,
        image: ImageLike | Observation,
        text: str | None = None,
        *,
        prefix: str = "",
        bands: Sequence[int] | None = None,
        hidden_objects: Iterable[int] = (),
        beam_size: int | None = None,
        max_steps: int | None = None,
        epsilon: float | None = None,
        wording: str | None = None,
        effects: bool = False,
    ) -> Explanation:
        """Caption the picture as one, continue `prefix`, or explain `text` instead of the model's own caption.

        The model is not given the objects whose indices are in `hidden_objects`.
        """
        options = self.options(wording, beam_size=beam_size, max_steps=max_steps, epsilon=epsilon)
        given = _given_words(text, prefix)
        if text is None:
            options = replace(options, max_words=options.max_words + len(given))
        else:
            options = replace(options, beam_size=1, max_words=len(given))
        seen = self.observe(image, bands)
        request = _Request(options, given, text is not None, _indices(hidden_objects, len(seen.objects)))
        result = self._decode([seen], request)[0]
        return self._with_effects(result, seen) if effects else result

    def explain_many(
        self, images: Iterable[ImageLike | Observation], batch_size: int = BATCH, options: SearchOptions | None = None
    ) -> Iterator[Explanation]:
        """Lazy, batched and in order. A bad picture raises its error after the results before it."""
        if isinstance(images, str | os.PathLike):
            raise InputError("explain_many takes several pictures: use explain for one.")
        if batch_size < 1:
            raise InputError("batch_size must be at least 1.")
        # Each is read before the next is asked for, since the caller may then reuse its array or file.
        pictures = (image if isinstance(image, Observation) else read_picture(image).checked() for image in images)
        yield from in_batches(partial(self.explain_batch, options=options), pictures, batch_size)

    def explain_batch(
        self, images: Iterable[ImageLike | Observation], options: SearchOptions | None = None
    ) -> list[Explanation]:
        """All at once and on the caller's thread, for work that is already shared among the cores."""
        batch = list(map(self.observe, images))
        return self._decode(batch, _Request(options or self.options())) if batch else []

    def explain_scene(
        self,
        path: str | os.PathLike[str],
        tile_size: int | None = None,
        bands: Sequence[int] | None = None,
        wording: str | None = None,
    ) -> Scene:
        """Caption a large picture file tile by tile, and rank its objects over the whole of it."""
        scene = Scene.of(self, Raster(path, bands), tile_size, self.options(wording=wording))
        for _ in scene.scan():
            pass
        return scene

    def options(self, wording: str | None = None, **given: float | None) -> SearchOptions:
        """The model's own search options, with any that are given."""
        config, changes = self.config, {name: value for name, value in given.items() if value is not None}
        options = validated(SearchOptions, asdict(SearchOptions.of(config, wording)) | changes)
        if options.max_steps > config.max_steps:
            raise InputError(f"This model takes from 1 to {config.max_steps} steps.")
        if wording is not None and wording not in config.wordings:
            raise InputError(f"There is no wording {wording}: this model has {', '.join(config.wordings) or 'none'}.")
        return options

    def _decode(self, batch: list[Observation], request: _Request) -> list[Explanation]:
        rows = [object_table(seen.objects, seen.picture.size, self.config, request.hidden) for seen in batch]
        tables, read = zip(*rows, strict=True)
        features = np.stack([seen.features for seen in batch], dtype=np.float32)
        prefix = self.checkpoint.vocabulary.encode(request.given)
        found = beam_search(self.graphs, features, np.stack(tables), request.options, prefix)
        return [self._explanation(*parts, request) for parts in zip(batch, read, found, strict=True)]

    def _explanation(self, seen: Observation, read: list[int], found: Hypothesis, request: _Request) -> Explanation:
        config, vocabulary = self.config, self.checkpoint.vocabulary.words
        words = [
            traced_word(word, trace, config, vocabulary, read, len(seen.objects))
            for word, trace in zip(found.words, found.traces, strict=True)
        ]
        for index, text in enumerate(request.given):
            words[index] = replace(words[index], text=text, given=True)
        cautions = list(self._cautions(seen))
        if not found.ended and len(words) > len(request.given):
            cautions.append(f"The caption was cut off at {len(words)} words.")
        return Explanation(
            words=words,
            objects=list(seen.objects),
            object_input=config.objects,
            objects_read=read,
            hidden_objects=sorted(request.hidden),
            count_above=config.count_above if config.objects == "tokens" and config.count_above else None,
            sees_mean=config.shortcuts,
            look_rules=LookRules(config.glances, config.decoder == "wordwise" and config.no_return > 0),
            typed=request.typed,
            cautions=cautions,
            model=self.model_source,
            detector=self.detector_source,
            options=request.options,
            picture=seen.picture,
        )

    def _cautions(self, seen: Observation) -> Iterator[str]:
        if (metres := seen.picture.metres_per_pixel or 0) > _COARSEST_METRES:
            yield f"At {metres:.0f} m a pixel this is far coarser than the training pictures: do not trust the caption."
        elif self.familiarity and not self.familiarity.knows(seen.features):
            yield "This looks unlike the pictures that the model was trained on: do not trust the caption."

    def _with_effects(self, result: Explanation, seen: Observation) -> Explanation:
        """Reads the same words in one batch: with 1 to M looks allowed, then with each box withheld in turn."""
        most, hidden, read = result.options.max_steps, result.hidden_objects, result.objects_read
        withheld = [hidden] * most + [[*hidden, index] for index in read]
        tables = np.stack([object_table(seen.objects, seen.picture.size, self.config, gone)[0] for gone in withheld])
        features = np.stack([seen.features] * len(tables), dtype=np.float32)
        words = self.checkpoint.vocabulary.encode(word.text for word in result.words)
        options = replace(result.options, beam_size=1, max_words=len(words))
        runs = beam_search(self.graphs, features, tables, options, words, np.arange(1, len(tables) + 1).clip(1, most))
        table = np.array([[probability_of(*pair)[0] for pair in zip(words, r.traces, strict=True)] for r in runs]).T
        by_object = np.zeros((len(words), len(seen.objects)))
        by_object[:, read] = table[:, most:] - table[:, most - 1 : most]
        effects = map(Effects, by_object.tolist(), np.diff(table[:, :most]).tolist(), strict=True)
        return replace(result, words=[replace(w, effects=e) for w, e in zip(result.words, effects, strict=True)])


def _given_words(text: str | None, prefix: str) -> list[str]:
    if text is not None and prefix:
        raise InputError("Give `text` to explain a whole sentence or `prefix` to continue one, not both.")
    if not isinstance(sentence := prefix if text is None else text, str):
        raise InputError(f"A sentence must be text, not {type(sentence).__name__}.")
    if not (words := tokenize(sentence)) and (text is not None or prefix.strip()):
        raise InputError("The sentence has no words.")
    if len(words) > MAX_TEXT_WORDS:
        raise InputError(f"The sentence has {len(words)} words, and the limit is {MAX_TEXT_WORDS}.")
    return words


def _indices(hidden: Iterable[int], count: int) -> set[int]:
    try:
        indices = {-1 if isinstance(index, bool) else operator.index(index) for index in hidden}
    except TypeError:
        indices = {-1}
    if not indices <= set(range(count)):
        choice = f"from 0 to {count - 1}" if count else "and this picture has none"
        raise InputError(f"hidden_objects takes a list of positions in the result's `objects`, {choice}.")
    return indices
