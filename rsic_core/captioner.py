"""The public API: a picture in, an explained caption out."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from rsic_core.errors import InputError
from rsic_core.explanation import Explanation
from rsic_core.files import StrPath
from rsic_core.imagery import Bands, ImageLike, Raster, read_picture
from rsic_core.models.checkpoint import Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.cores import BATCH, in_batches
from rsic_core.models.detector import BUNDLED, Detector, load_detector
from rsic_core.models.familiarity import Familiarity
from rsic_core.models.features import FeatureExtractor, load_extractor
from rsic_core.models.graphs import load_network_graphs
from rsic_core.models.objects import class_name, object_table
from rsic_core.models.runtime import default_device
from rsic_core.models.search import Hypothesis, NetworkGraphs, SearchOptions, beam_search
from rsic_core.records import LookRules, Observation, Source
from rsic_core.scene import Scene
from rsic_core.text import OBJECT_OF_NOUN, tokenize
from rsic_core.tiles import tile_grid, tile_size_for
from rsic_core.validation import validated
from rsic_core.words import Effects, probability_of, traced_word

MAX_TEXT_WORDS = 100
_COARSEST_METRES = 30
_SURE = 0.5

Input = ImageLike | Observation


@dataclass(frozen=True, eq=False, repr=False)
class Captioner:
    """Holds no state between calls, so threads can share one."""

    checkpoint: Checkpoint
    encoder: FeatureExtractor
    detector: Detector | None
    graphs: NetworkGraphs
    familiarity: Familiarity | None

    @classmethod
    def load(cls, model: StrPath = "default", detector: StrPath | None = BUNDLED, device: str | None = None) -> Self:
        """`model` is a bundled name, a folder or a Hub id. `detector` is "bundled", Ultralytics weights or None."""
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

    def observe(self, image: Input, bands: Bands | None = None) -> Observation:
        """Another model's observation keeps its boxes, and gets this model's features."""
        if not isinstance(image, Observation):
            picture = read_picture(image, bands).checked()
            objects = self.detector(picture) if self.detector else ()
            return Observation(picture, self.encoder(picture), objects, self.encoder.identity, self.detector_source)
        if bands is not None:
            raise InputError("An observation's bands are already chosen: give them to `observe`.")
        if image.encoder == self.encoder.identity:
            return image
        return replace(image, features=self.encoder(image.picture), encoder=self.encoder.identity)

    def explain(
        self,
        image: Input,
        text: str | None = None,
        *,
        prefix: str = "",
        bands: Bands | None = None,
        hidden_objects: Iterable[int] = (),  # positions of the objects that the model is not given
        beam_size: int | None = None,
        max_steps: int | None = None,
        epsilon: float | None = None,
        wording: str | None = None,
        effects: bool = False,
    ) -> Explanation:
        """Caption the picture as one, continue `prefix`, or explain `text` instead of the model's own caption."""
        options = self.options(wording, beam_size=beam_size, max_steps=max_steps, epsilon=epsilon)
        given = _given_words(text, prefix)
        if text is None:
            options = replace(options, max_words=options.max_words + len(given))
        else:
            options = replace(options, beam_size=1, max_words=len(given))
        seen = self.observe(image, bands)
        hidden = _indices(hidden_objects, len(seen.objects))
        result = replace(self._decode([seen], options, given, hidden)[0], typed=text is not None, hidden_objects=hidden)
        return self.with_effects(result, seen) if effects else result

    def explain_many(
        self, images: Iterable[Input], batch_size: int = BATCH, options: SearchOptions | None = None
    ) -> Iterator[Explanation]:
        """Lazy, batched and in order. A bad picture raises its error after the results before it."""
        if isinstance(images, str) or not isinstance(images, Iterable):
            raise InputError("explain_many takes several pictures: use explain for one.")
        if batch_size < 1:
            raise InputError("batch_size must be at least 1.")
        # Each is read before the next is asked for, since the caller may then reuse its array or file.
        pictures = (image if isinstance(image, Observation) else read_picture(image).checked() for image in images)
        yield from in_batches(partial(self.explain_batch, options=options), pictures, batch_size)

    def explain_batch(self, images: Iterable[Input], options: SearchOptions | None = None) -> list[Explanation]:
        """All at once and on the caller's thread, for work that is already shared among the cores."""
        batch, options = list(map(self.observe, images)), self.options(**asdict(options) if options else {})
        return self._decode(batch, options) if batch else []

    def explain_scene(
        self, path: StrPath, tile_size: int | None = None, bands: Bands | None = None, wording: str | None = None
    ) -> Scene:
        """Caption a large picture file tile by tile, and rank its objects over the whole of it."""
        scene = self.scene(Raster.open(path, bands), tile_size, self.options(wording))
        list(scene.scan())
        return scene

    def scene(self, raster: Raster, tile_size: int | None = None, options: SearchOptions | None = None) -> Scene:
        """One that is yet to be scanned."""
        size = tile_size_for(raster) if tile_size is None else tile_size
        grid, columns = tile_grid(raster.width, raster.height, size)
        models = self.encoder, self.detector, partial(self.explain_many, options=options)
        return Scene(raster, size, grid, columns, self.model_source, self.detector_source, *models)

    def options(self, wording: str | None = None, **given: float | None) -> SearchOptions:
        """The model's own search options, with any that are given."""
        config, changes = self.config, {name: value for name, value in given.items() if value is not None}
        options = validated(SearchOptions, asdict(SearchOptions.of(config, wording)) | changes)
        if options.max_steps > config.max_steps:
            raise InputError(f"This model takes from 1 to {config.max_steps} steps.")
        if wording is not None and wording not in config.wordings:
            raise InputError(f"There is no wording {wording}: this model has {', '.join(config.wordings) or 'none'}.")
        return options

    def _decode(
        self, batch: list[Observation], options: SearchOptions, given: Sequence[str] = (), hidden: Collection[int] = ()
    ) -> list[Explanation]:
        rows = [object_table(seen.objects, seen.picture.size, self.config, set(hidden)) for seen in batch]
        tables, read = zip(*rows, strict=True)
        features = np.stack([seen.features for seen in batch], dtype=np.float32)
        found = beam_search(self.graphs, features, np.stack(tables), options, self.checkpoint.vocabulary.encode(given))
        return [self._explanation(*parts, options, given) for parts in zip(batch, read, found, strict=True)]

    def _explanation(
        self, seen: Observation, read: list[int], found: Hypothesis, options: SearchOptions, given: Sequence[str]
    ) -> Explanation:
        config, vocabulary = self.config, self.checkpoint.vocabulary.words
        traced = zip(found.words, found.traces, strict=True)
        words = [traced_word(word, trace, config, vocabulary, read, len(seen.objects)) for word, trace in traced]
        for index, text in enumerate(given):
            words[index] = replace(words[index], text=text, given=True)
        cautions = list(self._cautions(seen, found.words))
        if not found.ended and len(words) > len(given):
            cautions.append(f"The caption was cut off at {len(words)} words.")
        return Explanation(
            words=words,
            objects=list(seen.objects),
            object_input=config.objects,
            objects_read=read,
            count_above=config.count_above if config.objects == "tokens" and config.count_above else None,
            sees_mean=config.shortcuts,
            look_rules=LookRules(config.glances, config.decoder == "wordwise" and config.no_return > 0),
            cautions=cautions,
            model=self.model_source,
            detector=seen.detector,
            options=options,
            picture=seen.picture,
        )

    def _cautions(self, seen: Observation, words: Sequence[int]) -> Iterator[str]:
        """A caption whose objects the detector is sure of is seldom wrong, however rare its words."""
        named = {OBJECT_OF_NOUN.get(self.checkpoint.vocabulary.words[word]) for word in words} - {None}
        boxed = named and named <= {class_name(found.label) for found in seen.objects if found.confidence >= _SURE}
        if (place := seen.picture.georeference) and (metres := place.metres_per_pixel) > _COARSEST_METRES:
            yield f"At {metres:.0f} m a pixel this is far coarser than the training pictures: do not trust the caption."
        elif known := self.familiarity:
            if (similarities := known.similarities(seen.features)).max() < known.threshold:
                yield "This looks unlike the pictures that the model was trained on: do not trust the caption."
            elif not boxed and known.support(similarities, words) < known.least_support:
                yield "This may be wrong: few training pictures like this one were described so."

    def with_effects(self, result: Explanation, seen: Observation) -> Explanation:
        """Reads the same words in one batch: with 1 to M looks allowed, then with each box withheld in turn."""
        most, hidden, read = result.options.max_steps, set(result.hidden_objects), result.objects_read
        withheld = [hidden] * most + [hidden | {index} for index in read]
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


def _indices(hidden: Iterable[int], count: int) -> list[int]:
    given = list(hidden) if isinstance(hidden, Iterable) else [-1]
    if not all(np.issubdtype(type(index), np.integer) and 0 <= index < count for index in given):
        choice = f"from 0 to {count - 1}" if count else "and this picture has none"
        raise InputError(f"hidden_objects takes a list of positions in the result's `objects`, {choice}.")
    return sorted(set(map(int, given)))
