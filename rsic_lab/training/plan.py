"""Everything that is settled before the first step: the data, the model's shape, its vocabulary and its recipe."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from PIL import Image

from rsic_core.errors import InputError
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import read_picture
from rsic_core.models.checkpoint import ENCODER, Checkpoint
from rsic_core.models.config import ModelConfig
from rsic_core.models.detector import BUNDLED, load_detector
from rsic_core.models.features import load_extractor
from rsic_core.models.objects import COLUMNS, class_name
from rsic_core.text import MARKERS, Vocabulary, tokenize
from rsic_lab.checkpoints import HASH_LENGTH, trained_on
from rsic_lab.counts import NUMERALS
from rsic_lab.datasets import CaptionSet, Sample, load_captions, spread
from rsic_lab.datasets.boxes import load_boxes
from rsic_lab.evaluation.scores import Cider
from rsic_lab.feature_cache import FeatureCache
from rsic_lab.training.examples import Example, caption_examples, counting_examples
from rsic_lab.training.presets import PRESETS, Recipe, apply_settings, for_tuning

_FEW_PICTURES = 1000  # below this, a word seen once is worth learning


@dataclass(frozen=True)
class RunOptions:
    data: Sequence[str]
    out: Path
    preset: str | None = None
    settings: Sequence[str] = ()
    init: str | None = None
    detector: str | None = BUNDLED
    adapter: str | None = BUNDLED  # a folder from `train_adapter`, or a checkpoint; a fine-tune keeps its source's
    boxes: Sequence[str] = ()  # box sets, whose crops teach counting
    leave_out: Sequence[str] = ()  # training pictures, by the end of their path


@dataclass(frozen=True)
class ValSet:
    samples: list[Sample]
    examples: list[Example]  # one for each sample, unaltered and with its captions drawn evenly
    cider: Cider
    wording: str | None


@dataclass(frozen=True)
class Plan:
    checkpoint: Checkpoint  # as it will be
    source: Checkpoint | None
    tuned_encoder: Path | None  # what the encoder starts from, if not from its published weights
    recipe: Recipe
    train: list[list[Example]]
    val: dict[str, ValSet]
    cache: FeatureCache
    facts: dict[str, object]  # all that shapes the run, as it is stored
    remarks: list[str]

    @property
    def trained_on(self) -> set[str]:
        own = {e.views[0].key[:HASH_LENGTH] for examples in self.train for e in examples if not e.generated}
        earlier = self.source.folder if self.source else self.tuned_encoder and self.tuned_encoder.parent
        return own | (trained_on(earlier) if earlier else set())


def plan_run(options: RunOptions, device: str) -> Plan:
    source = Checkpoint.open(options.init) if options.init else None
    preset = options.preset or (source.preset if source else "default")
    config, recipe = PRESETS[preset]
    if source:
        config, recipe = source.config, for_tuning(recipe)
    config, recipe = apply_settings(config, recipe, options.settings)
    if options.boxes and not (config.objects == "tokens" and config.count_above and options.detector):
        raise InputError(
            "--boxes teaches counting, which needs a detector and a model with objects=tokens that counts."
        )

    sets = named_sets([load_captions(location) for location in options.data])
    contents = {s: file_hash(s.path) for captions in sets.values() for s in captions.samples if s.split != "test"}
    remarks = [captions.summary() for captions in sets.values()]
    training = training_samples(sets, contents, options.leave_out, remarks)
    if not source and config.decoder == "wordwise" and len(training) > 1:
        config = replace(config, wordings=tuple(name for name in training if not sets[name].reviewed))
    wordings = {name: name if name in config.wordings else None for name in sets}
    train = [caption_examples(own, contents, recipe, config.wording_number(wordings[n])) for n, own in training.items()]
    box_sets = {location: load_boxes(location) for location in options.boxes}
    remarks += [boxes.summary(location) for location, boxes in box_sets.items()]
    crops = [counting_examples(boxes, recipe.counting_crops) for boxes in box_sets.values()]
    if not all(crops):
        raise InputError(f"{options.boxes[crops.index([])]} has no training boxes of a class that is counted.")
    val = {}
    for name, captions in sets.items():
        if len(held_out := captions.split("val")) > 1:
            chosen, even = spread(held_out, recipe.val_pictures), replace(recipe, consensus=0, views=0)
            examples = caption_examples(chosen, contents, even, config.wording_number(wordings[name]))
            val[name] = ValSet(chosen, examples, Cider.of([sample.captions for sample in held_out]), wordings[name])
    if not val:
        remarks.append("With fewer than two val pictures there is no validation, and the last epoch is kept.")

    needs_boxes = config.objects != "none" or recipe.grounding_loss
    detector = load_detector(options.detector, device) if options.detector and needs_boxes else None
    tuned = source.tuned_encoder if source else _adapter(options.adapter, config)
    cache = FeatureCache.open(load_extractor(config, tuned, device), detector)
    vocabulary = _vocabulary(source, [s for samples in training.values() for s in samples], crops, recipe)
    facts = {
        "data": [captions.name for captions in sets.values()],
        "content": key_of(
            [(content, s.split, s.captions) for s, content in contents.items()],
            [[example.views[0].key for example in examples] for examples in (*train, *crops)],
        ),
        "counting": [Path(location).resolve().name for location in options.boxes],
        "detector": detector and detector.hash,
        "adapter": tuned and file_hash(tuned),
        "init": source and source.hash,
        **asdict(recipe),
    }
    checkpoint = Checkpoint(options.out.name, options.out, _fitted(config, cache), vocabulary, preset)
    return Plan(checkpoint, source, tuned, recipe, train + crops, val, cache, facts, remarks)


def _adapter(name: str | None, config: ModelConfig) -> Path | None:
    """The bundled one serves any model with the default's encoder."""
    if name == BUNDLED:
        default = Checkpoint.open("default")
        own, its = ((c.encoder, c.pretrained, c.encoder_depth) for c in (config, default.config))
        return default.tuned_encoder if own == its else None
    if name and not (Path(name) / ENCODER).is_file():
        raise InputError(f"{name} is not an adapter: it has no {ENCODER}.")
    return Path(name) / ENCODER if name else None


def named_sets(sets: Sequence[CaptionSet]) -> dict[str, CaptionSet]:
    """A second set of one name gets a prime."""
    names = [captions.name for captions in sets]
    return {name + "'" * names[:index].count(name): sets[index] for index, name in enumerate(names)}


def training_samples(
    sets: dict[str, CaptionSet], contents: dict[Sample, str], leave_out: Sequence[str], remarks: list[str]
) -> dict[str, list[Sample]]:
    """Each set's train split. A picture that has been reviewed keeps only the captions from its review."""
    splits = {name: captions.split("train") for name, captions in sets.items()}
    unwanted: set[Sample] = set()
    for ending in leave_out:
        if not (matches := [s for split in splits.values() for s in split if f"/{s.name}".endswith(f"/{ending}")]):
            raise InputError(f"No training picture is named {ending}, so it cannot be left out.")
        unwanted.update(matches)
    if unwanted:
        remarks.append(f"{len(unwanted)} pictures are left out on request.")
    reviewed = {contents[sample] for name, split in splits.items() if sets[name].reviewed for sample in split}
    reviewed |= {file_hash(path) for captions in sets.values() for path in captions.withdrawn}
    replaced = {
        s for name, split in splits.items() if not sets[name].reviewed for s in split if contents[s] in reviewed
    }
    if replaced:
        remarks.append(f"Reviewed captions replace those of {len(replaced)} pictures.")
    unwanted |= replaced
    kept = {name: own for name, split in splits.items() if (own := [s for s in split if s not in unwanted])}
    if not kept:
        raise InputError("There are no pictures in the train split.")
    return kept


def _vocabulary(
    source: Checkpoint | None, samples: Sequence[Sample], crops: Sequence[list[Example]], recipe: Recipe
) -> Vocabulary:
    captions = (caption for sample in samples for caption in sample.captions)
    least = 1 if len(samples) < _FEW_PICTURES else recipe.min_count
    counts = Counter(word for caption in captions for word in tokenize(caption))
    frequent = [word for word, count in counts.most_common() if count >= least]
    generated = [word for examples in crops for example in examples for word in example.captions[0].split()]
    known = source.vocabulary.words if source else MARKERS  # which keep their ids
    numbers = [*NUMERALS, "many"] if generated else []
    words = list(dict.fromkeys([*known, *frequent, *generated, *numbers]))
    return Vocabulary(words[: max(len(known), len(MARKERS) + recipe.vocabulary_cap)])


def _fitted(config: ModelConfig, cache: FeatureCache) -> ModelConfig:
    """Fill in the fields that follow from the encoder and the detector."""
    cells, size = cache.extractor(read_picture(Image.new("RGB", (8, 8)))).shape
    detected = tuple(dict.fromkeys(map(class_name, cache.detector.labels if cache.detector else [])))
    return replace(
        config,
        grid=round(cells**0.5),
        feature_size=size,
        object_labels=config.object_labels or detected,
        max_objects=min(config.max_objects, size // COLUMNS) if config.objects == "row" else config.max_objects,
    )
