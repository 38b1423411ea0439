"""Named models with the way each is trained, and changes to them from the command line."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args, get_origin

from rsic_core.errors import InputError
from rsic_core.models.config import ModelConfig


@dataclass(frozen=True)
class Recipe:
    epochs: int = 7
    seed: int = 0
    batch_size: int = 32  # pictures, for each process
    captions: int = 2  # drawn for each picture in an epoch
    consensus: float = 1.0  # a caption is drawn by its CIDEr against its picture's captions, to this power
    balance: float = 0.6  # a smaller set is repeated by its size ratio to this power
    least_pictures: int = 1000  # in an epoch; fewer are repeated, or a new model would get too few steps to learn
    learning_rate: float = 2e-3
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: float = 0.05
    averaging: float = 0.99  # decay of the running average of the weights, which is what is saved
    encoder_learning_rate: float = 0.0  # above 0, the encoder is tuned
    cells: int = 64  # each batch sees a random sample of the grid; 0 is all of it
    step_loss: float = 0.5  # each step's own guess at the word
    ponder_loss: float = 0.0  # mu times lambda, eqs. 24 and 25
    grounding_loss: float = 1.5  # an object's noun should look at that object's detected boxes
    object_dropout: float = 0.3
    min_count: int = 3
    vocabulary_cap: int = 15_000
    val_pictures: int = 500  # of each set, each epoch


_AS_PUBLISHED = Recipe(
    batch_size=16,  # 32 captions
    consensus=0,
    balance=0,
    least_pictures=0,
    schedule="constant",
    weight_decay=0,
    averaging=0,
    cells=0,
    step_loss=0,
    grounding_loss=0,
    object_dropout=0,
    min_count=1,
)

PRESETS = {
    "default": (ModelConfig(length_exponent=0.6), Recipe()),
    "rethinking-paper": (
        ModelConfig(
            encoder="vgg16.tv_in1k",
            width=512,
            dropout=0,
            output_norm=False,
            refiner="gated",
            attention="additive",
            shortcuts=True,
            confidence="printed",
            epsilon=1e-4,
            objects="none",
            max_objects=0,
        ),
        replace(_AS_PUBLISHED, epochs=35, learning_rate=4e-4, ponder_loss=0.2 * 1e-4),
    ),
    "objects-paper": (
        ModelConfig(
            encoder="legacy_xception.tf_in1k",
            image_size=299,
            dropout=0,
            output_norm=False,
            refiner="none",
            decoder="gru",
            attention="additive",
            max_steps=1,
            objects="row",
            max_objects=292,
        ),
        replace(_AS_PUBLISHED, epochs=20, learning_rate=1e-3),
    ),
}

# Names that stand for settings: the papers' ablations, and the rethinking paper's encoder tuning.
SWITCHES = {
    "A1": ["refiner=none", "decoder=standard", "max_steps=1", "ponder_loss=0"],
    "A2": ["decoder=standard", "max_steps=1", "ponder_loss=0"],
    "A3": ["attention=multihead"],
    "A4": ["attention=additive"],
    "no-objects": ["objects=none", "max_objects=0"],
    "no-importance": ["importance=false"],
    "tune-encoder": ["encoder_learning_rate=1e-5"],
}
_DERIVED = ("grid", "feature_size", "object_labels")
_AT_LEAST_ONE = (
    "epochs",
    "batch_size",
    "captions",
    "val_pictures",
    "width",
    "heads",
    "max_steps",
    "max_words",
    "beam_size",
    "image_size",
)
_BELOW_ONE = ("dropout", "epsilon", "averaging", "object_dropout")


def apply_settings(config: ModelConfig, recipe: Recipe, settings: Sequence[str]) -> tuple[ModelConfig, Recipe]:
    """Each setting is a switch or `name=value` for a field of either dataclass."""
    kinds = {field.name: field.type for field in fields(config) + fields(recipe) if field.name not in _DERIVED}
    for setting in (part for given in settings for part in SWITCHES.get(given, [given])):
        name, _, text = setting.partition("=")
        if name not in kinds:
            raise InputError(f"There is no setting {name}: choose from {', '.join([*SWITCHES, *kinds])}.")
        change = {name: _parse(name, kinds[name], text)}
        if hasattr(config, name):
            config = replace(config, **change)
        else:
            recipe = replace(recipe, **change)
    if config.width % config.heads:
        raise InputError(f"The width, {config.width}, must be a multiple of the heads, {config.heads}.")
    return config, recipe


def _parse(name: str, kind: Any, text: str) -> Any:
    if kind is str:
        return text
    if kind is bool or get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(kind) or (True, False)}
        if text.lower() not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}.")
        return choices[text.lower()]
    low, high = int(name in _AT_LEAST_ONE), 1 if name in _BELOW_ONE else float("inf")
    try:
        if low <= (value := kind(text)) < high:
            return value
    except ValueError:
        pass
    raise InputError(
        f"{name} must be {'an integer' if kind is int else 'a number'} of at least {low}{' and below 1' * (high == 1)}."
    )
